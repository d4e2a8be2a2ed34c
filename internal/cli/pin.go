package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
)

func newPin(p *project) *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "pin",
		Short: "Lock each image's tag to its digest",
		Long:  "Ask the registries for the digest of each image that is not in " + imagelock.FileName + " yet. The next render uses them.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runPin(cmd, p, update) },
	}
	cmd.Flags().BoolVar(&update, "update", false, "ask again for the images that are locked already")
	return cmd
}

func runPin(cmd *cobra.Command, p *project, update bool) error {
	repository, err := p.repository(platform.CheckCluster)
	if err != nil {
		return err
	}
	images, err := repository.Images()
	if err != nil {
		return p.locate(err)
	}
	lock, err := imagelock.Load(repository.Dir)
	if err != nil {
		return err
	}
	lock, changes, err := lock.Resolve(cmd.Context(), images, update)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if len(changes) == 0 {
		fmt.Fprintln(out, imagelock.FileName, "is up to date.")
		return nil
	}
	if err := lock.Save(repository.Dir); err != nil {
		return err
	}
	for _, change := range changes {
		switch {
		case change.To == "":
			fmt.Fprintln(out, "dropped", change.Image)
		case change.From == "":
			fmt.Fprintln(out, "locked", change.Image, change.To)
		default:
			fmt.Fprintln(out, "moved", change.Image, change.To)
		}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Put them in the tree with: %s render\n", p.croft())
	return nil
}
