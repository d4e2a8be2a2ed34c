package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

func newUpgrade() *cobra.Command {
	var options ops.UpgradeOptions
	cmd := &cobra.Command{
		Use:   "upgrade [APP]",
		Short: "Write the apps' newer images in croft.yaml",
		Long: "Give each image of an app, or of every app, the newest tag of its major version and flavour. " +
			"It changes only those\nnames in " + spec.FileName + ", renews " + ops.LockFile + " if there is one, " +
			"and renders if there is a tree: all of that, or nothing.\n" +
			"The new versions start at the next up, serve or push.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.App = optional(args)
			return runUpgrade(cmd, options)
		},
	}
	cmd.Flags().BoolVar(&options.Major, "major", false, "go on to the newest major version")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "say what would change, and write nothing")
	return cmd
}

func runUpgrade(cmd *cobra.Command, options ops.UpgradeOptions) error {
	out, stderr, project := cmd.OutOrStdout(), cmd.ErrOrStderr(), projectOf(cmd)
	result, err := project.Upgrade(cmd.Context(), options, findingsPrinter(cmd))
	if err != nil {
		return err
	}
	unanswered := prose.List(result.Unanswered)
	switch {
	case len(result.Moves) == 0 && unanswered != "":
		return errors.New("nothing was changed, and a registry gave no answer for " + unanswered)
	case len(result.Moves) == 0:
		fmt.Fprintln(out, "There is nothing to upgrade.")
	case options.DryRun:
		printMoves(out, "This would upgrade:", result.Moves)
	default:
		printMoves(out, "Upgraded:", result.Moves)
	}
	if result.RenewedLock {
		fmt.Fprintf(out, "Renewed %s.\n", ops.LockFile)
	}
	if result.Rendered != nil {
		printRendered(cmd, *result.Rendered)
	}
	for _, v := range result.LeftMajors {
		fmt.Fprintf(stderr, "A new major version of %s, %s, is taken only with: %s --major\n",
			prose.List(v.Containers), describeNewer(v.Image, v.NewestMajor), upgradeCommand(cmd, v.App))
	}
	if len(result.Moves) > 0 && !options.DryRun {
		printStepsOfUpgrade(stderr, project, result)
	}
	if unanswered != "" {
		return ops.UnhealthyError("a registry gave no answer for " + unanswered + ", so that was left alone")
	}
	return nil
}

func printMoves(w io.Writer, heading string, moves []ops.ImageMove) {
	var rows [][]string
	for _, move := range moves {
		change := "from " + imagename.Split(move.Image).Tag + " to " + describeNewer(move.Image, move.To)
		row := []string{strings.Join(move.Containers, ", "), imagename.Split(move.Image).Repository, change}
		if move.IsMajor {
			row = append(row, "major")
		}
		rows = append(rows, row)
	}
	fmt.Fprintln(w, heading)
	printRows(w, "  ", rows)
}

func printStepsOfUpgrade(w io.Writer, project ops.Project, result ops.UpgradeResult) {
	has := func(kind ops.TargetKind) bool { return slices.Contains(result.Platforms, kind) }
	fmt.Fprintln(w, "\nNothing runs the new images yet.")
	if has(ops.Local) {
		backUp := project.Croft + " backup now"
		app := result.Moves[0].App
		if !slices.ContainsFunc(result.Moves, func(move ops.ImageMove) bool { return move.App != app }) {
			backUp += " " + app
		}
		fmt.Fprintf(w, "A new version may migrate its data, so if there is any, first run: %s %s\n",
			backUp, ops.Local.Flag())
	}
	if has(ops.Local) || len(result.Platforms) == 0 {
		fmt.Fprintf(w, "Try them with: %s up -d\n", project.Croft)
	}
	if has(ops.Server) {
		fmt.Fprintf(w, "Serve them, which backs each app up first, with: %s serve\n", project.SudoCroft())
	}
	if has(ops.Cluster) && result.HasBackups {
		fmt.Fprintf(w, "A new version may migrate its data, so back the cluster up with: %s backup now %s\n",
			project.Croft, ops.Cluster.Flag())
	}
	if has(ops.Cluster) {
		fmt.Fprintln(w, "For the cluster, commit and push.")
	}
}
