package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Network is a cluster's pods, Services and policies, by namespace.
type Network struct {
	Pods     []*PodSet
	podsOf   map[*fluxbuild.Object][]*PodSet
	byRole   map[PodRole][]*PodSet
	Spaces   map[SpaceID]*NetSpace
	Ordered  []*NetSpace
	services map[fluxbuild.ID]*Service
	// foreign holds, by target, an object that may admit traffic to any namespace.
	foreign map[string]*fluxbuild.Object
}

// A SpaceID names a namespace, and the cluster that it is in.
type SpaceID struct{ Target, Name string }

// A NetSpace is a namespace.
type NetSpace struct {
	SpaceID
	labels   LabelSet
	Pods     LabelIndex[*PodSet]
	services LabelIndex[*Service]
	Policies []*NetPolicy
	// releases holds the pods of each release, by its name in Helm.
	releases map[string][]*PodSet
	// foreign is an object that may admit traffic in a way that croft does not read.
	foreign *fluxbuild.Object
}

// A Service is one of Kubernetes', with the pods that it leads to.
type Service struct {
	fluxbuild.ID
	// Ports is empty if they are not known.
	Ports    []ServicePort
	pods     []*PodSet
	headless bool
}

// A ServicePort leads to the port of the pods whose number or name is target.
type ServicePort struct {
	Name, Protocol string
	Number         int
	Target         string
}

func (c *Cluster) buildNetwork() *Network {
	n := &Network{
		podsOf: map[*fluxbuild.Object][]*PodSet{}, byRole: map[PodRole][]*PodSet{}, Spaces: map[SpaceID]*NetSpace{},
		services: map[fluxbuild.ID]*Service{}, foreign: map[string]*fluxbuild.Object{},
	}
	for _, w := range c.Workloads() {
		if c.Find(w.ID) == w.Object {
			n.addPods(podsOfWorkload(w))
		}
	}
	for _, o := range c.Objects {
		if s := podsOfOperator(o); s != nil {
			n.addPods(s)
		}
	}
	n.labelNamespaces(c)
	for _, r := range c.Releases() {
		if c.Find(r.ID) == r.Object {
			n.addRelease(r)
		}
	}
	for _, o := range c.OfType("Service") {
		n.addService(o)
	}
	n.addPolicies(c)
	return n
}

// Space returns a namespace.
func (n *Network) Space(target, name string) *NetSpace {
	id := SpaceID{target, name}
	if n.Spaces[id] == nil {
		n.Spaces[id] = &NetSpace{
			SpaceID:  id,
			labels:   LabelSet{map[string]string{NamespaceNameLabel: name}, true},
			releases: map[string][]*PodSet{},
		}
		n.Ordered = append(n.Ordered, n.Spaces[id])
	}
	return n.Spaces[id]
}

// SpaceOf returns the namespace of some pods.
func (n *Network) SpaceOf(s *PodSet) *NetSpace { return n.Space(s.Target, s.Namespace) }

func (n *Network) addPods(s *PodSet) {
	n.Pods, n.podsOf[s.By], n.byRole[s.Role] = append(n.Pods, s), append(n.podsOf[s.By], s), append(n.byRole[s.Role], s)
	n.SpaceOf(s).Pods.add(s, s.Labels)
	for _, offered := range s.Services {
		n.services[offered.ID] = offered
	}
}

func (n *Network) addRelease(r *charts.Release) {
	space := n.Space(r.InstallTarget, r.InstallNamespace)
	space.releases[r.HelmName] = podsOfRelease(r)
	for _, s := range space.releases[r.HelmName] {
		n.addPods(s)
	}
	// Helm labels a namespace that it makes with its name.
	if _, ok := space.labels.values["name"]; !ok && r.Get("spec", "install", "createNamespace").True() {
		space.labels.open = true
	}
}

// NamespaceNameLabel is the label that the API server gives every namespace.
const NamespaceNameLabel = "kubernetes.io/metadata.name"

func (n *Network) labelNamespaces(p *Cluster) {
	for _, o := range p.OfType("Namespace") {
		space := n.Space(o.Target, o.Name)
		if p.Find(o.ID) != o {
			space.labels.open = true
			continue
		}
		space.labels = labelsFrom(o.Get("metadata", "labels"))
		space.labels.values[NamespaceNameLabel] = o.Name
		// These ask Flux to leave a namespace as something else made it.
		const apply = "kustomize.toolkit.fluxcd.io/ssa"
		space.labels.open = space.labels.open || o.Annotation(apply).Exists() || o.Label(apply).Exists()
	}
}

func (n *Network) addService(o *fluxbuild.Object) {
	space, selector := n.Space(o.Target, o.Namespace), equalTo(o.Get("spec", "selector"))
	s := &Service{ID: o.ID, headless: o.Get("spec", "clusterIP").Text() == "None"}
	n.services[o.ID] = s
	if len(selector) == 0 || o.Get("spec", "type").Text() == "ExternalName" {
		return
	}
	for _, port := range o.Select("spec.ports.*") {
		targetPort := cmp.Or(port.Get("targetPort").Text(), port.Get("port").Text())
		number := NumberOr(port.Get("port"), 0)
		s.Ports = append(s.Ports, ServicePort{port.Get("name").Text(), ProtocolOf(port), number, targetPort})
	}
	sure, unsure := space.Pods.Find(selector)
	s.pods = sure
	if len(sure) == 0 {
		// All that is known of the pods is that they have the selector's labels.
		unseen := &PodSet{
			By:        o,
			Target:    o.Target,
			Namespace: o.Namespace,
			Labels:    LabelSet{labelsFrom(o.Get("spec", "selector")).values, true},
			Opaque:    true,
		}
		mayBeOnHost := slices.ContainsFunc(unsure, func(s *PodSet) bool { return s.HostNetwork != Never })
		if mayBeOnHost || o.Namespace == "kube-system" {
			unseen.HostNetwork = Perhaps
		}
		space.Pods.add(unseen, unseen.Labels)
		s.pods = []*PodSet{unseen}
	}
	for _, pods := range s.pods {
		pods.Services = append(pods.Services, s)
	}
	space.services.add(s, labelsFrom(o.Get("metadata", "labels")))
}

// service finds a Service, or returns nil. One that is not in git is put down to the release whose name it starts with.
func (n *Network) service(target, namespace, name string) *Service {
	id := fluxbuild.ID{Target: target, Type: "Service", Namespace: namespace, Name: name}
	space := n.Spaces[SpaceID{target, namespace}]
	if s := n.services[id]; s != nil || space == nil || !fluxbuild.Known(namespace+name) {
		return s
	}
	for prefix := name; prefix != ""; prefix = prefix[:max(strings.LastIndex(prefix, "-"), 0)] {
		if pods := space.releases[prefix]; pods != nil {
			return &Service{ID: id, pods: pods}
		}
	}
	return nil
}

// A PodEnd is a port of some pods.
type PodEnd struct {
	Pods *PodSet
	Port PodPort
}

// ends returns where a port of a Service leads, given its number or its name. The empty string stands for any port.
func (s *Service) ends(port string) []PodEnd {
	var ends []PodEnd
	for _, pods := range s.pods {
		matched := false
		for _, own := range s.Ports {
			if port == "" || port == own.Name || port == strconv.Itoa(own.Number) {
				ends, matched = append(ends, PodEnd{pods, pods.Port(own.Target, own.Protocol)}), true
			}
		}
		// The name of a headless Service resolves to the pods themselves.
		if _, err := strconv.Atoi(port); s.headless && err == nil {
			ends = append(ends, PodEnd{pods, pods.Port(port, "")})
		} else if !matched && len(s.Ports) == 0 {
			ends = append(ends, PodEnd{Pods: pods})
		}
	}
	return ends
}
