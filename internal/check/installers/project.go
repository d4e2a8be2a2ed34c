package installers

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/words"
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

// carriers are charts that bring the CRDs of another project's API group, or can be told to.
var carriers = map[string][]string{
	charts.MonitoringGroup:         {"k8s-monitoring", "rancher-monitoring", "opentelemetry-kube-stack", "sumologic"},
	"cert-manager.io":              {"gitlab"},
	"opentelemetry.io":             {"opentelemetry-kube-stack"},
	"nfd.k8s-sigs.io":              {"gpu-operator", "network-operator", "nvidia-device-plugin"},
	"gateway.networking.k8s.io":    {"traefik", "traefik-crds", "linkerd-crds", "consul"},
	"snapshot.storage.k8s.io":      {"openebs", "csi-driver-nfs", "piraeus"},
	"operator.victoriametrics.com": {"victoria-metrics-distributed"},
}

// earlyProjects are those that people install before Flux, other than the well-known charts.
var earlyProjects = strings.Fields(`fluxcd flux2 flux-operator flux-instance cilium calico projectcalico tigera flannel
	kube-router multus kube-vip coredns spegel metrics-server kubelet-csr-approver kubelet-serving-cert-approver
	cloud-controller-manager local-path-provisioner system-upgrade-controller istio argocd`)

var knownProjects = sync.OnceValue(func() []string {
	names := slices.AppendSeq(slices.Clone(earlyProjects), maps.Keys(charts.Known))
	for _, others := range otherNames {
		names = append(names, others...)
	}
	return names
})

func namesKnownProject(text string) bool {
	found := wordSet{}
	found.add(text)
	for word := range found {
		if slices.ContainsFunc(knownProjects(), func(name string) bool { return hasPart(word, name) }) {
			return true
		}
	}
	return false
}

var githubRepository = regexp.MustCompile(`\bgithub(?:usercontent)?\.com[/:][\w.-]+/([\w.-]+)`)

// IsOneProject reports whether the address of some manifests shows that they are a single project's: it names a
// well-known one, a file of a release, or a repository on GitHub that is not named like somebody's cluster.
func IsOneProject(address string) bool {
	if namesKnownProject(address) || strings.Contains(address, "/releases/") {
		return true
	}
	match := githubRepository.FindStringSubmatch(address)
	if match == nil {
		return false
	}
	return !isNamedLikeCluster(strings.TrimSuffix(match[1], "-helm-charts"))
}

func isNamedLikeCluster(name string) bool {
	return mayTouchCluster(name) || MayBeBundle(name) || words.Has(name, "home", "ops", "lab", "config", "fleet")
}

// publicRepository fits an address on a public host, with its owner and the rest.
var publicRepository = regexp.MustCompile(
	`\b(?:github\.com|gitlab\.com|codeberg\.org|ghcr\.io)[/:]([\w.-]+)/(\S+)`)

// IsStrangersProject reports whether a folder at an address is a project of somebody other than the owner of the
// address own, and not named like a part of a cluster. Only on public hosts can owners be told apart.
func IsStrangersProject(address, folder, own string) bool {
	theirs := publicRepository.FindStringSubmatch(strings.ToLower(address))
	ours := publicRepository.FindStringSubmatch(strings.ToLower(own))
	if theirs == nil || ours == nil {
		return false
	}
	// A person or a firm may have several accounts, as acme-apps and acme-platform.
	sharesStem := func(a, b string) bool {
		stem, _, _ := strings.Cut(a, "-")
		return strings.Contains(b, stem)
	}
	areAkin := sharesStem(theirs[1], ours[1]) || sharesStem(ours[1], theirs[1])
	return !areAkin && !isNamedLikeCluster(theirs[2]+" "+folder)
}

// pinnedAddress fits a repository on GitHub at a version, with its owner, its name, and the prefix of the tag.
var pinnedAddress = regexp.MustCompile(
	`\bgithub\.com[/:]([\w.-]+)/([\w-]+)\S*?(?: |[?&]ref=)(?:([a-z-]+)-)?v?\d+\.\d+\.\d+`)

// IsUpstreamRelease reports whether an address is that of a well-known project at one of its versions, and so holds
// nothing of anybody's cluster. What has the same owner as the address own may.
func IsUpstreamRelease(address, own string) bool {
	match := pinnedAddress.FindStringSubmatch(strings.ToLower(address))
	if match == nil || strings.Contains(match[0], "flux") {
		return false
	}
	owner, name, tagged := match[1], match[2], match[3]
	if strings.Contains(strings.ToLower(own), "/"+owner+"/") {
		return false
	}
	if name == "helm-charts" {
		name = tagged
	}
	name = strings.TrimSuffix(name, "-helm-chart")
	return slices.Contains(knownProjects(), name) || slices.Contains(knownProjects(), owner)
}

// MayBeCarriedBy reports whether an address names a project that brings this one's CRDs with its own.
func (p Project) MayBeCarriedBy(address string) bool {
	return Project{group: p.group, names: carriers[p.group]}.NamedIn(address)
}

// MayBeBundle reports whether a chart or a folder is named like a collection of several projects.
func MayBeBundle(name string) bool {
	const collections = "crd crds bootstrap platform addons infra infrastructure umbrella operators prerequisites"
	return words.Has(name, strings.Fields(collections)...) && !namesKnownProject(name)
}

// MayComeWith reports whether a chart that is not well known may bring the project's CRDs. keys are those at the top
// of its values, where a subchart has its own.
func (p Project) MayComeWith(chart string, keys []string) bool {
	if slices.Contains(carriers[p.group], chart) {
		return true
	}
	if _, isKnown := charts.Known[chart]; isKnown {
		return false
	}
	isSubchart := func(key string) bool { return charts.Known[key].Brings(p.group) }
	return MayBeBundle(chart) || slices.ContainsFunc(keys, isSubchart) ||
		p.NamedIn(chart) && !words.Has(chart, "webhook", "exporter", "issuer", "issuers")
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
