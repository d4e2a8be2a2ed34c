package k8up

import (
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// reportGaps says what data no backup covers.
func reportGaps(s *spec.Spec, g *plan.Graph, report plan.Report) {
	at := spec.Path{"backup"}
	if !g.Has(name) {
		report(at, "no backup covers any database or volume; see backup in croft.yaml")
		return
	}
	var uncovered []string
	for _, c := range g.Components() {
		for _, volume := range c.Volumes {
			_, isDumped := c.DumperOf(volume)
			switch {
			case volume.Folder != "", volume.HostKind != "":
				// A shared folder is named once, and a file or a socket of the node is no data.
			case volume.Whole:
				uncovered = append(uncovered, "the remote "+volume.Remote)
			case isDumped && volume.Size != "":
				// The dump stands in for a volume that is left out.
			case c.App && !volume.Backup && !volume.Scratch:
				uncovered = append(uncovered, "the volume "+volume.Name+" of "+c.Name)
			}
		}
		if app := s.Apps[c.Name]; c.App && (app.Chart != nil || app.Manifests != "") {
			uncovered = append(uncovered, "any claim that "+c.Name+" makes itself")
		}
	}
	for _, folder := range g.Site.Folders {
		if !folder.Backup && isWrittenTo(s, g, folder.Name) {
			uncovered = append(uncovered, "the folder "+folder.Name)
		}
	}
	if uncovered != nil {
		report(at, "no backup covers "+strings.Join(uncovered, ", "))
	}
}

// isWrittenTo reports whether an app may write to a shared folder. One that the apps only read has none of their data.
func isWrittenTo(s *spec.Spec, g *plan.Graph, folder string) bool {
	for name, app := range s.Apps {
		for member := range app.Members() {
			for _, volume := range member.Volumes {
				if volume.Folder == folder && !volume.ReadOnly && g.Has(name) {
					return true
				}
			}
		}
	}
	return false
}
