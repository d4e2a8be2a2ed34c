package tree

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/spec"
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

// A Cluster is a croft.yaml and its plan for a cluster.
type Cluster struct {
	Spec *spec.Spec
	Plan *plan.Plan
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
	// images maps each image, as the plan spells it, to true.
	images map[string]bool
	// secrets returns the plan's by name.
	secrets func() map[string]plan.Secret
	tierOf  map[string]plan.Unit
	filings map[string]infisical.Filing
	err     error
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
	}
	r.secrets, r.tierOf, r.filings = sync.OnceValue(c.secretsByName), c.tiers(), map[string]infisical.Filing{}
	for _, unit := range c.Plan.Units {
		if err := checkSupported(unit); err != nil {
			return r, err
		}
		r.units[unit.Name] = unit
	}
	r.declareVariables()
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
	}
	for _, unit := range c.Plan.Units {
		r.addPatches(unit)
	}
	r.order()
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

// Order returns, for each component, the others that must be ready before it is applied.
func (c Cluster) Order() (map[string][]string, error) {
	r, err := c.arrange(noVault{}, nil)
	order := map[string][]string{}
	for _, s := range r.stages {
		for name := range s.dependsOn {
			if other := r.byName[name].component; s.component != nil && other != nil && other != s.component {
				order[s.component.Name] = append(order[s.component.Name], other.Name)
			}
		}
	}
	for name, others := range order {
		slices.Sort(others)
		order[name] = slices.Compact(others)
	}
	return order, err
}

// Secrets lists the plan's secrets, those that stand for the domain or an address, the one that reads the repository,
// and the one that joins a node.
func (c Cluster) Secrets() []plan.Secret {
	all := append(c.Plan.Secrets(), kube.AgentToken)
	texts := c.identifying()
	if git := c.Spec.Git; git != nil {
		texts = append(texts, git.Token)
		if strings.HasPrefix(git.URL, "ssh://") {
			all = append(all, plan.DeployKey)
		}
	}
	for _, text := range texts {
		if name := secretName(text); name != "" {
			all = append(all, plan.Secret{Name: name, Recipe: plan.Supplied})
		}
	}
	slices.SortFunc(all, func(a, b plan.Secret) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(all)
}

// identifying lists the domain and the addresses.
func (c Cluster) identifying() []plan.Text {
	texts := []plan.Text{c.Spec.Domain, c.Spec.Internal}
	for _, node := range c.Spec.Nodes {
		texts = append(texts, node.Mesh, node.Public, node.Bind)
	}
	return texts
}

// Fill makes the generated secrets that values lacks. It reports whether that included a new CA.
func (c Cluster) Fill(values secrets.Values) (newCA bool, err error) {
	all := c.Secrets()
	if err := values.Fill(all); err != nil || !slices.Contains(all, plan.AuthorityKey) {
		return false, err
	}
	domain, err := variable{source: c.Spec.Domain, form: "domain"}.value(values)
	if err != nil {
		return false, err
	}
	return values.FillAuthority(domain)
}

// Disclosed returns c with the secrets that stand for the domain and the addresses filled in, as far as values has
// them. It is for showing and checking: to render it would put them in the hashes.
func (c Cluster) Disclosed(values secrets.Values) Cluster {
	disclose := func(text *plan.Text, form string) {
		if value, err := (variable{source: *text, form: form}).value(values); err == nil {
			*text = plan.Text(value)
		}
	}
	s := *c.Spec
	disclose(&s.Domain, "domain")
	disclose(&s.Internal, "label")
	s.Nodes = maps.Clone(s.Nodes)
	for name, node := range s.Nodes {
		disclose(&node.Mesh, "address")
		disclose(&node.Public, "address")
		s.Nodes[name] = node
	}
	return Cluster{&s, c.Plan}
}

// A Record is a DNS record that the operator has to create.
type Record struct {
	Name, Address string
}

// Records lists the DNS records that the platform's hosts need, as croft.yaml spells their parts.
func (c Cluster) Records() []Record {
	node := c.Spec.Nodes[c.Spec.IngressNode()]
	records := []Record{{fmt.Sprintf("*.%s.%s", c.Spec.Internal, c.Spec.Domain), string(node.Mesh)}}
	edge := node.Public
	if edge == "" {
		edge = node.Mesh
	}
	for _, unit := range c.Plan.Units {
		if unit.Route != nil && unit.Route.Exposure == plan.Edge {
			records = append(records, Record{unit.Route.Host + "." + string(c.Spec.Domain), string(edge)})
		}
	}
	return records
}
