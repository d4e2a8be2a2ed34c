package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Provider brings a CRD: it is the CRD itself, or a release.
type Provider struct {
	*fluxbuild.Object
	// Done is when the CRD is there.
	Done Moment
}

// Providers maps a type or a group, in a target cluster, to what brings its CRDs.
type Providers map[fluxbuild.ID][]Provider

// networkGroups are the API groups of the network plugins, without which no pod of Flux's starts.
var networkGroups = strings.Fields("cilium.io crd.projectcalico.org operator.tigera.io kubeovn.io crd.antrea.io")

// precedesFlux reports whether the CRDs of an API group are there before Flux runs.
func precedesFlux(group string) bool {
	isFluxs := strings.HasSuffix(group, "fluxcd.io") || strings.HasPrefix(group, "fluxcd.")
	return isFluxs || slices.Contains(networkGroups, group)
}

func (c *Cluster) findProviders() Providers {
	found := Providers{}
	add := func(target, name string, by Provider) {
		key := fluxbuild.ID{Target: target, Type: name}
		found[key] = append(found[key], by)
	}
	for _, o := range c.OfType(schema.CRDType) {
		by := Provider{o, Start(o.Owner.ID)}
		if o.Release != nil {
			by = Provider{o.Release, Ready(o.Release.ID)}
		}
		group := o.Get("spec", "group").Text()
		if !precedesFlux(group) {
			add(o.Target, schema.TypeOf(o.Get()), by)
			add(o.Target, "*."+group, by)
		}
	}
	for _, r := range c.Releases() {
		for _, name := range r.Installs() {
			add(r.InstallTarget, name, Provider{r.Object, Ready(r.ID)})
		}
	}
	return found
}

// ProvidersOf returns the providers of a type, or of any type in a group if the kind is *. It returns none if the CRD
// is declared as outside git.
func (c *Cluster) ProvidersOf(target, kind, group string) []Provider {
	ofType := c.Providers()[fluxbuild.ID{Target: target, Type: kind + "." + group}]
	ofGroup := c.Providers()[fluxbuild.ID{Target: target, Type: group}]
	if c.OutsideCRD(kind, group) {
		return nil
	}
	return slices.Concat(ofType, ofGroup)
}

// StandingNamespaces exist before Flux runs.
var StandingNamespaces = []string{"", "default", "kube-system", "kube-public", "kube-node-lease", "flux-system"}

// NamespaceMakers returns the moments at which a namespace is made, or none if it exists before Flux runs or nothing
// makes it.
func (c *Cluster) NamespaceMakers(target, name string) []Provider {
	id := fluxbuild.ID{Target: target, Type: "Namespace", Name: name}
	if slices.Contains(StandingNamespaces, name) || name == c.Root().Namespace || c.Outside(id) {
		return nil
	}
	return c.Namespaces()[id]
}

func (c *Cluster) findNamespaces() Providers {
	found := Providers{}
	for _, o := range c.OfType("Namespace") {
		id := fluxbuild.ID{Target: o.Target, Type: o.Type, Name: o.Name}
		// The namespace that a HelmRelease is in exists before its chart can make it.
		if o.Release == nil || o.Release.Namespace != o.Name {
			found[id] = append(found[id], Provider{o, Applied(o)})
		}
	}
	for _, r := range c.Releases() {
		if r.Get("spec", "install", "createNamespace").True() && r.InstallNamespace != r.Namespace {
			id := fluxbuild.ID{Target: r.InstallTarget, Type: "Namespace", Name: r.InstallNamespace}
			found[id] = append(found[id], Provider{r.Object, Start(r.ID)})
		}
	}
	return found
}
