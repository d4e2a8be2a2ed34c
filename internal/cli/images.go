package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newImages() *cobra.Command {
	var onServer bool
	cmd := newGroup("images", "Manage the images that croft up or croft serve has pulled")
	addServerFlag(cmd, &onServer)
	cmd.AddCommand(&cobra.Command{
		Use:   "prune",
		Short: "Remove the images that nothing uses",
		Long: "Remove each image on this machine that no app in croft.yaml names, and that no container runs.\n" +
			"Volumes are kept, and so are the images that a rollback needs, and those of your own Podman or Docker.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runPrune(cmd, onServer) },
	})
	return cmd
}

func runPrune(cmd *cobra.Command, onServer bool) error {
	removed, err := projectOf(cmd).PruneImages(cmd.Context(), onServer)
	for _, image := range removed {
		fmt.Fprintf(cmd.OutOrStdout(), "Removed %s (%s)\n", image.Name, formatSize(image.Size))
	}
	if len(removed) == 0 && err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), "No image is unused.")
	}
	return err
}
