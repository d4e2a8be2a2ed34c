package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newDown() *cobra.Command {
	var options ops.DownOptions
	cmd := &cobra.Command{
		Use:   "down [NAME]",
		Short: "Stop the platform on this machine",
		Long: "Stop the platform that croft up started, or with --server the one that croft serve did.\n" +
			"Its data is kept unless --purge is given, and for a server the platform's name too.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Name = strings.Join(args, "")
			return runDown(cmd, options)
		},
	}
	addServerFlag(cmd, &options.Server)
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
	if result.Installed && !result.Purged {
		fmt.Fprintln(cmd.ErrOrStderr(), "It is installed, so it starts again at the next serve or boot.")
	}
	if result.LeftServer {
		fmt.Fprintf(cmd.ErrOrStderr(), "The server is left as it is; %s down --server stops it.\n", croftOf(cmd))
	}
	return nil
}
