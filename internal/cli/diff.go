package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/tree/changes"
)

func newDiff() *cobra.Command {
	return &cobra.Command{
		Use:   "diff",
		Short: "Show what a render would change, by object",
		Long:  "Show what a render would change, with deletions first. It needs no key. Exit 1 if there is anything.",
		Args:  takes(0, 0),
		RunE:  runDiff,
	}
}

func runDiff(cmd *cobra.Command, _ []string) error {
	comparison, err := projectOf(cmd).Compare()
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if err := changes.Print(out, comparison, paletteFor(out)); err != nil {
		return err
	}
	if comparison.Stale() {
		return errUnhealthy
	}
	return nil
}
