package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
)

func newPin() *cobra.Command {
	var options ops.PinOptions
	cmd := &cobra.Command{
		Use:   "pin",
		Short: "Lock each image's tag to its digest",
		Long: "Ask the registries for the digest of each image that is not in " + ops.LockFile + " yet. " +
			"The next render uses them.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runPin(cmd, options) },
	}
	cmd.Flags().BoolVar(&options.Update, "update", false, "ask again for the images that are locked already")
	return cmd
}

func runPin(cmd *cobra.Command, options ops.PinOptions) error {
	changes, err := projectOf(cmd).Pin(cmd.Context(), options)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if len(changes) == 0 {
		fmt.Fprintln(out, ops.LockFile, "is up to date.")
		return nil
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
	fmt.Fprintf(cmd.ErrOrStderr(), "Put them in the tree with: %s render\n", croftOf(cmd))
	return nil
}
