package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newDown() *cobra.Command {
	var options ops.DownOptions
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Stop the platform on this machine",
		Long:  "Stop the platform that croft up started. Its data is kept unless --purge is given.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDown(cmd, options) },
	}
	cmd.Flags().BoolVar(&options.Purge, "purge", false,
		"also delete its databases, files, backups, logs, secrets and CA")
	addYesFlag(cmd, "do not ask before deleting")
	return cmd
}

func runDown(cmd *cobra.Command, options ops.DownOptions) error {
	result, err := projectOf(cmd).Down(cmd.Context(), options)
	if err != nil {
		return err
	}
	switch out := cmd.OutOrStdout(); {
	case result.Purged:
		fmt.Fprintf(out, "The platform is down, and its state in %s is deleted.\n", result.StateDir)
	case result.WasRunning:
		fmt.Fprintln(out, "The platform is down. Its data is kept.")
	default:
		fmt.Fprintln(out, "The platform was not running.")
	}
	return nil
}
