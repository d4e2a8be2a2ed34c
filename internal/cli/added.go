package cli

import (
	"fmt"
	"io"
	"regexp"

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

// croftFor spells croft as a platform's commands need it.
func croftFor(project ops.Project, kind ops.TargetKind) string {
	if kind == ops.Server {
		return project.SudoCroft()
	}
	return project.Croft
}

var (
	secretsGetInNote = regexp.MustCompile(`\bcroft (secrets get random/[\w/-]+)`)
	execInNote       = regexp.MustCompile(`\bcroft exec ([a-z0-9-]+)`)
)

// withTargetFlags makes the commands in an app's notes work as they are pasted, on the first of its platforms.
func withTargetFlags(notes string, project ops.Project, app ops.AddedApp) string {
	if len(app.Platforms) == 0 {
		return notes
	}
	kind := app.Platforms[0]
	croft := croftFor(project, kind)
	notes = secretsGetInNote.ReplaceAllStringFunc(notes, func(command string) string {
		return croft + " " + secretsGetInNote.FindStringSubmatch(command)[1] + " " + kind.Flag()
	})
	return execInNote.ReplaceAllStringFunc(notes, func(command string) string {
		switch name := execInNote.FindStringSubmatch(command)[1]; {
		case kind == ops.Local:
			return croft + " exec " + name
		case kind == ops.Server:
			return croft + " exec " + kind.Flag() + " " + name
		case name == "postgres":
			return "kubectl -n postgres exec -it postgres-1 -c postgres --"
		default:
			return fmt.Sprintf("kubectl -n %s exec -it deploy/%[1]s --", name)
		}
	})
}
