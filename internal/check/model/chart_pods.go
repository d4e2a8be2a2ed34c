package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

const (
	appNameLabel     = "app.kubernetes.io/name"
	appInstanceLabel = "app.kubernetes.io/instance"
)

// ChartPods stands in for rendering the workloads of well-known charts.
var ChartPods = map[string]func(ValueScope) []*PodSet{
	"traefik":                    traefikPods,
	"ingress-nginx":              ingressNginxPods,
	"prometheus-node-exporter":   nodeExporterPods,
	"grafana":                    grafanaPods,
	"app-template":               appTemplatePods,
	"kube-prometheus-stack":      monitoringStackPods,
	"victoria-metrics-k8s-stack": monitoringStackPods,
	"prometheus":                 monitoringStackPods,
}

var chartRoles = map[string]PodRole{
	"traefik":                    TraefikRole,
	"ingress-nginx":              NginxRole,
	"gateway-helm":               envoyRole,
	"kube-prometheus-stack":      scraperRole,
	"kube-prometheus":            scraperRole,
	"victoria-metrics-k8s-stack": scraperRole,
	"alloy":                      scraperRole,
	"grafana-agent":              scraperRole,
	"k8s-monitoring":             scraperRole,
	"opentelemetry-kube-stack":   scraperRole,
}

// podsOfRelease returns the pods that are not among the cluster's workloads. For a release that is not rendered that is
// at least one set, of which little may be known.
func podsOfRelease(r *charts.Release) []*PodSet {
	if r.Rendered() {
		return podsLeftToOperator(r)
	}
	if model := ChartPods[r.Chart]; model != nil && r.PodsKnowable() {
		if sets := model(ValueScope{Release: r}); len(sets) > 0 {
			if r.Patches("nodeSelector", "nodeName", "affinity", "tolerations") {
				for _, s := range sets {
					s.Nodes = NodeChoice{}
				}
			}
			return sets
		}
	}
	return []*PodSet{opaquePods(ValueScope{Release: r})}
}

func opaquePods(v ValueScope) *PodSet {
	r := v.Release
	s := &PodSet{
		By: r.Object, Target: r.InstallTarget, Namespace: r.InstallNamespace,
		Labels: LabelSet{map[string]string{}, true},
	}
	if override := v.Get("namespaceOverride"); !override.InSecret() {
		s.Namespace = cmp.Or(override.Text(), s.Namespace)
	}
	s.Opaque, s.Role = true, chartRoles[r.Chart]
	mayUseHostNetwork := r.TurnsOn("hostnetwork") || r.Patches("hostNetwork") ||
		strings.Contains(r.Chart, "node-exporter")
	if !r.ValuesKnown && s.Role != 0 || mayUseHostNetwork {
		s.HostNetwork = Perhaps
	}
	switch s.Role {
	case TraefikRole:
		s.classes = []string{
			v.text("ingressClass.name", v.fullName("traefik")),
			v.text("providers.kubernetesIngress.ingressClass", ""),
			v.text("providers.kubernetesCRD.ingressClass", ""),
		}
		s.readClasses(v.Get("additionalArguments"))
	case NginxRole:
		s.classes = []string{
			v.text("controller.ingressClassResource.name", "nginx"),
			v.text("controller.ingressClass", ""),
		}
	default:
	}
	return s
}

// modelledPods starts on the pods of a chart whose fields, below pod, have the names that they have in a pod's spec.
func modelledPods(v, pod ValueScope, name, kind string) *PodSet {
	s := opaquePods(v)
	s.Opaque, s.Kind, s.Replicas, s.Nodes = false, kind, 1, nodeChoiceFrom(pod.Get)
	s.HostNetwork = switchedOn(pod.Get("hostNetwork"), false)
	s.Labels.values[appNameLabel], s.Labels.values[appInstanceLabel] = v.text("nameOverride", name), v.Release.HelmName
	if len(v.Keys) > 0 {
		s.Role = 0
	}
	return s
}

func (s *PodSet) readReplicas(v ValueScope, path string) {
	s.Replicas = replicasFrom(v.Get(path))
	if v.On("autoscaling.enabled", false) {
		s.Replicas = replicasFrom(v.Get("autoscaling.minReplicas"))
	}
}

func traefikPods(v ValueScope) []*PodSet {
	if !v.On("deployment.enabled", true) {
		return nil
	}
	s := modelledPods(v, v, "traefik", v.text("deployment.kind", "Deployment"))
	s.Labels.values[appInstanceLabel] = v.text("instanceLabelOverride", v.Release.HelmName+"-"+s.Namespace)
	s.readReplicas(v, "deployment.replicas")
	s.Strategy = strategyFrom(v.Get("updateStrategy"),
		"Set updateStrategy.rollingUpdate to maxSurge: 0 and maxUnavailable: 1 in the values.")
	s.Strategy.surge, s.Strategy.unavailable = cmp.Or(s.Strategy.surge, "1"), cmp.Or(s.Strategy.unavailable, "0")
	// The port of the entry point named traefik is left out, since its default depends on the chart's version.
	listens := map[string]int{"web": 8000, "websecure": 8443, "metrics": 9100}
	exposes := map[string]int{"web": 80, "websecure": 443}
	var exposed []ServicePort
	for _, name := range v.In("ports").Names("web", "websecure", "metrics") {
		entry := v.In("ports", name)
		port := PodPort{
			name:     name,
			Protocol: strings.ToUpper(entry.text("protocol", "TCP")),
			HostIP:   entry.text("hostIP", ""),
			HostPort: NumberOr(entry.Get("hostPort"), 0),
			Number:   NumberOr(entry.Get("containerPort"), NumberOr(entry.Get("port"), listens[name])),
			At:       firstWritten(entry.Get("hostPort"), entry.Get("port"), v.Get("hostNetwork")),
		}
		s.addPort(port)
		if number := NumberOr(entry.Get("exposedPort"), exposes[name]); number != 0 {
			exposed = append(exposed, ServicePort{name, port.Protocol, number, entry.text("targetPort", name)})
		}
	}
	if v.On("service.enabled", true) {
		s.offer(v.fullName("traefik"), exposed...)
	}
	if v.On("persistence.enabled", false) {
		s.addChartVolume(v.In("persistence"), "storageClass", v.text("persistence.accessMode", "ReadWriteOnce"))
	}
	return []*PodSet{s}
}

// firstWritten returns the first value that exists, or else the last.
func firstWritten(values ...fluxbuild.Value) fluxbuild.Value {
	if i := slices.IndexFunc(values, fluxbuild.Value.Exists); i >= 0 {
		return values[i]
	}
	return values[len(values)-1]
}

func (s *PodSet) addChartVolume(v ValueScope, classKey string, modes ...string) {
	name := strings.ReplaceAll(v.text("existingClaim", ""), "{{ .Release.Name }}", v.Release.HelmName)
	at := firstWritten(v.Get("existingClaim"), v.Get("enabled"), v.Get("accessMode"))
	s.Volumes = append(s.Volumes, ClaimedVolume{at, name, v.text(classKey, ""), modes})
}

func ingressNginxPods(v ValueScope) []*PodSet {
	c := v.In("controller")
	s := modelledPods(v, c, "ingress-nginx", c.text("kind", "Deployment"))
	s.Labels.values["app.kubernetes.io/component"] = "controller"
	s.readReplicas(c, "replicaCount")
	s.Strategy = strategyFrom(c.Get("updateStrategy"), "Set controller.updateStrategy.type to Recreate in the values.")
	add := func(name, protocol string, number int, hostPort, at fluxbuild.Value) {
		port := PodPort{
			name:     name,
			Protocol: protocol,
			Number:   number,
			At:       firstWritten(hostPort, at, c.Get("hostNetwork"), c.Get("hostPort.enabled")),
		}
		if c.On("hostPort.enabled", false) {
			port.HostPort = NumberOr(hostPort, number)
		}
		s.addPort(port)
	}
	defaults := map[string]int{"http": 80, "https": 443}
	for _, name := range c.In("containerPort").Names("http", "https") {
		at := c.In("containerPort").Get(name)
		add(name, "TCP", NumberOr(at, defaults[name]), c.In("hostPort", "ports").Get(name), at)
	}
	for _, protocol := range []string{"tcp", "udp"} {
		for _, key := range v.In(protocol).Names() {
			number, _ := strconv.Atoi(key)
			add(key+"-"+protocol, strings.ToUpper(protocol), number, fluxbuild.Value{}, v.In(protocol).Get(key))
		}
	}
	if c.On("metrics.enabled", false) {
		s.addPort(PodPort{
			name:     "metrics",
			Protocol: "TCP",
			Number:   NumberOr(c.Get("metrics.port"), 10254),
			At:       firstWritten(c.Get("metrics.port"), c.Get("metrics.enabled")),
		})
	}
	if c.On("admissionWebhooks.enabled", true) {
		at := c.Get("admissionWebhooks.port")
		s.addPort(PodPort{
			name:     "webhook",
			Protocol: "TCP",
			Number:   NumberOr(at, 8443),
			At:       firstWritten(at, c.Get("hostNetwork")),
		})
	}
	return []*PodSet{s}
}

func nodeExporterPods(v ValueScope) []*PodSet {
	s := modelledPods(v, v, "prometheus-node-exporter", "DaemonSet")
	s.HostNetwork = switchedOn(v.Get("hostNetwork"), true)
	if !v.Get("tolerations").Exists() {
		s.Nodes.tolerations = []toleration{{effect: "NoSchedule"}}
	}
	at := v.Get("service.port")
	s.addPort(PodPort{
		Protocol: "TCP",
		Number:   NumberOr(at, 9100),
		At:       firstWritten(at, v.Release.Get("metadata", "name")),
	})
	return []*PodSet{s}
}

func grafanaPods(v ValueScope) []*PodSet {
	s := modelledPods(v, v, "grafana", "Deployment")
	s.readReplicas(v, "replicas")
	s.Strategy = strategyFrom(v.Get("deploymentStrategy"),
		"Set "+v.path("deploymentStrategy.type")+" to Recreate in the values.")
	port := PodPort{
		name:     v.text("podPortName", "grafana"),
		Protocol: "TCP",
		Number:   NumberOr(v.Get("service.targetPort"), 3000),
		At:       v.Get("hostNetwork"),
	}
	s.addPort(port)
	offered := ServicePort{v.text("service.portName", "service"), "TCP", NumberOr(v.Get("service.port"), 80), port.name}
	s.offer(v.fullName("grafana"), offered)
	// Further containers have ports that are not read.
	s.Opaque = v.Get("extraContainers").Exists()
	if v.On("persistence.enabled", false) {
		if switchedOn(v.Get("useStatefulSet"), false) != Never || v.text("persistence.type", "pvc") != "pvc" {
			s.Kind = "StatefulSet"
		}
		modes := []string{"ReadWriteOnce"}
		if set := v.Get("persistence.accessModes"); set.Exists() {
			modes = ScalarsOf(set)
		}
		s.addChartVolume(v.In("persistence"), "storageClassName", modes...)
	}
	return []*PodSet{s}
}

func monitoringStackPods(v ValueScope) []*PodSet {
	sets := []*PodSet{opaquePods(v)}
	if v.On("nodeExporter.enabled", true) && v.On("prometheus-node-exporter.enabled", true) {
		sets = append(sets, nodeExporterPods(v.In("prometheus-node-exporter"))...)
	}
	if v.Release.Chart != "prometheus" && v.On("grafana.enabled", true) {
		sets = append(sets, grafanaPods(v.In("grafana"))...)
	}
	return sets
}

var appTemplateKinds = map[string]string{
	"deployment":  "Deployment",
	"daemonset":   "DaemonSet",
	"statefulset": "StatefulSet",
}

// appTemplatePods reads the chart from version 2 on, which has a map of controllers.
func appTemplatePods(v ValueScope) []*PodSet {
	var sets []*PodSet
	controllers, services := v.In("controllers").Names(), v.In("service").Names()
	for _, name := range controllers {
		c := v.In("controllers", name)
		if !c.On("enabled", true) {
			continue
		}
		pod := func(field string) fluxbuild.Value {
			return firstWritten(c.In("pod").Get(field), v.In("defaultPodOptions").Get(field))
		}
		kind := appTemplateKinds[c.text("type", "deployment")]
		s := modelledPods(v, c.In("pod"), v.text("global.nameOverride", v.Release.HelmName), kind)
		s.HostNetwork = switchedOn(pod("hostNetwork"), false)
		s.Nodes, s.Replicas = nodeChoiceFrom(pod), replicasFrom(c.Get("replicas"))
		s.Strategy = UpdateStrategy{
			kind: c.text("strategy", "Recreate"), Remedy: "Set " + c.path("strategy") + " to Recreate in the values.",
			surge:       c.text("rollingUpdate.maxSurge", c.text("rollingUpdate.surge", "")),
			unavailable: c.text("rollingUpdate.maxUnavailable", c.text("rollingUpdate.unavailable", "")),
		}
		for _, container := range c.In("containers").Names() {
			s.addContainerPorts(c.In("containers", container).Get("ports"))
		}
		for _, volume := range v.In("persistence").Names() {
			volume := v.In("persistence", volume)
			mounted := volume.In("advancedMounts").Names()
			isClaim := volume.text("type", "persistentVolumeClaim") == "persistentVolumeClaim"
			mountedHere := len(mounted) == 0 || slices.Contains(mounted, name) || volume.Get("globalMounts").Exists()
			if volume.On("enabled", true) && isClaim && mountedHere {
				s.addChartVolume(volume, "storageClass", volume.text("accessMode", ""))
			}
		}
		for _, key := range services {
			entry := v.In("service", key)
			forThisController := len(controllers) == 1 || entry.text("controller", "") == name
			if entry.On("enabled", true) && forThisController {
				s.offerAppService(entry, key, len(services) == 1)
			}
		}
		sets = append(sets, s)
	}
	return sets
}

func (s *PodSet) offerAppService(v ValueScope, key string, alone bool) {
	top := ValueScope{Release: v.Release}
	name := top.text("global.fullnameOverride", v.Release.HelmName)
	wantsSuffix := !alone || top.On("global.alwaysAppendIdentifierToResourceName", false)
	if wantsSuffix && !strings.HasSuffix("-"+name, "-"+key) {
		name += "-" + key
	}
	var ports []ServicePort
	for _, portName := range v.In("ports").Names() {
		port := v.In("ports", portName)
		protocol := port.text("protocol", "TCP")
		if strings.HasPrefix(protocol, "HTTP") {
			protocol = "TCP"
		}
		targetPort := port.text("targetPort", port.text("port", ""))
		ports = append(ports, ServicePort{portName, protocol, NumberOr(port.Get("port"), 0), targetPort})
	}
	s.offer(v.text("forceRename", name), ports...)
}
