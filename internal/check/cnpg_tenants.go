package check

import (
	"fmt"
	"slices"
	"sync"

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
	pods    map[spaceID][]*podSet
	readers map[fluxbuild.ID][]string
}

func (p *Pass) indexTenants() tenantIndex {
	index := tenantIndex{map[spaceID][]*podSet{}, map[fluxbuild.ID][]string{}}
	for _, pods := range p.network().pods {
		id := spaceID{pods.target, pods.namespace}
		index.pods[id] = append(index.pods[id], pods)
	}
	// Pods beside a Cluster are taken to use that one.
	for _, o := range p.OfType(cnpgClusterType) {
		delete(index.pods, spaceID{o.Target, o.Namespace})
	}
	for _, c := range p.processes() {
		read := func(ref storeRef) {
			if ref.kind == "Secret" && ref.name != "" {
				id := fluxbuild.ID{Target: c.target, Type: ref.kind, Name: ref.name}
				index.readers[id] = append(index.readers[id], c.namespace)
			}
		}
		for _, entry := range c.env {
			read(entry.from)
		}
		for _, source := range c.envFrom {
			read(source.storeRef)
		}
	}
	return index
}

// addressedClusters returns the tenancies that an address in git shows, which netpol-blocks-traffic checks.
func (p *Pass) addressedClusters() map[tenancy]bool {
	addressed := map[tenancy]bool{}
	for _, call := range p.addressCalls() {
		for _, end := range call.ends {
			if len(call.from) > 0 && end.pods.by != nil {
				addressed[tenancy{end.pods.by.ID, call.from[0].namespace}] = true
			}
		}
	}
	return addressed
}

func (d databaseCheck) checkTenants() {
	databases := d.OfType(cnpgDatabaseType)
	if len(databases) == 0 || len(d.OfType(networkPolicyType)) == 0 || d.unseen().failed {
		return
	}
	index, addressed, seen := d.indexTenants(), sync.OnceValue(d.addressedClusters), map[tenancy]bool{}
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
			if !d.shutOut(index.pods[spaceID{o.Target, namespace}], cluster) || addressed()[t] {
				continue
			}
			severity, doubt := Warning, ""
			if !d.whole() {
				severity, doubt = Note, ", unless one comes from what could not be checked"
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
func (p *Pass) shutOut(pods []*podSet, cluster fluxbuild.ID) bool {
	if len(pods) == 0 || slices.ContainsFunc(pods, func(s *podSet) bool { return s.hostNetwork == surely }) {
		return false
	}
	labels := map[string]string{"cnpg.io/cluster": cluster.Name}
	admits := p.network().admitsNamespace(cluster.Target, cluster.Namespace, labels, postgresPort, pods[0].namespace)
	return admits == never
}
