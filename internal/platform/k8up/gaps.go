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
			switch {
			case volume.Whole:
				uncovered = append(uncovered, "the remote "+volume.Remote)
			case c.Dumps() && volume.Size != "":
				// The dump stands in for a volume that is left out.
			case c.App && !volume.Backup && !volume.Scratch:
				uncovered = append(uncovered, "the volume "+volume.Name+" of "+c.Name)
			}
		}
		if app := s.Apps[c.Name]; c.App && (app.Chart != nil || app.Manifests != "") {
			uncovered = append(uncovered, "any claim that "+c.Name+" makes itself")
		}
	}
	if uncovered != nil {
		report(at, "no backup covers "+strings.Join(uncovered, ", "))
	}
}
