package cli

import (
	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/tree/changes"
)

func newDiff(p *project) *cobra.Command {
	return &cobra.Command{
		Use:   "diff",
		Short: "Show what a render would change, by object",
		Long:  "Show what a render would change, with deletions first. It needs no key. Exit 1 if there is anything.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDiff(cmd, p) },
	}
}

func runDiff(cmd *cobra.Command, p *project) error {
	repository, err := p.repository(platform.CheckCluster)
	if err != nil {
		return err
	}
	comparison, err := repository.Compare()
	if err != nil {
		return p.locate(err)
	}
	out := cmd.OutOrStdout()
	if err := changes.Print(out, comparison, bool(paletteFor(out))); err != nil || !comparison.Stale() {
		return err
	}
	return unhealthy("")
}
