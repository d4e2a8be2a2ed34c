package cli

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newBackupLoad(selection *ops.Selection, surviveBrokenPipes func()) *cobra.Command {
	var options ops.LoadOptions
	cmd := &cobra.Command{
		Use:   "load APP[.SERVICE] FILE|FOLDER...",
		Short: "Replace an app's data with a SQL dump or a folder from elsewhere",
		Long: "Load a dump of PostgreSQL into the app's database, and each folder into one of its volumes.\n" +
			"With APP.SERVICE, the dump goes to that service's backup.load command. A FILE of - is standard input.\n" +
			"As in a restore, copies are loaded and verified, and only then is the app stopped for the swap.\n" +
			"What is replaced is kept until croft backup discard. If it is cut short, running it again finishes it.",
		Example: "  croft backup load notes dump.sql\n" +
			"  croft backup load notes dump.sql ./uploads --volume uploads\n" +
			"  croft backup load wiki.db mariadb.sql.gz",
		Args: takes(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			selection.UsesOwnFiles = true
			options.App, options.Paths, options.Stdin = args[0], args[1:], cmd.InOrStdin()
			return toReplace(selection, surviveBrokenPipes, func(cmd *cobra.Command, b *ops.Backups, _ string) error {
				return runLoad(cmd, b, options)
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&options.Volumes, "volume", nil,
		"put the folder in the volume `NAME`; with several folders, give one for each, in the same order")
	flags.StringVar(&options.Database, "from-database", "", "take the database `NAME` from a dump that has several")
	flags.StringVar(&options.Owner, "owner", "", "give the folders' files to `UID:GID`, as the app sees those")
	addYesFlag(cmd, "do not ask")
	return cmd
}

func runLoad(cmd *cobra.Command, backups *ops.Backups, options ops.LoadOptions) error {
	out := cmd.OutOrStdout()
	return backups.Load(cmd.Context(), options, ops.LoadEvents{
		Resuming: func() { fmt.Fprintln(out, "Finishing the load or the restore that was cut short.") },
		Chosen:   func(sources []ops.LoadSource) { printLoadSources(out, backups.Place, sources) },
		Loaded: func(loaded ops.Restored) {
			var rows, kept [][]string
			for _, outcome := range loaded.Outcomes {
				rows = append(rows, []string{outcome.Part, describeContents(outcome)})
				kept = append(kept, []string{outcome.Part, cmp.Or(prose.OneLine(outcome.Kept), "could not be kept")})
			}
			fmt.Fprintln(out, "Loaded.")
			printRows(out, "  ", rows)
			if kept != nil {
				fmt.Fprintln(out, "What was there before (docs/bringing-data.md in croft's manual has the way back):")
				printRows(out, "  ", kept)
			}
			fmt.Fprintf(out, "Check the app. What was replaced is kept until you run: %s backup discard %s\n",
				croftOf(cmd), backups.Target.Flag())
		},
	})
}

func printLoadSources(w io.Writer, place string, sources []ops.LoadSource) {
	var rows [][]string
	for _, source := range sources {
		from := "from " + prose.OneLine(source.Name)
		if source.IsFolder {
			from += fmt.Sprintf(", %s, %s", prose.Count(source.Files, "file"), formatSize(source.Bytes))
		}
		rows = append(rows, []string{source.Part, from})
	}
	fmt.Fprintf(w, "On %s:\n", place)
	printRows(w, "  ", rows)
}
