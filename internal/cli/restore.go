package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newBackupRestore(selection *ops.Selection, surviveBrokenPipes func()) *cobra.Command {
	var options ops.RestoreOptions
	cmd := &cobra.Command{
		Use:   "restore APP|FOLDER|--all",
		Short: "Replace an app's data, or a shared folder, with a snapshot's",
		Long: "Load a snapshot into copies and verify them, then stop only the app, swap, and start it again. " +
			"What is replaced\n" +
			"is kept until croft backup discard. If a restore is cut short, running it again finishes it.",
		Args: takes(0, 1),
		RunE: toReplace(selection, surviveBrokenPipes, func(cmd *cobra.Command, b *ops.Backups, app string) error {
			options.App = app
			return runRestore(cmd, b, options)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.All, "all", false, "restore every database, volume and folder, as onto a new cluster")
	addMomentFlags(cmd, &options.Moment)
	flags.BoolVar(&options.Database, "database", false, "restore only the database")
	flags.BoolVar(&options.Dump, "dump", false, "restore only what the app's own dump commands printed")
	flags.StringVar(&options.Service, "service", "",
		"restore only the dump and the volumes of the service `NAME`, or of the app's own container by the app's name")
	flags.BoolVar(&options.WithoutFolders, "without-folders", false, "with --all, leave the shared folders as they are")
	flags.StringVar(&options.Volume, "volume", "", "restore only the volume `NAME`")
	addYesFlag(cmd, "do not ask")
	return cmd
}

// toReplace is [withBackups] for a command that stops apps and replaces their data.
func toReplace(
	selection *ops.Selection, surviveBrokenPipes func(), run func(*cobra.Command, *ops.Backups, string) error,
) func(*cobra.Command, []string) error {
	// The target is chosen only once: an installed server's account cannot read the project's folder.
	return withTarget(selection, func(cmd *cobra.Command, target ops.Target, args []string) error {
		if err := target.PrepareRestore(cmd.Context()); err != nil {
			return err
		}
		backups, err := target.Backups(cmd.Context())
		if err != nil {
			return err
		}
		defer backups.Close(cmd.Context())
		// Ctrl-C also ends a program that reads the output, which must not leave the apps stopped.
		surviveBrokenPipes()
		return run(cmd, backups, optional(args))
	})
}

func runRestore(cmd *cobra.Command, backups *ops.Backups, options ops.RestoreOptions) error {
	out := cmd.OutOrStdout()
	return backups.Restore(cmd.Context(), options, ops.RestoreEvents{
		Resuming: func() { fmt.Fprintln(out, "Finishing the restore that was cut short.") },
		Chosen:   func(sources []ops.Source) { printSources(out, backups.Place, sources) },
		Restored: func(restored ops.Restored) { printRestored(out, croftOf(cmd), backups.Target, restored) },
	})
}

func printSources(w io.Writer, place string, sources []ops.Source) {
	var rows [][]string
	for _, source := range sources {
		rows = append(rows, []string{source.Part, describeSource(source)})
	}
	fmt.Fprintf(w, "On %s:\n", place)
	printRows(w, "  ", rows)
}

func describeSource(source ops.Source) string {
	s := source.From
	switch {
	case source.Renamed:
		return "has no snapshot under this name, so its app stays as it is"
	case source.Err != nil:
		return "has only partial snapshots, so its app stays as it is"
	case s == nil:
		return "has no snapshot, and stays as it is"
	}
	text := fmt.Sprintf("from %s of %s, %s, in the set %s",
		s.ID, prose.Time(s.Time), formatSize(s.Bytes), prose.OneLine(s.Set))
	if s.Empty {
		text += " (empty)"
	}
	return text
}

func printRestored(w io.Writer, croft string, target ops.TargetKind, restored ops.Restored) {
	printOutcomes(w, restored.Outcomes)
	fmt.Fprintf(w, "Restored. What was replaced is kept until you run: %s backup discard %s\n", croft, target.Flag())
	if provider := restored.Provider; provider != "" {
		fmt.Fprintf(w, "%s has the users and clients of that time until you run: %s bootstrap\n", provider, croft)
	}
}

// printOutcomes says how each part came back. It prints nothing if there are none.
func printOutcomes(w io.Writer, outcomes []ops.Outcome) {
	if len(outcomes) == 0 {
		return
	}
	rows := [][]string{{"WHAT", "SNAPSHOT", "TOOK", "CAME BACK"}}
	for _, o := range outcomes {
		result := describeContents(o)
		if o.Err != nil {
			result = paletteFor(w).Paint(ansi.Red, "no: "+asCell(o.Err.Error()))
		}
		rows = append(rows, []string{o.Part, o.SnapshotID, o.Took.Round(100 * time.Millisecond).String(), result})
	}
	printRows(w, "", rows)
}

func describeContents(o ops.Outcome) string {
	switch {
	case o.IsDump:
		return formatSize(o.Bytes)
	case o.IsVolume && o.SQLiteFiles > 0:
		return fmt.Sprintf("%s, of which %d checked as SQLite", prose.Count(o.Files, "file"), o.SQLiteFiles)
	case o.IsVolume:
		return prose.Count(o.Files, "file")
	}
	return prose.Count(o.Tables, "table") + ", " + prose.Count(o.Rows, "row")
}

func newBackupDrill(selection *ops.Selection) *cobra.Command {
	return &cobra.Command{
		Use:   "drill [APP|FOLDER]",
		Short: "Restore the newest snapshots into scratch copies, and exit 1 if any would not come back",
		Args:  takes(0, 1),
		RunE:  withBackups(selection, runDrill),
	}
}

func runDrill(cmd *cobra.Command, backups *ops.Backups, app string) error {
	outcomes, err := backups.Drill(cmd.Context(), app)
	printOutcomes(cmd.OutOrStdout(), outcomes)
	return err
}

func newBackupDiscard(selection *ops.Selection) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discard",
		Short: "Delete what restores and loads have replaced",
		Args:  takes(0, 0),
		RunE:  withBackups(selection, runDiscard),
	}
	addYesFlag(cmd, "do not ask")
	return cmd
}

func runDiscard(cmd *cobra.Command, backups *ops.Backups, _ string) error {
	out := cmd.OutOrStdout()
	return backups.Discard(cmd.Context(), func(replaced []string) {
		if len(replaced) == 0 {
			fmt.Fprintln(out, "Nothing is kept from a restore.")
			return
		}
		fmt.Fprintf(out, "Restores on %s have kept these databases and folders:\n  %s\n",
			backups.Place, strings.Join(replaced, "\n  "))
	})
}
