package cli

import (
	"fmt"
	"io"

	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/spec"
)

func printAdded(w io.Writer, app string, isNewFile bool) {
	if isNewFile {
		fmt.Fprintf(w, "Wrote a starter %s, since there was none.\n", spec.FileName)
	}
	fmt.Fprintf(w, "Added %s to %s.\n", app, spec.FileName)
}

// printStepsToStart names the commands that start a new app, on each platform that the project has.
func printStepsToStart(w io.Writer, project ops.Project, app ops.AddedApp) {
	for _, kind := range app.Platforms {
		croft, place, apply := project.Croft, "here", "up -d"
		switch {
		case kind == ops.Server:
			croft, place, apply = project.SudoCroft(), "on the server", "serve"
		case kind == ops.Cluster:
			place, apply = "in the cluster", "render, then commit and push"
		case app.NeedsImagesFlag:
			apply += " --images"
		}
		for _, secret := range app.Secrets {
			fmt.Fprintf(w, "Set its secret: %s secrets set %s %s\n", croft, secret, kind.Flag())
		}
		fmt.Fprintf(w, "Start it %s with: %s %s\n", place, croft, apply)
	}
}
