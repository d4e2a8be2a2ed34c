package model

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/imagename"
)

// A PodSet is pods that are alike: a workload's, or those that a chart or an operator makes.
type PodSet struct {
	// By is the object in git that they come from.
	By                *fluxbuild.Object
	Target, Namespace string
	Labels            LabelSet
	HostNetwork       Verdict
	Ports             []PodPort
	// Literal is set if their spec is in git, so that ports is complete and has the right names.
	Literal bool
	// Opaque is set if they come from a chart or an operator that croft does not know, which may bring policies too.
	Opaque bool

	// Role is what they do for other objects, and classes names the ingress classes that they are told to serve.
	Role    PodRole
	classes []string

	// Kind is that of their workload, and replicas is -1 if it is not known.
	Kind     string
	Replicas int
	Nodes    NodeChoice
	Strategy UpdateStrategy
	Volumes  []ClaimedVolume

	Services []*Service
	Policies []AppliedPolicy
}

// A PodRole says what some pods do for the others.
type PodRole int

// The roles.
const (
	TraefikRole PodRole = iota + 1
	NginxRole
	envoyRole
	scraperRole
)

// A PodPort is a port of a pod. A number that is not known is 0.
type PodPort struct {
	name, Protocol string
	Number         int
	// HostPort is the port that it takes on the node, even if only because the pod is on the host network.
	HostPort int
	HostIP   string
	At       fluxbuild.Value
}

// An UpdateStrategy is how a Deployment replaces its pods.
type UpdateStrategy struct {
	kind, surge, unavailable string
	// Remedy says how to turn it to Recreate.
	Remedy string
}

// A ClaimedVolume is a PersistentVolumeClaim that pods mount. One that a chart makes has modes instead of a name.
type ClaimedVolume struct {
	At          fluxbuild.Value
	Name, Class string
	Modes       []string
}

// ProtocolOf returns a port's protocol, in capitals.
func ProtocolOf(port fluxbuild.Value) string {
	return strings.ToUpper(cmp.Or(port.Get("protocol").Text(), "TCP"))
}

// NumberOr reads a whole number that has a default. It returns 0 for anything else.
func NumberOr(v fluxbuild.Value, byDefault int) int {
	if !v.Exists() {
		return byDefault
	}
	n, _ := v.Int()
	return n
}

func replicasFrom(v fluxbuild.Value) int {
	if _, ok := v.Int(); !ok && v.Exists() {
		return -1
	}
	return NumberOr(v, 1)
}

func strategyFrom(v fluxbuild.Value, remedy string) UpdateStrategy {
	limits := v.Get("rollingUpdate")
	return UpdateStrategy{
		kind:        cmp.Or(v.Get("type").Text(), v.Text(), "RollingUpdate"),
		surge:       limits.Get("maxSurge").Text(),
		unavailable: limits.Get("maxUnavailable").Text(),
		Remedy:      remedy,
	}
}

func podsOfWorkload(w Workload) *PodSet {
	pod := w.pod()
	s := &PodSet{
		By:          w.Object,
		Target:      w.Target,
		Namespace:   w.Namespace,
		Labels:      labelsFrom(w.template.Get("metadata", "labels")),
		Literal:     true,
		HostNetwork: switchedOn(pod.Get("hostNetwork"), false),
		Kind:        w.Kind,
		Replicas:    replicasFrom(w.Get("spec", "replicas")),
		Nodes:       nodeChoiceFrom(func(field string) fluxbuild.Value { return pod.Get(field) }),
		Strategy:    strategyFrom(w.Get("spec", "strategy"), "Set spec.strategy.type to Recreate."),
	}
	if w.Release != nil {
		s.Strategy.Remedy = "Have the chart set the Deployment's strategy to Recreate."
	}
	for _, container := range w.containers() {
		if container.Get("restartPolicy").Text() == "Always" || !strings.Contains(container.Path(), "initContainers") {
			s.addContainerPorts(container.Get("ports"))
			s.readRole(container)
		}
	}
	for _, name := range pod.Select("volumes.*.persistentVolumeClaim.claimName") {
		s.Volumes = append(s.Volumes, ClaimedVolume{At: name, Name: name.Text()})
	}
	return s
}

func (s *PodSet) addContainerPorts(list fluxbuild.Value) {
	for _, port := range list.Items() {
		at := port.Get("hostPort")
		if !at.Exists() {
			at = port.Get("containerPort")
		}
		s.addPort(PodPort{
			name: port.Get("name").Text(), Protocol: ProtocolOf(port), Number: NumberOr(port.Get("containerPort"), 0),
			HostPort: NumberOr(port.Get("hostPort"), 0), HostIP: port.Get("hostIP").Text(), At: at,
		})
	}
}

func (s *PodSet) addPort(port PodPort) {
	if s.HostNetwork == Surely {
		port.HostPort = port.Number
	}
	s.Ports = append(s.Ports, port)
}

func (s *PodSet) readRole(container fluxbuild.Value) {
	switch name := imagename.Split(container.Get("image").Text()).Base(); {
	case name == "traefik":
		s.Role = TraefikRole
	case strings.Contains(container.Get("image").Text(), "ingress-nginx/controller"):
		s.Role = NginxRole
	case slices.Contains([]string{"alloy", "grafana-agent"}, name):
		s.Role = scraperRole
	default:
		return
	}
	s.readClasses(container.Get("args"))
}

func (s *PodSet) readClasses(args fluxbuild.Value) {
	for _, arg := range ScalarsOf(args) {
		flag, class, _ := strings.Cut(arg, "=")
		flag = strings.ToLower(flag)
		if flag == "--ingress-class" || strings.HasSuffix(flag, ".ingressclass") {
			s.classes = append(s.classes, class)
		}
	}
}

// podsOfOperator returns the pods that a well-known operator makes for an object, or nil.
func podsOfOperator(o *fluxbuild.Object) *PodSet {
	s := &PodSet{By: o, Target: o.Target, Namespace: o.Namespace, Labels: LabelSet{map[string]string{}, true}}
	switch o.Type {
	case "Cluster.postgresql.cnpg.io":
		s.Labels.values["cnpg.io/cluster"] = o.Name
		s.Ports = []PodPort{
			{name: "postgresql", Protocol: "TCP", Number: 5432},
			{name: "metrics", Protocol: "TCP", Number: 9187},
			{name: "status", Protocol: "TCP", Number: 8000},
		}
		for _, suffix := range []string{"-rw", "-ro", "-r"} {
			s.offer(o.Name+suffix, ServicePort{"postgres", "TCP", 5432, "5432"})
		}
	case "Prometheus." + charts.MonitoringGroup, "PrometheusAgent." + charts.MonitoringGroup,
		"VMAgent.operator.victoriametrics.com", "OpenTelemetryCollector.opentelemetry.io":
		s.Role, s.Opaque, s.HostNetwork = scraperRole, true, switchedOn(o.Get("spec", "hostNetwork"), false)
	default:
		return nil
	}
	return s
}

// offer adds a Service that is made along with the pods.
func (s *PodSet) offer(name string, ports ...ServicePort) {
	s.Services = append(s.Services, &Service{
		ID:    fluxbuild.ID{Target: s.Target, Type: "Service", Namespace: s.Namespace, Name: name},
		Ports: ports,
		pods:  []*PodSet{s},
	})
}

// Port resolves a number or a name, as a Service's targetPort has it.
func (s *PodSet) Port(target, protocol string) PodPort {
	if number, err := strconv.Atoi(target); err == nil {
		return PodPort{Number: number, Protocol: protocol}
	}
	for _, port := range s.Ports {
		if port.name == target && target != "" {
			return port
		}
	}
	return PodPort{Protocol: protocol}
}

// OverlapsOnUpdate reports whether an update waits for a new pod to be ready before it stops any old one.
func (s *PodSet) OverlapsOnUpdate() bool {
	if s.Kind != "Deployment" || s.Strategy.kind != "RollingUpdate" || s.Replicas < 1 {
		return false
	}
	surge, surgeKnown := shareOf(s.Strategy.surge, s.Replicas, 99)
	unavailable, unavailableKnown := shareOf(s.Strategy.unavailable, s.Replicas, 0)
	return surgeKnown && unavailableKnown && surge > 0 && unavailable == 0
}

// shareOf resolves maxSurge, which rounds up, or maxUnavailable, which rounds down.
func shareOf(amount string, replicas, rounding int) (int, bool) {
	digits, percent := strings.CutSuffix(cmp.Or(amount, "25%"), "%")
	n, err := strconv.Atoi(digits)
	if percent {
		n = (n*replicas + rounding) / 100
	}
	return n, err == nil
}

func (v ClaimedVolume) String() string {
	if v.Name == "" {
		return "its " + v.Modes[0] + " volume"
	}
	return fmt.Sprintf("the %s claim %s", v.Modes[0], v.Name)
}
