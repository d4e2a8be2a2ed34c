package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/prose"
)

func newRemove() *cobra.Command {
	return &cobra.Command{
		Use:   "remove APP",
		Short: "Take an app out of croft.yaml, and keep its data",
		Long: "Take an app out of croft.yaml, with its patches, and print the lines that it had. " +
			"It stops at the next up, serve or push.\n" +
			"Its data stays until you run croft data delete.",
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runRemove(cmd, args[0]) },
	}
}

func runRemove(cmd *cobra.Command, app string) error {
	project := projectOf(cmd)
	removed, err := project.Remove(app)
	if err != nil {
		return err
	}
	fmt.Fprint(cmd.OutOrStdout(), removed.Text)
	w := cmd.ErrOrStderr()
	fmt.Fprintf(w, "\nTook %s out of croft.yaml. To put it back, copy the lines below apps: to the apps: "+
		"that the file has,\nand likewise any patches. Under the same name, it finds whatever it leaves:\n", app)
	for _, platform := range removed.Platforms {
		printLeftData(w, app, platform)
	}
	if len(removed.Platforms) == 0 {
		fmt.Fprintln(w, "  This folder has no platform on this machine. If it has run elsewhere, its data stays there.")
	}
	for _, place := range removed.Elsewhere {
		fmt.Fprintf(w, "  The volume %s, and croft never deletes that.\n", place)
	}
	fmt.Fprintln(w, "  Any secrets and snapshots of it stay.")
	for _, platform := range removed.Platforms {
		printStepsOfRemoval(w, croftFor(project, platform.Kind), app, platform)
	}
	return nil
}

func printLeftData(w io.Writer, app string, platform ops.RemovedFrom) {
	place := map[ops.TargetKind]string{
		ops.Local: "under croft up", ops.Server: "on the server", ops.Cluster: "in the cluster",
	}[platform.Kind]
	if platform.IsEmpty() {
		fmt.Fprintf(w, "  No database or volume has been made for it %s.\n", place)
	}
	if platform.Database != "" {
		fmt.Fprintf(w, "  The database %s stays on the shared PostgreSQL %s.\n", platform.Database, place)
	}
	subject := "The volumes " + prose.List(platform.Volumes) + " stay"
	switch {
	case !platform.HasVolumes():
		return
	case platform.MayHaveMore:
		subject = "Any volumes stay"
	case len(platform.Volumes) == 1:
		subject = "The volume " + platform.Volumes[0] + " stays"
	}
	if platform.Kind == ops.Cluster {
		fmt.Fprintf(w, "  %s in the cluster, in the namespace %s.\n", subject, app)
	} else {
		fmt.Fprintf(w, "  %s in %s.\n", subject, platform.Folder)
	}
}

func printStepsOfRemoval(w io.Writer, croft, app string, platform ops.RemovedFrom) {
	apply := map[ops.TargetKind]string{
		ops.Local: "up -d", ops.Server: "serve", ops.Cluster: "render, then commit and push",
	}[platform.Kind]
	if platform.IsEmpty() {
		fmt.Fprintf(w, "If it runs, stop it with: %s %s\n", croft, apply)
		return
	}
	fmt.Fprintf(w, "Stop it with: %s %s\n", croft, apply)
	fmt.Fprintf(w, "After that, to delete its data for good: %s data delete %s %s\n", croft, app, platform.Kind.Flag())
}
