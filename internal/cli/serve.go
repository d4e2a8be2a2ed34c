package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newServe() *cobra.Command {
	var options ops.ServeOptions
	var dryRun bool
	var uninstall bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the platform for real on this machine",
		Long: "Run a croft.yaml with one node on this machine: under its real domain, with each app's image,\n" +
			"and with the secrets in " + ops.SecretsFile + ". If it is running, say what changes, and apply that.\n" +
			"An app whose image changes is backed up first, so that croft rollback can undo the upgrade.\n" +
			"After sudo croft serve --install, systemd runs it, under an account of its own and behind a firewall.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if uninstall {
				return runUninstall(cmd)
			}
			if dryRun {
				return runDryRun(cmd, options)
			}
			return projectOf(cmd).Serve(cmd.Context(), options, upEvents(cmd))
		},
	}
	cmd.Flags().BoolVarP(&options.Detach, "detach", "d", false, "leave the server running in the background")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only say what would be upgraded, started, restarted and stopped")
	cmd.Flags().BoolVar(&options.NoBackup, "no-backup", false, "upgrade apps without backing them up first")
	addNewSecretFlag(cmd, &options.RenewSecrets)
	addDataFlags(cmd, &options.LeaveData, &options.StartEmpty)
	addInstallFlags(cmd, &options.Install, &uninstall)
	return cmd
}

// newDuty returns the command with which a server runs a job of its own.
func newDuty() *cobra.Command {
	return &cobra.Command{
		Use:    ops.DutyCommand + " NAME STATE",
		Hidden: true,
		Args:   takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return projectOf(cmd).RunDuty(cmd.Context(), args[0], args[1])
		},
	}
}
