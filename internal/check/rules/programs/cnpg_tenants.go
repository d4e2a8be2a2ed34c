package programs

import (
	"fmt"
	"slices"
	"sync"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

const postgresPort = 5432

// A tenancy is a namespace's use of a Cluster.
type tenancy struct {
	cluster   fluxbuild.ID
	namespace string
}

// tenantIndex finds the namespaces that use a Database. Its address is often in a Secret, so they are told by name.
type tenantIndex struct {
	// pods holds the pods of each namespace, and readers the namespaces whose pods read a Secret of some name.
	pods    map[model.SpaceID][]*model.PodSet
	readers map[fluxbuild.ID][]string
}

func indexTenants(p *check.Pass) tenantIndex {
	index := tenantIndex{map[model.SpaceID][]*model.PodSet{}, map[fluxbuild.ID][]string{}}
	for _, pods := range p.Network().Pods {
		id := model.SpaceID{Target: pods.Target, Name: pods.Namespace}
		index.pods[id] = append(index.pods[id], pods)
	}
	// Pods beside a Cluster are taken to use that one.
	for _, o := range p.OfType(cnpgClusterType) {
		delete(index.pods, model.SpaceID{Target: o.Target, Name: o.Namespace})
	}
	for _, c := range p.Processes() {
		read := func(ref model.StoreRef) {
			if ref.Kind == "Secret" && ref.Name != "" {
				id := fluxbuild.ID{Target: c.Target, Type: ref.Kind, Name: ref.Name}
				index.readers[id] = append(index.readers[id], c.Namespace)
			}
		}
		for _, entry := range c.Env {
			read(entry.From)
		}
		for _, source := range c.EnvFrom {
			read(source.StoreRef)
		}
	}
	return index
}

// addressedClusters returns the tenancies that an address in git shows, which netpol-blocks-traffic checks.
func addressedClusters(p *check.Pass) map[tenancy]bool {
	addressed := map[tenancy]bool{}
	for _, call := range p.AddressCalls() {
		for _, end := range call.Ends {
			if len(call.From) > 0 && end.Pods.By != nil {
				addressed[tenancy{end.Pods.By.ID, call.From[0].Namespace}] = true
			}
		}
	}
	return addressed
}

func (d databaseCheck) checkTenants() {
	databases := d.OfType(cnpgDatabaseType)
	if len(databases) == 0 || len(d.OfType(model.NetworkPolicyType)) == 0 || d.Unseen().Failed {
		return
	}
	index, seen := indexTenants(d.Pass), map[tenancy]bool{}
	addressed := sync.OnceValue(func() map[tenancy]bool { return addressedClusters(d.Pass) })
	for _, o := range databases {
		cluster, owner := clusterOfTenant(o), o.Get("spec", "owner").Text()
		if d.Find(cluster) == nil || o.Get("spec", "ensure").Text() == "absent" {
			continue
		}
		password := fluxbuild.ID{Target: o.Target, Type: "Secret", Name: d.roles[cluster][owner].secret.Text()}
		readers := index.readers[password]
		for _, namespace := range slices.Concat([]string{o.Name, o.Get("spec", "name").Text(), owner}, readers) {
			t := tenancy{cluster, namespace}
			if seen[t] {
				continue
			}
			seen[t] = true
			pods := index.pods[model.SpaceID{Target: o.Target, Name: namespace}]
			if !shutOut(d.Pass, pods, cluster) || addressed()[t] {
				continue
			}
			severity, doubt := check.Warning, ""
			if !d.Whole() {
				severity = check.Note
				doubt = ", unless one comes from " + d.UncheckedPart() + ", which could not be checked"
			}
			fix := fmt.Sprintf("Add a NetworkPolicy to %s that admits the namespace %s on port %d.",
				cluster.Namespace, namespace, postgresPort)
			d.Report(severity, o.Get("spec", "cluster", "name"), fix,
				"%s seems to be for the namespace %s, and no policy admits that to %s%s",
				o.ID, namespace, cluster, doubt)
		}
	}
}

// shutOut reports whether a namespace has pods, and policies keep all of them from a Cluster and its poolers.
func shutOut(p *check.Pass, pods []*model.PodSet, cluster fluxbuild.ID) bool {
	isOnHost := func(s *model.PodSet) bool { return s.HostNetwork == model.Surely }
	if len(pods) == 0 || slices.ContainsFunc(pods, isOnHost) {
		return false
	}
	labels := map[string]string{"cnpg.io/cluster": cluster.Name}
	admits := p.Network().AdmitsNamespace(cluster.Target, cluster.Namespace, labels, postgresPort, pods[0].Namespace)
	return admits == model.Never
}
