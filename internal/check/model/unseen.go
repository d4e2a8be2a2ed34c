package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// preinstalled returns the charts that a helmfile or Terraform in the checkout names. Such a chart is installed before
// Flux first runs, and its release only takes it over.
func preinstalled(checkout *fluxbuild.Checkout) map[string]bool {
	found := map[string]bool{}
	for _, file := range checkout.Files() {
		if !strings.Contains(file, "helmfile") && path.Ext(file) != ".tf" {
			continue
		}
		text, _ := checkout.Text(file)
		for line := range strings.Lines(text.Text()) {
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"':=", r) })
			if len(words) >= 2 {
				if key := words[len(words)-2]; key == "name" || slices.Contains(words, "chart") {
					found[path.Base(words[len(words)-1])] = true
				}
			}
		}
	}
	return found
}

// ResourceSetType is the Flux operator's kind for templates of objects.
const ResourceSetType = "ResourceSet.fluxcd.controlplane.io"

// Unseen describes the parts of a cluster that could not be built, so that a rule can tell whether what it misses may
// be there.
type Unseen struct {
	// Failed is set if a build fails, and unread then holds the YAML that no finished build has read.
	Failed bool
	unread []string
	// Anything is set if a part comes from another repository, which may hold any object.
	Anything bool
	// upstream describes the parts that by their names are only some project's CRDs or its release.
	upstream []string
	// Programs is set if one of those is more than CRDs, and so may make namespaces and Secrets.
	Programs bool
	// scripts holds the files that are for bootstrapping, and that Flux does not apply.
	scripts []string
	// namespaces holds the targetNamespace, even if empty, of each part that is more than CRDs.
	namespaces []string
}

var upstreamPart = regexp.MustCompile(
	`crd|/releases/|flux-manifests|fluxcd/flux2\b[^-]|gateway-api|raw\.githubusercontent`)

var crdAddress = regexp.MustCompile(`(?:https://|github\.com/)\S*crd\S*`)

func (c *Cluster) findUnseen() Unseen {
	var u Unseen
	read := map[string]bool{}
	for _, k := range c.Kustomizations {
		if !k.Complete && !strings.Contains(k.Name+k.Get("spec", "path").Text(), "crd") {
			u.namespaces = append(u.namespaces, k.Get("spec", "targetNamespace").Text())
		}
		switch {
		case k.Complete:
			for _, file := range k.Reads() {
				read[file] = true
			}
		case len(k.Problems) > 0:
			u.Failed = true
		default:
			part := k.Name + " " + k.Get("spec", "path").Text()
			for _, gap := range k.Gaps {
				part += " " + gap.At.Text() + " " + gap.Reason
			}
			part = strings.ToLower(part)
			if upstreamPart.MatchString(part) {
				u.upstream, u.Programs = append(u.upstream, part), u.Programs || !strings.Contains(part, "crd")
			} else {
				u.Anything = true
			}
		}
	}
	for _, file := range c.Repository.Files() {
		// A script that installs Flux often applies some CRDs first.
		name := strings.ToLower(file)
		isScript := !strings.Contains(name, "helmfile") && !strings.HasSuffix(name, ".md")
		if strings.Contains(name, "bootstrap") && isScript && !read[file] {
			text, _ := c.Repository.Text(file)
			u.upstream = append(u.upstream, crdAddress.FindAllString(strings.ToLower(text.Text()), -1)...)
			u.scripts = append(u.scripts, text.Text())
		}
		if u.Failed && fluxbuild.IsYAML(file) && !read[file] {
			text, _ := c.Repository.Text(file)
			u.unread = append(u.unread, text.Text())
		}
	}
	return u
}

// MayBeUnbuilt reports whether something may be missing only because a build fails, which has been reported.
func (c *Cluster) MayBeUnbuilt(name string) bool {
	return slices.ContainsFunc(c.Unseen().unread, func(text string) bool { return strings.Contains(text, name) })
}

// Seeded reports whether a bootstrap script may make a namespace or a Secret before Flux runs.
func (c *Cluster) Seeded(id fluxbuild.ID) bool {
	return (id.Type == "Namespace" || strings.Contains(id.Type, "Secret")) &&
		slices.ContainsFunc(c.Unseen().scripts, func(text string) bool { return strings.Contains(text, id.Name) })
}

// hasUpstreamCRDs reports whether a part that could not be built is named after an API group, or after a chart.
func (c *Cluster) hasUpstreamCRDs(group, chart string) bool {
	words := append(strings.Split(group, "."), chart)
	if group == charts.MonitoringGroup {
		words = append(words, "prometheus")
	}
	return slices.ContainsFunc(c.Unseen().upstream, func(part string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			return len(word) > 3 && strings.Contains(part, word)
		})
	})
}

// MayBeMade reports whether a Flux object may come from another repository, a ResourceSet or a chart.
func (c *Cluster) MayBeMade(id fluxbuild.ID) bool {
	kind, _, _ := strings.Cut(id.Type, ".")
	for _, set := range c.OfType(ResourceSetType) {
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
	return c.Unseen().Anything || slices.ContainsFunc(c.Releases(), func(r *charts.Release) bool {
		chartInGit := r.Get("spec", "chart", "spec", "sourceRef", "kind").Text() == "GitRepository"
		if r.Chart == "flux2-sync" || chartInGit && c.chartMakes(r, kind) {
			return true
		}
		embedsObject := func(values fluxbuild.Value) bool {
			return len(values.Strings("toolkit.fluxcd.io/v")) > 0 && len(values.Strings(id.Name)) > 0
		}
		return r.Chart != "flux-instance" && slices.ContainsFunc(r.Layers, embedsObject)
	})
}

// chartMakes reports whether a chart that is kept in the checkout has a template of a kind.
func (c *Cluster) chartMakes(r *charts.Release, kind string) bool {
	folder := path.Join(r.Get("spec", "chart", "spec", "chart").Text(), "templates") + "/"
	return slices.ContainsFunc(c.Repository.Files(), func(file string) bool {
		if !strings.HasPrefix(file, folder) {
			return false
		}
		text, _ := c.Repository.Text(file)
		return strings.Contains(text.Text(), "kind: "+kind)
	})
}

// MayBeUnseen reports whether an object of some kind may be in what could not be built. An empty namespace stands for
// any.
func (c *Cluster) MayBeUnseen(kind, namespace string) bool {
	return slices.ContainsFunc(c.Unseen().namespaces, func(confined string) bool {
		return confined == "" || namespace == "" || fluxbuild.MayEqual(confined, namespace)
	}) || slices.ContainsFunc(c.OfType(ResourceSetType), func(o *fluxbuild.Object) bool {
		return len(o.Spec().Strings(kind)) > 0 || len(o.Spec().Strings(".toolkit.fluxcd.io/")) > 0
	})
}
