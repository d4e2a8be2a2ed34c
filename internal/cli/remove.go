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
	fmt.Fprintf(w, "\nTook %s out of croft.yaml. It finds its data again if it comes back under that name.\n", app)
	printLeftData(w, app, removed)
	for _, platform := range removed.Platforms {
		printStepsOfRemoval(w, project, app, removed, platform.Kind)
	}
	return nil
}

func printLeftData(w io.Writer, app string, removed ops.RemovedApp) {
	if removed.Database != "" {
		fmt.Fprintf(w, "  The database %s stays on the shared PostgreSQL.\n", removed.Database)
	}
	subject := "The volumes " + prose.List(removed.Volumes) + " stay"
	switch {
	case removed.MayHaveMore:
		subject = "Any volumes stay"
	case len(removed.Volumes) == 1:
		subject = "The volume " + removed.Volumes[0] + " stays"
	}
	hasVolumes := removed.MayHaveMore || len(removed.Volumes) > 0
	for _, platform := range removed.Platforms {
		if hasVolumes && platform.Kind == ops.Cluster {
			fmt.Fprintf(w, "  %s in the cluster, in the namespace %s.\n", subject, app)
		} else if hasVolumes {
			fmt.Fprintf(w, "  %s in %s.\n", subject, platform.Folder)
		}
	}
	if hasVolumes && len(removed.Platforms) == 0 {
		fmt.Fprintf(w, "  %s wherever it has run. This folder has no platform on this machine.\n", subject)
	}
	for _, place := range removed.Elsewhere {
		fmt.Fprintf(w, "  The volume %s, and croft never deletes that.\n", place)
	}
	fmt.Fprintln(w, "  Its secrets and its snapshots stay too.")
}

func printStepsOfRemoval(w io.Writer, project ops.Project, app string, removed ops.RemovedApp, kind ops.TargetKind) {
	croft, apply := project.Croft, "up -d"
	switch kind {
	case ops.Server:
		croft, apply = project.SudoCroft(), "serve"
	case ops.Cluster:
		apply = "render, then commit and push"
	case ops.Local:
	}
	fmt.Fprintf(w, "Stop it with: %s %s\n", croft, apply)
	if removed.MayHaveMore || removed.Database != "" || len(removed.Volumes) > 0 {
		fmt.Fprintf(w, "After that, to delete its data for good: %s data delete %s %s\n", croft, app, kind.Flag())
	}
}
