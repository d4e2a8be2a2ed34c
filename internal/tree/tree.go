package tree

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree/checkout"
)

// A Vault is the operator's secrets, as far as a render needs them.
type Vault interface {
	// Revision changes when the value does, and is "" if there is none. It needs no key.
	Revision(name string) string
	// Recipients lists whom Seal encrypts to.
	Recipients() []string
	Load() (secrets.Values, error)
	Seal(manifest []byte) ([]byte, error)
}

// Entry is the file with the Kustomization that applies the tree.
const Entry = "flux/sync.yaml"

// A Cluster is all that a tree is made from, but for the values of the secrets.
type Cluster struct {
	Plan     *plan.Plan
	Delivery Delivery
	// Normalize checks the value of a secret that stands for a "domain", a "label" or an "address", and returns its
	// normal spelling. Its error does not hold the value.
	Normalize func(form, value string) (string, error)
}

// A renderer holds one render's work. It keeps the first error.
type renderer struct {
	Cluster
	vault Vault
	// values decrypts the vault once, when first asked.
	values func() (secrets.Values, error)
	lock   imagelock.Lock

	// units holds the plan's units by name.
	units map[string]plan.Unit

	stages    []*stage
	byName    map[string]*stage
	variables map[string]variable
	hidden    *strings.Replacer
	// bundle holds the marks that stand for what pods trust, or is empty. roots holds those of their values that are no
	// secret.
	bundle string
	roots  map[string]string
	// images maps each image, as the plan spells it, to true.
	images map[string]bool
	// logins holds those that each component needs, by their keys in its pull Secret.
	logins map[string]map[string]plan.Registry
	err    error
}

func (r *renderer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Files returns the repository's generated files.
func (c Cluster) Files(vault Vault, lock imagelock.Lock) ([]checkout.File, error) {
	r, err := c.arrange(vault, lock)
	if err != nil {
		return nil, err
	}
	r.values = sync.OnceValues(vault.Load)
	files := r.write()
	return files, r.err
}

// arrange does all but the writing.
func (c Cluster) arrange(vault Vault, lock imagelock.Lock) (*renderer, error) {
	r := &renderer{
		Cluster: c, vault: vault, lock: lock,
		units:     map[string]plan.Unit{},
		byName:    map[string]*stage{},
		variables: map[string]variable{},
		images:    map[string]bool{},
		logins:    map[string]map[string]plan.Registry{},
	}
	for _, unit := range c.Plan.Units {
		if err := checkSupported(unit, c.Delivery); err != nil {
			return r, err
		}
		r.units[unit.Name] = unit
	}
	r.declareVariables()
	r.declareBundle()
	r.addNamespaces()
	r.addPolicies()
	for _, unit := range c.Plan.Units {
		r.addVolumes(unit)
		for i := range unit.Workloads {
			r.addWorkload(unit, &unit.Workloads[i])
		}
		for _, s := range unit.Stages {
			r.addStage(unit, s)
		}
		r.addBundle(unit)
		r.addLogins(unit)
	}
	for _, unit := range c.Plan.Units {
		r.addPatches(unit)
	}
	r.deriveDependsOn()
	return r, r.err
}

// noVault stands in where only the shape of the tree matters.
type noVault struct{ Vault }

func (noVault) Revision(string) string { return "" }

// Images lists the images that the tree names. Those of a chart or of the user's manifests are not among them.
func (c Cluster) Images() ([]string, error) {
	r, err := c.arrange(noVault{}, nil)
	return slices.Sorted(maps.Keys(r.images)), err
}

// Dependencies returns, for each component, the others that must be ready before it is applied.
func (c Cluster) Dependencies() (map[string][]string, error) {
	r, err := c.arrange(noVault{}, nil)
	dependencies := map[string][]string{}
	for _, s := range r.stages {
		for name := range s.dependsOn {
			if s.readyExpr[name] != "" {
				continue // it is met at once on a new cluster
			}
			if other := r.byName[name].component; s.component != nil && other != nil && other != s.component {
				dependencies[s.component.Name] = append(dependencies[s.component.Name], other.Name)
			}
		}
	}
	for name, others := range dependencies {
		slices.Sort(others)
		dependencies[name] = slices.Compact(others)
	}
	return dependencies, err
}

// Validate reports what would keep the plan from being rendered, as far as that shows before anything is written.
func (c Cluster) Validate() error {
	_, err := c.arrange(noVault{}, nil)
	return err
}

// Folders lists the generated folders that the cluster reads.
func Folders() []string { return []string{"flux", "infra", "nodes", "config"} }

// Paths lists what in the repository the cluster reads, which hosts/ is not.
func (c Cluster) Paths() []string {
	paths := Folders()
	for _, unit := range c.Plan.Units {
		if hasManifests(unit) {
			paths = append(paths, unit.Package.Manifests)
		}
	}
	return paths
}
