// Package model describes a cluster as Flux would leave it: its workloads and their processes, its network, the order
// in which it comes up, and the parts of it that could not be built. It judges nothing.
//
// Rules read a [Cluster] from several goroutines, so nothing that it returns may be changed.
package model

import (
	"sync"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/installers"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Cluster is one that has been built, with what is derived from its objects.
type Cluster struct {
	*fluxbuild.Cluster
	Repository *fluxbuild.Repository
	installers *installers.Evidence
	renderings charts.Renderings

	// Each of these is worked out once, when it is first asked for.
	Workloads             func() []Workload
	Releases              func() []*charts.Release
	Processes             func() []*Process
	Network               func() *Network
	WaitGraph             func() *WaitGraph
	Schemas               func() *schema.Set
	Validation            func() ([]Violation, Unvalidated)
	Providers, Namespaces func() Providers
	Unseen                func() Unseen
	makers                func() makers
	scripts               func() []script
	terraformPins         func() []pin
}

// New describes one of a repository's clusters. crds are definitions from outside the repository, and renderings is
// nil if charts are not rendered.
func New(
	repository *fluxbuild.Repository, built *fluxbuild.Cluster, crds []fluxbuild.Value, evidence *installers.Evidence,
	renderings charts.Renderings,
) *Cluster {
	c := &Cluster{Cluster: built, Repository: repository, installers: evidence, renderings: renderings}
	c.Workloads = sync.OnceValue(func() []Workload { return workloadsOf(built) })
	c.Releases = sync.OnceValue(func() []*charts.Release { return charts.ReleasesOf(built, renderings) })
	c.Processes = sync.OnceValue(c.findProcesses)
	c.Network = sync.OnceValue(c.buildNetwork)
	c.WaitGraph = sync.OnceValue(func() *WaitGraph { return waitGraphOf(built) })
	c.Schemas = sync.OnceValue(func() *schema.Set {
		set := schema.NewSet(built, append(c.chartDefinitions(), crds...))
		set.AgeOf = c.ageOf
		return set
	})
	c.Validation = sync.OnceValues(c.validate)
	c.Providers, c.Namespaces = sync.OnceValue(c.findProviders), sync.OnceValue(c.findNamespaces)
	c.Unseen = sync.OnceValue(c.findUnseen)
	c.makers = sync.OnceValue(c.findMakers)
	c.scripts = sync.OnceValue(c.findScripts)
	c.terraformPins = sync.OnceValue(c.findTerraformPins)
	return c
}

// Whole reports whether every object that Flux applies is known, charts aside. If not, what is missing may be
// elsewhere.
func (c *Cluster) Whole() bool {
	return len(c.OfType(ResourceSetType)) == 0 && !c.Unseen().Failed && !c.Unseen().Anything
}
