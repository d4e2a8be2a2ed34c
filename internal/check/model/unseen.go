package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/fluxbuild"
)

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
	// open lists those parts.
	open []openPart
	// upstream describes the parts that by their addresses or names are some project's CRDs or its release.
	upstream []string
	// Programs is set if one of those is more than CRDs, and so may make namespaces and Secrets.
	Programs bool
	// namespaces holds the targetNamespace, even if empty, of each part that is more than CRDs.
	namespaces []string
}

// What is elsewhere can be told only by its address.
var (
	crdsAddress    = regexp.MustCompile(`(?:\b|_)crds?(?:\b|_)`)
	releaseAddress = regexp.MustCompile(
		`/releases/|flux-manifests|fluxcd/flux2\b[^-]|gateway-api|raw\.githubusercontent`)
)

func (c *Cluster) findUnseen() Unseen {
	var u Unseen
	read := map[string]bool{}
	for _, k := range c.Kustomizations {
		if k.Complete {
			for _, file := range k.Reads() {
				read[file] = true
			}
			continue
		}
		address := addressOfGaps(k)
		onlyCRDs := crdsAddress.MatchString(address)
		if !onlyCRDs {
			u.namespaces = append(u.namespaces, k.Get("spec", "targetNamespace").Text())
		}
		switch {
		case len(k.Problems) > 0:
			u.Failed = true
		case onlyCRDs || releaseAddress.MatchString(address) || c.lacksOnlyUpstream(k):
			u.upstream, u.Programs = append(u.upstream, k.Name+" "+address), u.Programs || !onlyCRDs
		default:
			u.Anything, u.open = true, append(u.open, openPart{k.ID, k.Name + " " + address, c.lacksOnlyStrangers(k)})
			// A name does not show that a part holds nothing else, but it may say whose CRDs are there.
			if crdsAddress.MatchString(k.Name) {
				u.upstream = append(u.upstream, k.Name)
			}
		}
	}
	// A Kustomization that a chart makes is not built.
	for _, o := range c.OfType(fluxbuild.KustomizationType) {
		if o.Release != nil && c.Kustomization(o.ID) == nil {
			u.Anything, u.namespaces = true, append(u.namespaces, o.Get("spec", "targetNamespace").Text())
			u.open = append(u.open, openPart{id: o.ID})
		}
	}
	for _, file := range c.Repository.Files() {
		if u.Failed && fluxbuild.IsYAML(file) && !read[file] {
			text, _ := c.Repository.Text(file)
			u.unread = append(u.unread, text.Text())
		}
	}
	return u
}

// addressOf returns where a part that could not be had is, if it is elsewhere.
func addressOf(gap fluxbuild.Gap) string {
	if gap.At.Path() == "spec.sourceRef" {
		return gap.Reason
	}
	return gap.At.Text()
}

// lacksOnlyUpstream reports whether all that could not be had of a Kustomization is releases of well-known projects.
func (c *Cluster) lacksOnlyUpstream(k *fluxbuild.Kustomization) bool {
	return lacksOnly(k, func(gap fluxbuild.Gap) bool {
		return installers.IsUpstreamRelease(addressOf(gap), c.RootAddress())
	})
}

// addressOfGaps says, in lower case, where the parts of a Kustomization are that could not be had. Its path counts only
// if that is in another repository.
func addressOfGaps(k *fluxbuild.Kustomization) string {
	var parts []string
	for _, gap := range k.Gaps {
		parts = append(parts, gap.At.Text(), gap.Reason)
		if gap.At.Path() == "spec.sourceRef" && len(k.Reads()) == 0 {
			parts = append(parts, k.Get("spec", "path").Text())
		}
	}
	return strings.ToLower(strings.Join(parts, " "))
}

// MayBeUnbuilt reports whether something may be missing only because a build fails, which has been reported.
func (c *Cluster) MayBeUnbuilt(name string) bool {
	return slices.ContainsFunc(c.Unseen().unread, func(text string) bool { return strings.Contains(text, name) })
}

// Seeded reports whether something in the checkout, such as a script, may make an object without Flux. The first call
// reads many files, so a rule asks only when it is about to report.
func (c *Cluster) Seeded(id fluxbuild.ID) bool { return c.installers.Makes(id) }

// Preinstalled reports whether the CRD of a kind, or of any in a group if the kind is *, may also come in another way
// than from its providers: from a part that could not be built, or without Flux. It is as dear as [Cluster.Seeded].
func (c *Cluster) Preinstalled(kind, group string, providers []Provider) bool {
	project := c.projectOf(kind, group, providers)
	return slices.ContainsFunc(c.Unseen().upstream, project.NamedIn) || c.installers.Installs(project)
}

func (c *Cluster) projectOf(kind, group string, providers []Provider) installers.Project {
	releases := slices.DeleteFunc(slices.Clone(c.Releases()), func(r *charts.Release) bool {
		return !slices.ContainsFunc(providers, func(by Provider) bool { return by.Done == Ready(r.ID) })
	})
	return installers.ProjectOf(kind, group, releases)
}

// MayBeMade doubts that a Flux object is missing, if it may come from another repository, a ResourceSet or a chart.
// stuck is the moment that does not come without it, if that is sure.
func (c *Cluster) MayBeMade(id fluxbuild.ID, stuck Moment) fluxbuild.Doubt {
	kind := kindOf(id)
	for _, set := range c.OfType(ResourceSetType) {
		if strings.Contains(set.Get("spec", "resourcesTemplate").Text(), kind) || set.Get("spec", "steps").Exists() {
			return fromUnchecked(set.String())
		}
		for _, template := range set.Select("spec.resources.*") {
			prefix, _, templated := strings.Cut(template.Get("metadata", "name").Text(), "<<")
			nameFits := prefix == id.Name || templated && strings.HasPrefix(id.Name, prefix)
			if template.Get("kind").Text() == kind && nameFits {
				return fromUnchecked(set.String())
			}
		}
	}
	for _, part := range c.Unseen().open {
		isPlausible := !part.isStrangers || strings.Contains(part.address, id.Name)
		if isPlausible && !c.WaitGraph().Blocks(stuck, Start(part.id)) {
			return fromUnchecked(part.id.String())
		}
	}
	i := slices.IndexFunc(c.Releases(), func(r *charts.Release) bool {
		if r.Rendered() {
			return false
		}
		chartInGit := r.Get("spec", "chart", "spec", "sourceRef", "kind").Text() == "GitRepository"
		if r.Chart == "flux2-sync" || chartInGit && c.chartMakes(r, kind) {
			return true
		}
		embedsObject := func(values fluxbuild.Value) bool {
			return len(values.Strings("toolkit.fluxcd.io/v")) > 0 && len(values.Strings(id.Name)) > 0
		}
		return r.Chart != "flux-instance" && slices.ContainsFunc(r.Layers, embedsObject)
	})
	if i < 0 {
		return fluxbuild.Doubt{}
	}
	return fromUnchecked("the chart of " + c.Releases()[i].String())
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
