// Package infisical defines the operators that make the cluster's Secrets from an Infisical project. There is one for
// each tier, with rights in that tier's namespaces alone: the platform's own, each node's apps, and the backups.
package infisical

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/helm"
	store "github.com/croft/croft/internal/secrets/infisical"
	"github.com/croft/croft/internal/spec"
)

const (
	chartVersion = "v0.11.5"
	// identityName is that of a tier's credential, connection and login.
	identityName = "infisical"
)

// A tier is one operator, and the folder that it reads.
type tier struct {
	name, folder string
	node         string
	// identity starts the names of the two secrets that it signs in with.
	identity string
}

var (
	infra  = tier{name: "infisical-infra", folder: "/infra", identity: "INFISICAL"}
	backup = tier{name: "infisical-backup", folder: "/backup", identity: "INFISICAL_BACKUP"}
)

func nodeTier(node string) tier {
	return tier{name: "infisical-node-" + node, folder: "/nodes/" + node, node: node, identity: infra.identity}
}

func tiers(s *spec.Spec) []tier {
	nodes := map[string]bool{}
	for _, app := range s.Apps {
		for member := range app.Members() {
			if member.Image != "" || app.Chart != nil || app.Manifests != "" {
				nodes[app.Node] = true
			}
		}
	}
	all := []tier{infra}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		all = append(all, nodeTier(node))
	}
	if s.Backup != nil {
		all = append(all, backup)
	}
	return all
}

// namespaces lists a tier's, its own first.
func (t tier) namespaces(g *plan.Graph, all []tier) []string {
	var others []string
	for _, c := range g.Components() {
		of := infra
		isOperator := slices.ContainsFunc(all, func(t tier) bool { return t.name == c.Name })
		switch {
		case kube.BorrowedNamespace(c.Namespace), isOperator:
			continue
		case c.App:
			of = nodeTier(c.Node)
		case c.Role == plan.BackupOperator:
			of = backup
		}
		if of == t {
			others = append(others, c.Namespace)
		}
	}
	slices.Sort(others)
	return append([]string{t.name}, slices.Compact(others)...)
}

// Define returns an operator for each tier, or none with the SOPS store.
func Define(s *spec.Spec) []plan.Definition {
	if s.Secrets.Store != spec.Infisical {
		return nil
	}
	var definitions []plan.Definition
	all := tiers(s)
	for _, t := range all {
		d := plan.Definition{
			Component: plan.Component{
				Name: t.name, Title: "Infisical's operator for " + t.folder,
				Node:      t.node,
				Resources: plan.Resources{Memory: "256Mi"},
			},
			CheckCluster: func(report plan.Report) { t.check(s, report) },
			Cluster:      func(g *plan.Graph) (plan.Body, error) { return t.build(s, g, all), nil },
		}
		if t == infra {
			d.Role = plan.SecretsOperator
			// The identity that writes stays with the operator of the platform, and no cluster gets it.
			d.Secrets = []plan.Secret{
				{Name: "INFISICAL_SYNC_CLIENT_ID", Recipe: plan.Supplied},
				{Name: "INFISICAL_SYNC_CLIENT_SECRET", Recipe: plan.Supplied},
			}
		} else {
			d.Needs = []plan.Role{plan.SecretsOperator}
		}
		definitions = append(definitions, d)
	}
	return definitions
}

func (t tier) build(s *spec.Spec, g *plan.Graph, all []tier) plan.Body {
	namespaces := t.namespaces(g, all)
	main := plan.Stage{Objects: t.release(s, g.Component(t.name), namespaces).Objects()}
	identity := store.Ref{Namespace: t.name, Name: identityName}
	config := plan.Stage{Name: "config", Objects: store.SignIn(s.Secrets.Address, identity)}
	if t == infra {
		main.Defines = []string{store.Group}
		config.Objects = append(config.Objects, policies(s.Secrets, g, all)...)
	}
	folders := map[string]string{}
	for _, namespace := range namespaces {
		folders[namespace] = path.Join(t.folder, namespace)
	}
	delivered := &plan.Tier{
		Project: s.Secrets.Project, Environment: s.Secrets.Environment, Folders: folders,
		Auth: identityName, ID: t.identity + "_CLIENT_ID", Secret: t.identity + "_CLIENT_SECRET",
	}
	return plan.Body{
		Stages: []plan.Stage{main, config},
		Tier:   delivered,
		Seeds: []plan.SecretObject{{Namespace: t.name, Name: identityName, Data: []plan.File{
			{Name: store.ClientIDKey, Content: plan.Ref("secret", delivered.ID)},
			{Name: store.ClientSecretKey, Content: plan.Ref("secret", delivered.Secret)},
		}}},
	}
}

type values struct {
	Fullname    string   `json:"fullnameOverride"`
	InstallCRDs bool     `json:"installCRDs"`
	ScopedRBAC  bool     `json:"scopedRBAC"`
	Namespaces  []string `json:"scopedNamespaces"`
	Controller  struct {
		NodeSelector map[string]string `json:"nodeSelector"`
		Manager      struct {
			Resources helm.Resources `json:"resources"`
		} `json:"manager"`
	} `json:"controllerManager"`
}

func (t tier) release(s *spec.Spec, self *plan.Component, namespaces []string) helm.Release {
	v := values{
		// The chart cuts names to 15 characters, and makes cluster-wide objects with them even when scoped.
		Fullname:    fmt.Sprintf("tier-%.5x", sha256.Sum256([]byte(t.name))),
		InstallCRDs: t == infra, ScopedRBAC: true, Namespaces: namespaces,
	}
	v.Controller.NodeSelector, v.Controller.Manager.Resources = kube.NodeSelector(self), helm.Sized(self.Resources)
	return helm.Release{
		Namespace: t.name, Name: t.name, Values: v,
		Repository: "https://dl.cloudsmith.io/public/infisical/helm-charts/helm/charts/", Chart: "secrets-operator",
		// They share the CRDs, so they follow the one that installs those.
		Version: cmp.Or(s.Versions[t.name], s.Versions[infra.name], chartVersion),
	}
}

// maxReleaseName is Helm's limit.
const maxReleaseName = 53

// check finds what would leave the tier's namespaces without their operator.
func (t tier) check(s *spec.Spec, report plan.Report) {
	if enabled := s.Components[t.name].Enabled; enabled != nil && !*enabled {
		report(spec.Path{"components", t.name, "enabled"},
			t.name+" cannot be turned off while secrets.store is infisical")
	}
	if excess := len(t.name) - maxReleaseName; excess > 0 {
		report(spec.Path{"nodes", t.node},
			fmt.Sprintf("with Infisical, the name of a node with apps has at most %d characters", len(t.node)-excess))
	}
}
