package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newBackupRecover() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:   "recover LOCATION",
		Short: "Bring back a server's croft.yaml and secrets from its backups, with your key alone",
		Long: "Write a server's croft.yaml, the files that it names and its secrets into this folder, " +
			"from its backups.\n" +
			"LOCATION is as restic takes it, and the storage's login goes in restic's variables, " +
			"such as AWS_ACCESS_KEY_ID.",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runBackupRecover(cmd, args[0], at) },
	}
	cmd.Flags().StringVar(&at, "at", "", "take the newest from `DATE` or before, such as 2026-03-01")
	addYesFlag(cmd, "do not ask, though nothing shows that the backups are yours")
	return cmd
}

func runBackupRecover(cmd *cobra.Command, location, at string) error {
	recovered, err := projectOf(cmd).Recover(cmd.Context(), location, at)
	if err != nil {
		return err
	}
	restore := "backup restore --all --server"
	if at != "" {
		restore += " --at " + shellWord(at)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s, as of %s. Next:\n",
		prose.Printable(prose.List(recovered.Files)), prose.Time(recovered.Stored))
	croft, serve := croftOf(cmd), "serve --detach"
	if recovered.CanInstall {
		croft, serve = projectOf(cmd).SudoCroft(), "serve --install"
	}
	for _, command := range []string{serve, restore, "backup take-over --server"} {
		fmt.Fprintf(cmd.OutOrStdout(), "  %s %s\n", croft, command)
	}
	fmt.Fprintln(cmd.OutOrStdout(),
		"First correct the node's address, if this machine has another. To rehearse, leave out the last step.")
	return nil
}

func newBackupTakeOver(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "take-over",
		Short: "Make another installation's repository this server's, so that it backs up and alerts",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch tookOver, err := projectOf(cmd).TakeOverBackups(cmd.Context(), *selection); {
			case err != nil:
				return err
			case tookOver:
				fmt.Fprintln(cmd.OutOrStdout(), "The repository is this server's now. It backs up and sends alerts.")
			default:
				fmt.Fprintln(cmd.OutOrStdout(), "The repository is this server's already.")
			}
			return nil
		},
	}
	addYesFlag(cmd, "do not ask")
	return cmd
}

func newBackupStartOver(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start-over",
		Short: "Accept that a server's repository is lost, and go on with another",
		Args:  takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			isEmpty, err := projectOf(cmd).StartBackupsOver(cmd.Context(), *selection)
			if err != nil {
				return err
			}
			outcome := "The server goes on with that repository. See what it has with: %s backup list --server\n"
			if isEmpty {
				outcome = "The new repository is empty. Fill it with: %s backup now --server\n"
			}
			fmt.Fprintf(cmd.OutOrStdout(), outcome, croftOf(cmd))
			return nil
		},
	}
	addYesFlag(cmd, "do not ask")
	return cmd
}

// newSSH returns the command that a server's restic runs in the place of ssh.
func newSSH() *cobra.Command {
	return &cobra.Command{
		Use:                ops.SSHCommand,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			return ops.ConnectSFTP(cmd.Context(), args, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}

func printBackupStatus(w io.Writer, backups *ops.BackupStatus) {
	if backups == nil {
		return
	}
	when := func(t time.Time) string {
		if t.IsZero() {
			return "none yet"
		}
		return prose.Time(t)
	}
	backup, drill := when(backups.LastGood), when(backups.LastDrill)
	if backups.Location != "" {
		backup += ", to " + prose.Printable(backups.Location)
	}
	if backups.DrillFailed {
		drill += " " + paletteFor(w).Paint(ansi.Red, "(failed)")
	}
	fmt.Fprintln(w)
	printRows(w, "", [][]string{{"Last good backup:", backup}, {"Last drill:", drill}})
}
