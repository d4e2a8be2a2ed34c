package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newImages() *cobra.Command {
	cmd := newGroup("images", "Manage the images that croft up has pulled")
	cmd.AddCommand(&cobra.Command{
		Use:   "prune",
		Short: "Remove the images that nothing uses",
		Long: "Remove each image on this machine that no app in croft.yaml names, and that no container runs.\n" +
			"Volumes are kept, and so are the images of your own Podman or Docker.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runPrune(cmd) },
	})
	return cmd
}

func runPrune(cmd *cobra.Command) error {
	removed, err := projectOf(cmd).PruneImages(cmd.Context())
	for _, image := range removed {
		fmt.Fprintf(cmd.OutOrStdout(), "Removed %s (%s)\n", image.Name, formatSize(image.Size))
	}
	if len(removed) == 0 && err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "No image is unused.")
	}
	return err
}
