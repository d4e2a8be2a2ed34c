package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A network is a cluster's pods, Services and policies, by namespace.
type network struct {
	pods     []*podSet
	podsOf   map[*fluxbuild.Object][]*podSet
	byRole   map[podRole][]*podSet
	spaces   map[spaceID]*netSpace
	ordered  []*netSpace
	services map[fluxbuild.ID]*service
	// foreign holds, by target, an object that may admit traffic to any namespace.
	foreign map[string]*fluxbuild.Object
}

type spaceID struct{ target, name string }

// A netSpace is a namespace.
type netSpace struct {
	spaceID
	labels   labelSet
	pods     labelIndex[*podSet]
	services labelIndex[*service]
	policies []*netPolicy
	// releases holds the pods of each release, by its name in Helm.
	releases map[string][]*podSet
	// foreign is an object that may admit traffic in a way that croft does not read.
	foreign *fluxbuild.Object
}

type service struct {
	fluxbuild.ID
	// ports is empty if they are not known.
	ports    []servicePort
	pods     []*podSet
	headless bool
}

// A servicePort leads to the port of the pods whose number or name is target.
type servicePort struct {
	name, protocol string
	number         int
	target         string
}

func (p *Pass) buildNetwork() *network {
	n := &network{
		podsOf: map[*fluxbuild.Object][]*podSet{}, byRole: map[podRole][]*podSet{}, spaces: map[spaceID]*netSpace{},
		services: map[fluxbuild.ID]*service{}, foreign: map[string]*fluxbuild.Object{},
	}
	for _, w := range p.workloads() {
		if p.Find(w.ID) == w.Object {
			n.addPods(podsOfWorkload(w))
		}
	}
	for _, o := range p.Objects {
		if s := podsOfOperator(o); s != nil {
			n.addPods(s)
		}
	}
	n.labelNamespaces(p)
	for _, r := range p.releases() {
		if p.Find(r.ID) == r.Object {
			n.addRelease(r)
		}
	}
	for _, o := range p.OfType("Service") {
		n.addService(o)
	}
	n.addPolicies(p)
	return n
}

func (n *network) space(target, name string) *netSpace {
	id := spaceID{target, name}
	if n.spaces[id] == nil {
		n.spaces[id] = &netSpace{
			spaceID:  id,
			labels:   labelSet{map[string]string{namespaceNameLabel: name}, true},
			releases: map[string][]*podSet{},
		}
		n.ordered = append(n.ordered, n.spaces[id])
	}
	return n.spaces[id]
}

func (n *network) spaceOf(s *podSet) *netSpace { return n.space(s.target, s.namespace) }

func (n *network) addPods(s *podSet) {
	n.pods, n.podsOf[s.by], n.byRole[s.role] = append(n.pods, s), append(n.podsOf[s.by], s), append(n.byRole[s.role], s)
	n.spaceOf(s).pods.add(s, s.labels)
	for _, offered := range s.services {
		n.services[offered.ID] = offered
	}
}

func (n *network) addRelease(r *release) {
	space := n.space(r.target, r.namespace)
	space.releases[r.name] = podsOfRelease(r)
	for _, s := range space.releases[r.name] {
		n.addPods(s)
	}
	// Helm labels a namespace that it makes with its name.
	if _, ok := space.labels.values["name"]; !ok && r.Get("spec", "install", "createNamespace").True() {
		space.labels.open = true
	}
}

const namespaceNameLabel = "kubernetes.io/metadata.name"

func (n *network) labelNamespaces(p *Pass) {
	for _, o := range p.OfType("Namespace") {
		space := n.space(o.Target, o.Name)
		if p.Find(o.ID) != o {
			space.labels.open = true
			continue
		}
		space.labels = labelsFrom(o.Get("metadata", "labels"))
		space.labels.values[namespaceNameLabel] = o.Name
		// These ask Flux to leave a namespace as something else made it.
		const apply = "kustomize.toolkit.fluxcd.io/ssa"
		space.labels.open = space.labels.open || o.Annotation(apply).Exists() || o.Label(apply).Exists()
	}
}

func (n *network) addService(o *fluxbuild.Object) {
	space, selector := n.space(o.Target, o.Namespace), equalTo(o.Get("spec", "selector"))
	s := &service{ID: o.ID, headless: o.Get("spec", "clusterIP").Text() == "None"}
	n.services[o.ID] = s
	if len(selector) == 0 || o.Get("spec", "type").Text() == "ExternalName" {
		return
	}
	for _, port := range o.Select("spec.ports.*") {
		targetPort := cmp.Or(port.Get("targetPort").Text(), port.Get("port").Text())
		number := numberOr(port.Get("port"), 0)
		s.ports = append(s.ports, servicePort{port.Get("name").Text(), protocolOf(port), number, targetPort})
	}
	sure, unsure := space.pods.find(selector)
	s.pods = sure
	if len(sure) == 0 {
		// All that is known of the pods is that they have the selector's labels.
		unseen := &podSet{
			by:        o,
			target:    o.Target,
			namespace: o.Namespace,
			labels:    labelSet{labelsFrom(o.Get("spec", "selector")).values, true},
			opaque:    true,
		}
		mayBeOnHost := slices.ContainsFunc(unsure, func(s *podSet) bool { return s.hostNetwork != never })
		if mayBeOnHost || o.Namespace == "kube-system" {
			unseen.hostNetwork = perhaps
		}
		space.pods.add(unseen, unseen.labels)
		s.pods = []*podSet{unseen}
	}
	for _, pods := range s.pods {
		pods.services = append(pods.services, s)
	}
	space.services.add(s, labelsFrom(o.Get("metadata", "labels")))
}

// service finds a Service, or returns nil. One that is not in git is put down to the release whose name it starts with.
func (n *network) service(target, namespace, name string) *service {
	id := fluxbuild.ID{Target: target, Type: "Service", Namespace: namespace, Name: name}
	space := n.spaces[spaceID{target, namespace}]
	if s := n.services[id]; s != nil || space == nil || !fluxbuild.Known(namespace+name) {
		return s
	}
	for prefix := name; prefix != ""; prefix = prefix[:max(strings.LastIndex(prefix, "-"), 0)] {
		if pods := space.releases[prefix]; pods != nil {
			return &service{ID: id, pods: pods}
		}
	}
	return nil
}

// A podEnd is a port of some pods.
type podEnd struct {
	pods *podSet
	port podPort
}

// ends returns where a port of a Service leads, given its number or its name. The empty string stands for any port.
func (s *service) ends(port string) []podEnd {
	var ends []podEnd
	for _, pods := range s.pods {
		matched := false
		for _, own := range s.ports {
			if port == "" || port == own.name || port == strconv.Itoa(own.number) {
				ends, matched = append(ends, podEnd{pods, pods.port(own.target, own.protocol)}), true
			}
		}
		// The name of a headless Service resolves to the pods themselves.
		if _, err := strconv.Atoi(port); s.headless && err == nil {
			ends = append(ends, podEnd{pods, pods.port(port, "")})
		} else if !matched && len(s.ports) == 0 {
			ends = append(ends, podEnd{pods: pods})
		}
	}
	return ends
}
