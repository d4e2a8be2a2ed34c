package installers

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/charts"
)

// A Project is whatever brings the CRDs of an API group, by the names that it goes by.
type Project struct {
	kind, group string
	// names count inside a longer word too, as in metallb-native.yaml. releases count only as they are.
	names, releases []string
}

// otherNames are those of projects that neither their API group nor a well-known chart gives away.
var otherNames = map[string][]string{
	charts.MonitoringGroup:      {"prometheus-operator", "kube-prometheus", "prometheus-crd", "prometheus-crds"},
	"gateway.networking.k8s.io": {"gateway-api", "envoy-gateway", "gateway-helm", "gateway-crds-helm"},
	"gateway.envoyproxy.io":     {"envoy-gateway", "gateway-crds-helm"},
	"snapshot.storage.k8s.io":   {"external-snapshotter", "snapshot-controller"},
	"externaldns.k8s.io":        {"external-dns"},
	"autoscaling.k8s.io":        {"vertical-pod-autoscaler", "vpa"},
}

// sharedDomains have the API groups of many projects.
var sharedDomains = strings.Fields("k8s x-k8s k8s-sigs kubernetes coreos bitnami github example")

// ProjectOf returns the project of a kind, which is * for any in the group. releases are those that install it.
func ProjectOf(kind, group string, releases []*charts.Release) Project {
	p := Project{kind: strings.ToLower(kind), group: group, names: slices.Clone(otherNames[group])}
	for name, chart := range charts.Known {
		if chart.Brings(group) {
			p.names = append(p.names, name)
		}
	}
	for _, r := range releases {
		p.releases = append(p.releases, r.Name, r.HelmName, r.Chart)
		// A helmfile may find a release by its application's name, as grafana for grafana-operator.
		if strings.HasPrefix(r.Name, r.Owner.Name+"-") {
			p.releases = append(p.releases, r.Owner.Name)
		}
	}
	if labels := strings.Split(group, "."); len(labels) > 1 {
		// The group trust.cert-manager.io does not come with cert-manager.
		owner := labels[len(labels)-2]
		if _, isChart := charts.Known[owner]; !isChart && !slices.Contains(sharedDomains, owner) {
			p.names = append(p.names, owner)
		}
	}
	return p
}

// NamedIn reports whether a text, such as an address, names the project.
func (p Project) NamedIn(text string) bool {
	found := wordSet{}
	found.add(text)
	return p.isAmong(found)
}

func (p Project) isAmong(found wordSet) bool {
	if slices.ContainsFunc(p.releases, func(name string) bool { return found[name] }) {
		return true
	}
	names := slices.Clone(p.names)
	for _, name := range p.names {
		names = append(names, strings.ReplaceAll(name, "-", ""))
	}
	for word := range found {
		if p.isGroup(word) || slices.ContainsFunc(names, func(name string) bool { return hasPart(word, name) }) {
			return true
		}
	}
	return false
}

// isGroup reports whether a word is the API group, the CRD, or a file that is named after either. Any other word that
// ends in the group may be a host.
func (p Project) isGroup(word string) bool {
	before, after, found := strings.Cut(word, p.group)
	// A plural may change the last letter, as in policies.
	stem := p.kind[:max(0, len(p.kind)-1)]
	return found && (before == "" || strings.HasPrefix(before, stem) && strings.HasSuffix(before, "s.")) &&
		(after == "" || isSeparator(after[0]))
}

// hasPart reports whether a word has a name between its hyphens and dots.
func hasPart(word, name string) bool {
	before, after, found := strings.Cut(word, name)
	return found && (before == "" || isSeparator(before[len(before)-1])) && (after == "" || isSeparator(after[0]))
}

func isSeparator(c byte) bool { return c == '-' || c == '.' }
