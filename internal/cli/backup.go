package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newBackup(surviveBrokenPipes func()) *cobra.Command {
	selection := new(ops.Selection)
	cmd := newGroup("backup", "Make, list and restore snapshots, and prove that they restore")
	addTargetFlags(cmd, selection)
	cmd.AddCommand(
		newBackupNow(selection),
		newBackupList(selection),
		newBackupFiles(selection),
		newBackupGet(selection),
		newBackupRestore(selection, surviveBrokenPipes),
		newBackupLoad(selection, surviveBrokenPipes),
		newBackupDrill(selection),
		newBackupDiscard(selection),
	)
	for _, sub := range cmd.Commands() {
		addKubeFlags(sub, &selection.Kube)
	}
	cmd.AddCommand(newBackupRecover(), newBackupTakeOver(selection), newBackupStartOver(selection))
	return cmd
}

// withBackups returns a command's RunE, which gives run the chosen target's backups and the app that was named, if any.
func withBackups(
	selection *ops.Selection, run func(cmd *cobra.Command, backups *ops.Backups, app string) error,
) func(*cobra.Command, []string) error {
	return withTarget(selection, func(cmd *cobra.Command, target ops.Target, args []string) error {
		backups, err := target.Backups(cmd.Context())
		if err != nil {
			return err
		}
		defer backups.Close(cmd.Context())
		return run(cmd, backups, optional(args))
	})
}

func newBackupNow(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "now [APP|FOLDER]",
		Short: "Back up one app or shared folder, or everything, as one set",
		Args:  takes(0, 1),
		RunE:  withBackups(selection, runBackupNow),
	}
}

func runBackupNow(cmd *cobra.Command, backups *ops.Backups, app string) error {
	made, err := backups.Now(cmd.Context(), app)
	if len(made) > 0 {
		printSnapshots(cmd.OutOrStdout(), made)
	}
	return err
}

func newBackupList(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the snapshots, and flag any that is partial, empty or truncated",
		Args:  takes(0, 0),
		RunE:  withBackups(selection, runBackupList),
	}
}

func runBackupList(cmd *cobra.Command, backups *ops.Backups, _ string) error {
	all, err := backups.List(cmd.Context())
	if err != nil {
		return err
	}
	if len(all) == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "There are no snapshots. To make the first: %s backup now %s\n",
			croftOf(cmd), backups.Target.Flag())
		return nil
	}
	printSnapshots(cmd.OutOrStdout(), all)
	return nil
}

func printSnapshots(w io.Writer, snapshots []ops.Snapshot) {
	rows := [][]string{{"ID", "TIME", "SIZE", "SET", "HOLDS"}}
	for _, s := range snapshots {
		holds := prose.Printable(s.Holds)
		if s.Flaw != "" {
			holds += " " + paletteFor(w).Paint(ansi.Red, "("+prose.OneLine(s.Flaw)+")")
		}
		rows = append(rows, []string{s.ID, prose.Time(s.Time), formatSize(s.Bytes), prose.OneLine(s.Set), holds})
	}
	printRows(w, "", rows)
}

func formatSize(bytes int64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	value, unit := float64(bytes), 0
	for ; value >= 1024 && unit < len(units)-1; unit++ {
		value /= 1024
	}
	decimals := min(unit, 1)
	return fmt.Sprintf("%.*f %s", decimals, value, units[unit])
}
