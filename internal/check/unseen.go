package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// unseen describes the parts of a cluster that could not be built, so that a rule can tell whether what it misses may
// be there.
type unseen struct {
	// failed is set if a build fails, and unread then holds the YAML that no finished build has read.
	failed bool
	unread []string
	// anything is set if a part comes from another repository, which may hold any object.
	anything bool
	// upstream describes the parts that by their names are only some project's CRDs or its release.
	upstream []string
	// programs is set if one of those is more than CRDs, and so may make namespaces and Secrets.
	programs bool
	// scripts holds the files that are for bootstrapping, and that Flux does not apply.
	scripts []string
	// namespaces holds the targetNamespace, even if empty, of each part that is more than CRDs.
	namespaces []string
}

var upstreamPart = regexp.MustCompile(
	`crd|/releases/|flux-manifests|fluxcd/flux2\b[^-]|gateway-api|raw\.githubusercontent`)

var crdAddress = regexp.MustCompile(`(?:https://|github\.com/)\S*crd\S*`)

func (p *Pass) findUnseen() unseen {
	var u unseen
	read := map[string]bool{}
	for _, k := range p.Kustomizations {
		if !k.Complete && !strings.Contains(k.Name+k.Get("spec", "path").Text(), "crd") {
			u.namespaces = append(u.namespaces, k.Get("spec", "targetNamespace").Text())
		}
		switch {
		case k.Complete:
			for _, file := range k.Reads() {
				read[file] = true
			}
		case len(k.Problems) > 0:
			u.failed = true
		default:
			part := k.Name + " " + k.Get("spec", "path").Text()
			for _, gap := range k.Gaps {
				part += " " + gap.At.Text() + " " + gap.Reason
			}
			part = strings.ToLower(part)
			if upstreamPart.MatchString(part) {
				u.upstream, u.programs = append(u.upstream, part), u.programs || !strings.Contains(part, "crd")
			} else {
				u.anything = true
			}
		}
	}
	for _, file := range p.Repository.Files() {
		// A script that installs Flux often applies some CRDs first.
		name := strings.ToLower(file)
		isScript := !strings.Contains(name, "helmfile") && !strings.HasSuffix(name, ".md")
		if strings.Contains(name, "bootstrap") && isScript && !read[file] {
			text, _ := p.Repository.Text(file)
			u.upstream = append(u.upstream, crdAddress.FindAllString(strings.ToLower(text.Text()), -1)...)
			u.scripts = append(u.scripts, text.Text())
		}
		if u.failed && fluxbuild.IsYAML(file) && !read[file] {
			text, _ := p.Repository.Text(file)
			u.unread = append(u.unread, text.Text())
		}
	}
	return u
}

// mayBeUnbuilt reports whether something may be missing only because a build fails, which has been reported.
func (p *Pass) mayBeUnbuilt(name string) bool {
	return slices.ContainsFunc(p.unseen().unread, func(text string) bool { return strings.Contains(text, name) })
}

// seeded reports whether a bootstrap script may make a namespace or a Secret before Flux runs.
func (p *Pass) seeded(id fluxbuild.ID) bool {
	return (id.Type == "Namespace" || strings.Contains(id.Type, "Secret")) &&
		slices.ContainsFunc(p.unseen().scripts, func(text string) bool { return strings.Contains(text, id.Name) })
}

// hasUpstreamCRDs reports whether a part that could not be built is named after an API group, or after a chart.
func (p *Pass) hasUpstreamCRDs(group, chart string) bool {
	words := append(strings.Split(group, "."), chart)
	if group == monitoringGroup {
		words = append(words, "prometheus")
	}
	return slices.ContainsFunc(p.unseen().upstream, func(part string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return len(word) > 3 && strings.Contains(part, word)
		})
	})
}

// mayBeMade reports whether a Flux object may come from another repository, a ResourceSet or a chart.
func (p *Pass) mayBeMade(id fluxbuild.ID) bool {
	kind, _, _ := strings.Cut(id.Type, ".")
	for _, set := range p.OfType(resourceSetType) {
		if strings.Contains(set.Get("spec", "resourcesTemplate").Text(), kind) || set.Get("spec", "steps").Exists() {
			return true
		}
		for _, template := range set.Select("spec.resources.*") {
			prefix, _, templated := strings.Cut(template.Get("metadata", "name").Text(), "<<")
			nameFits := prefix == id.Name || templated && strings.HasPrefix(id.Name, prefix)
			if template.Get("kind").Text() == kind && nameFits {
				return true
			}
		}
	}
	return p.unseen().anything || slices.ContainsFunc(p.releases(), func(r *release) bool {
		chartInGit := r.Get("spec", "chart", "spec", "sourceRef", "kind").Text() == "GitRepository"
		if r.chart == "flux2-sync" || chartInGit && p.chartMakes(r, kind) {
			return true
		}
		embedsObject := func(values fluxbuild.Value) bool {
			return len(values.Strings("toolkit.fluxcd.io/v")) > 0 && len(values.Strings(id.Name)) > 0
		}
		return r.chart != "flux-instance" && slices.ContainsFunc(r.layers, embedsObject)
	})
}

// chartMakes reports whether a chart that is kept in the checkout has a template of a kind.
func (p *Pass) chartMakes(r *release, kind string) bool {
	folder := path.Join(r.Get("spec", "chart", "spec", "chart").Text(), "templates") + "/"
	return slices.ContainsFunc(p.Repository.Files(), func(file string) bool {
		if !strings.HasPrefix(file, folder) {
			return false
		}
		text, _ := p.Repository.Text(file)
		return strings.Contains(text.Text(), "kind: "+kind)
	})
}

// mayBeUnseen reports whether an object of some kind may be in what could not be built. An empty namespace stands for
// any.
func (p *Pass) mayBeUnseen(kind, namespace string) bool {
	return slices.ContainsFunc(p.unseen().namespaces, func(confined string) bool {
		return confined == "" || namespace == "" || fluxbuild.MayEqual(confined, namespace)
	}) || slices.ContainsFunc(p.OfType(resourceSetType), func(o *fluxbuild.Object) bool {
		return len(o.Spec().Strings(kind)) > 0 || len(o.Spec().Strings(".toolkit.fluxcd.io/")) > 0
	})
}
