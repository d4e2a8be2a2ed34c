package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/supervisor"
)

// newServe returns the command with which up --detach starts its daemon.
func newServe() *cobra.Command {
	return &cobra.Command{
		Use:    local.ServeCommand + " STATE",
		Hidden: true,
		Args:   takes(1, 1),
		RunE:   func(cmd *cobra.Command, args []string) error { return local.State{Dir: args[0]}.Serve(cmd.Context()) },
	}
}

// newSweep returns the command with which a killed daemon's guard cleans up.
func newSweep() *cobra.Command {
	return &cobra.Command{
		Use:    local.SweepCommand,
		Hidden: true,
		RunE:   func(_ *cobra.Command, args []string) error { return supervisor.Sweep(args) },
	}
}
