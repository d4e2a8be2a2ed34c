package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

func newRollback(surviveBrokenPipes func()) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback APP",
		Short: "Undo the last upgrade of one of the server's apps",
		Long: "Give an app the images and the data that it had before croft serve last upgraded it, and write those\n" +
			"images in " + spec.FileName + ". It needs no registry, and leaves the other apps alone. The data that " +
			"it replaces\nis kept until croft backup discard. If it is cut short, running it again finishes it.",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// Ctrl-C also ends a program that reads the output, which must not leave the app stopped.
			surviveBrokenPipes()
			out, app := cmd.OutOrStdout(), args[0]
			return projectOf(cmd).Rollback(cmd.Context(), app, ops.RollbackEvents{
				Planned:    func(planned ops.RollbackPlan) { printRollbackPlan(out, app, planned) },
				RolledBack: func(result ops.RollbackResult) { printRolledBack(out, croftOf(cmd), app, result) },
			})
		},
	}
	addYesFlag(cmd, "do not ask")
	return cmd
}

func printRollbackPlan(w io.Writer, app string, planned ops.RollbackPlan) {
	var rows [][]string
	for _, change := range planned.Images {
		rows = append(rows, []string{"the image of " + change.Workload, describeImageChange(change)})
	}
	for _, source := range planned.Sources {
		rows = append(rows, []string{source.Part, describeSource(source)})
	}
	fmt.Fprintf(w, "%s goes back to before its upgrade of %s:\n", app, prose.Time(planned.Time.Local()))
	printRows(w, "  ", rows)
}

func printRolledBack(w io.Writer, croft, app string, result ops.RollbackResult) {
	printOutcomes(w, result.Outcomes)
	fmt.Fprintf(w, "Rolled %s back.\n", app)
	if result.EditedFile {
		fmt.Fprintf(w, "%s names the former images again.\n", spec.FileName)
	}
	if result.Restored {
		fmt.Fprintf(w, "What was replaced is kept until you run: %s backup discard %s\n", croft, ops.Server.Flag())
	}
}
