package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

// newDaemon returns the command with which up --detach starts its daemon.
func newDaemon() *cobra.Command {
	return &cobra.Command{
		Use:    ops.DaemonCommand + " STATE",
		Hidden: true,
		Args:   takes(1, 1),
		RunE:   func(cmd *cobra.Command, args []string) error { return ops.RunDaemon(cmd.Context(), args[0]) },
	}
}

// newSweep returns the command with which a killed daemon's guard cleans up.
func newSweep() *cobra.Command {
	return &cobra.Command{
		Use:    ops.SweepCommand,
		Hidden: true,
		RunE:   func(_ *cobra.Command, args []string) error { return ops.Sweep(args) },
	}
}

func newEngine() *cobra.Command {
	return &cobra.Command{
		Use:    ops.EngineCommand,
		Hidden: true,
		Args:   takes(0, 0),
		RunE:   func(cmd *cobra.Command, _ []string) error { return ops.RunEngine(cmd.InOrStdin()) },
	}
}

func newMount() *cobra.Command {
	return &cobra.Command{
		Use:                ops.MountCommand,
		Hidden:             true,
		Args:               cobra.MinimumNArgs(3),
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return ops.ExecWithMount(args[0], args[1], args[2:])
		},
	}
}
