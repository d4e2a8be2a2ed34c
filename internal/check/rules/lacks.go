package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/fluxbuild"
)

// A lack is a reference to a Flux object that nothing applies.
type lack struct {
	at           fluxbuild.Value
	by           *fluxbuild.Object
	id           fluxbuild.ID
	message, fix string
	doubt        fluxbuild.Doubt
	// hasNamesake is set if the reference seems to be at fault, and not what is applied.
	hasNamesake bool
}

// lacks are gathered before they are reported, since many may have one cause.
type lacks []lack

// The causes that several missing objects may share.
type (
	leftOut       struct{ path string }
	keptElsewhere struct{}
)

func (all lacks) report(p *check.Pass) {
	if len(all) == 0 {
		return
	}
	unapplied := p.Repository.UnappliedBy(p.Cluster.Cluster, ".fluxcd.")
	byFolder := map[string]lacks{}
	var folders []string
	var alone, nowhere lacks
	for _, a := range all {
		switch _, top := unapplied.Find(a.id); {
		case a.hasNamesake:
			alone = append(alone, a)
		case top != "":
			if byFolder[top] == nil {
				folders = append(folders, top)
			}
			byFolder[top] = append(byFolder[top], a)
		case isChartSource(a.id) && a.by.Type == fluxbuild.HelmReleaseType:
			nowhere = append(nowhere, a)
		default:
			alone = append(alone, a)
		}
	}
	for _, top := range folders {
		group := byFolder[top]
		count := group.objects()
		if count == 1 {
			alone = append(alone, group...)
			continue
		}
		file, _ := unapplied.Find(group[0].id)
		doubt := unapplied.SecondRoot(file, top)
		for _, a := range group {
			p.ReportUnless(cmp.Or(doubt, a.doubt), leftOut{top}, a.at,
				fmt.Sprintf("List %s in a kustomization.yaml, or give it a Kustomization.", top),
				"%s %s; it is one of %d missing objects in %s, which this cluster leaves out",
				a.by.ID, a.message, count, top)
		}
	}
	if len(nowhere) > 0 && isGuest(p) {
		doubt := fluxbuild.Unless("the sources of charts are kept elsewhere (the root and its source are)")
		for _, a := range nowhere {
			doubt.Strong = a.doubt.Strong
			p.ReportUnless(doubt, keptElsewhere{}, a.at, a.fix, "%s %s", a.by.ID, a.message)
		}
	} else {
		alone = append(alone, nowhere...)
	}
	for _, a := range alone {
		p.ReportUnless(a.doubt, a.id, a.at, a.fix, "%s %s", a.by.ID, a.message)
	}
}

// objects counts the different objects that are missing.
func (all lacks) objects() int {
	ids := map[fluxbuild.ID]bool{}
	for _, a := range all {
		ids[a.id] = true
	}
	return len(ids)
}

var chartSources = []string{"HelmRepository." + fluxbuild.SourceGroup, "OCIRepository." + fluxbuild.SourceGroup}

func isChartSource(id fluxbuild.ID) bool { return slices.Contains(chartSources, id.Type) }

// isGuest reports whether the checkout seems to be added to a cluster that is set up elsewhere: it has neither its
// root, nor the source that its Kustomizations name, nor any source of charts.
func isGuest(p *check.Pass) bool {
	isBorrowed := func(k *fluxbuild.Kustomization) bool {
		reference := k.Get("spec", "sourceRef")
		return p.Find(k.Refer(reference.Get("kind").Text()+"."+fluxbuild.SourceGroup, reference)) == nil
	}
	borrowsSource := !usesOwnSource(p) && slices.ContainsFunc(p.Kustomizations[1:], isBorrowed)
	return p.Root().Assumed && borrowsSource && len(p.OfType(chartSources...)) == 0
}
