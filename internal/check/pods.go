package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/imagename"
)

// A podSet is pods that are alike: a workload's, or those that a chart or an operator makes.
type podSet struct {
	// by is the object in git that they come from.
	by                *fluxbuild.Object
	target, namespace string
	labels            labelSet
	hostNetwork       verdict
	ports             []podPort
	// literal is set if their spec is in git, so that ports is complete and has the right names.
	literal bool
	// opaque is set if they come from a chart or an operator that croft does not know, which may bring policies too.
	opaque bool

	// role is what they do for other objects, and classes names the ingress classes that they are told to serve.
	role    podRole
	classes []string

	// kind is that of their workload, and replicas is -1 if it is not known.
	kind     string
	replicas int
	nodes    nodeChoice
	strategy updateStrategy
	volumes  []claimedVolume

	services []*service
	policies []appliedPolicy
}

type podRole int

const (
	traefikRole podRole = iota + 1
	nginxRole
	envoyRole
	scraperRole
)

// A podPort is a port of a pod. A number that is not known is 0.
type podPort struct {
	name, protocol string
	number         int
	// hostPort is the port that it takes on the node, even if only because the pod is on the host network.
	hostPort int
	hostIP   string
	at       fluxbuild.Value
}

// An updateStrategy is how a Deployment replaces its pods.
type updateStrategy struct {
	kind, surge, unavailable string
	// remedy says how to turn it to Recreate.
	remedy string
}

// A claimedVolume is a PersistentVolumeClaim that pods mount. One that a chart makes has modes instead of a name.
type claimedVolume struct {
	at          fluxbuild.Value
	name, class string
	modes       []string
}

func protocolOf(port fluxbuild.Value) string {
	return strings.ToUpper(cmp.Or(port.Get("protocol").Text(), "TCP"))
}

// numberOr reads a whole number that has a default. It returns 0 for anything else.
func numberOr(v fluxbuild.Value, byDefault int) int {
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
	return numberOr(v, 1)
}

func strategyFrom(v fluxbuild.Value, remedy string) updateStrategy {
	limits := v.Get("rollingUpdate")
	return updateStrategy{
		kind:        cmp.Or(v.Get("type").Text(), v.Text(), "RollingUpdate"),
		surge:       limits.Get("maxSurge").Text(),
		unavailable: limits.Get("maxUnavailable").Text(),
		remedy:      remedy,
	}
}

func podsOfWorkload(w workload) *podSet {
	pod := w.pod()
	s := &podSet{
		by:          w.Object,
		target:      w.Target,
		namespace:   w.Namespace,
		labels:      labelsFrom(w.template.Get("metadata", "labels")),
		literal:     true,
		hostNetwork: switchedOn(pod.Get("hostNetwork"), false),
		kind:        w.Kind,
		replicas:    replicasFrom(w.Get("spec", "replicas")),
		nodes:       nodeChoiceFrom(func(field string) fluxbuild.Value { return pod.Get(field) }),
		strategy:    strategyFrom(w.Get("spec", "strategy"), "Set spec.strategy.type to Recreate."),
	}
	for _, container := range w.containers() {
		if container.Get("restartPolicy").Text() == "Always" || !strings.Contains(container.Path(), "initContainers") {
			s.addContainerPorts(container.Get("ports"))
			s.readRole(container)
		}
	}
	for _, name := range pod.Select("volumes.*.persistentVolumeClaim.claimName") {
		s.volumes = append(s.volumes, claimedVolume{at: name, name: name.Text()})
	}
	return s
}

func (s *podSet) addContainerPorts(list fluxbuild.Value) {
	for _, port := range list.Items() {
		at := port.Get("hostPort")
		if !at.Exists() {
			at = port.Get("containerPort")
		}
		s.addPort(podPort{
			name: port.Get("name").Text(), protocol: protocolOf(port), number: numberOr(port.Get("containerPort"), 0),
			hostPort: numberOr(port.Get("hostPort"), 0), hostIP: port.Get("hostIP").Text(), at: at,
		})
	}
}

func (s *podSet) addPort(port podPort) {
	if s.hostNetwork == surely {
		port.hostPort = port.number
	}
	s.ports = append(s.ports, port)
}

func (s *podSet) readRole(container fluxbuild.Value) {
	switch name := imagename.Split(container.Get("image").Text()).Base(); {
	case name == "traefik":
		s.role = traefikRole
	case strings.Contains(container.Get("image").Text(), "ingress-nginx/controller"):
		s.role = nginxRole
	case slices.Contains([]string{"alloy", "grafana-agent"}, name):
		s.role = scraperRole
	default:
		return
	}
	s.readClasses(container.Get("args"))
}

func (s *podSet) readClasses(args fluxbuild.Value) {
	for _, arg := range scalarsOf(args) {
		flag, class, _ := strings.Cut(arg, "=")
		flag = strings.ToLower(flag)
		if flag == "--ingress-class" || strings.HasSuffix(flag, ".ingressclass") {
			s.classes = append(s.classes, class)
		}
	}
}

// podsOfOperator returns the pods that a well-known operator makes for an object, or nil.
func podsOfOperator(o *fluxbuild.Object) *podSet {
	s := &podSet{by: o, target: o.Target, namespace: o.Namespace, labels: labelSet{map[string]string{}, true}}
	switch o.Type {
	case "Cluster.postgresql.cnpg.io":
		s.labels.values["cnpg.io/cluster"] = o.Name
		s.ports = []podPort{
			{name: "postgresql", protocol: "TCP", number: 5432},
			{name: "metrics", protocol: "TCP", number: 9187},
			{name: "status", protocol: "TCP", number: 8000},
		}
		for _, suffix := range []string{"-rw", "-ro", "-r"} {
			s.offer(o.Name+suffix, servicePort{"postgres", "TCP", 5432, "5432"})
		}
	case "Prometheus." + monitoringGroup, "PrometheusAgent." + monitoringGroup,
		"VMAgent.operator.victoriametrics.com", "OpenTelemetryCollector.opentelemetry.io":
		s.role, s.opaque, s.hostNetwork = scraperRole, true, switchedOn(o.Get("spec", "hostNetwork"), false)
	default:
		return nil
	}
	return s
}

// offer adds a Service that is made along with the pods.
func (s *podSet) offer(name string, ports ...servicePort) {
	s.services = append(s.services, &service{
		ID:    fluxbuild.ID{Target: s.target, Type: "Service", Namespace: s.namespace, Name: name},
		ports: ports,
		pods:  []*podSet{s},
	})
}

// port resolves a number or a name, as a Service's targetPort has it.
func (s *podSet) port(target, protocol string) podPort {
	if number, err := strconv.Atoi(target); err == nil {
		return podPort{number: number, protocol: protocol}
	}
	for _, port := range s.ports {
		if port.name == target && target != "" {
			return port
		}
	}
	return podPort{protocol: protocol}
}

// overlapsOnUpdate reports whether an update waits for a new pod to be ready before it stops any old one.
func (s *podSet) overlapsOnUpdate() bool {
	if s.kind != "Deployment" || s.strategy.kind != "RollingUpdate" || s.replicas < 1 {
		return false
	}
	surge, surgeKnown := shareOf(s.strategy.surge, s.replicas, 99)
	unavailable, unavailableKnown := shareOf(s.strategy.unavailable, s.replicas, 0)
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
