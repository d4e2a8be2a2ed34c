package check

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

const (
	appNameLabel     = "app.kubernetes.io/name"
	appInstanceLabel = "app.kubernetes.io/instance"
)

// chartPods stands in for rendering the workloads of well-known charts.
var chartPods = map[string]func(valueScope) []*podSet{
	"traefik":                    traefikPods,
	"ingress-nginx":              ingressNginxPods,
	"prometheus-node-exporter":   nodeExporterPods,
	"grafana":                    grafanaPods,
	"app-template":               appTemplatePods,
	"kube-prometheus-stack":      monitoringStackPods,
	"victoria-metrics-k8s-stack": monitoringStackPods,
	"prometheus":                 monitoringStackPods,
}

var chartRoles = map[string]podRole{
	"traefik":                    traefikRole,
	"ingress-nginx":              nginxRole,
	"gateway-helm":               envoyRole,
	"kube-prometheus-stack":      scraperRole,
	"kube-prometheus":            scraperRole,
	"victoria-metrics-k8s-stack": scraperRole,
	"alloy":                      scraperRole,
	"grafana-agent":              scraperRole,
	"k8s-monitoring":             scraperRole,
	"opentelemetry-kube-stack":   scraperRole,
}

// podsOfRelease returns at least one set of pods, of which little may be known.
func podsOfRelease(r *release) []*podSet {
	if model := chartPods[r.chart]; model != nil && r.podsKnowable() {
		if sets := model(valueScope{release: r}); len(sets) > 0 {
			if r.patches("nodeSelector", "nodeName", "affinity", "tolerations") {
				for _, s := range sets {
					s.nodes = nodeChoice{}
				}
			}
			return sets
		}
	}
	return []*podSet{opaquePods(valueScope{release: r})}
}

func opaquePods(v valueScope) *podSet {
	r := v.release
	s := &podSet{by: r.Object, target: r.target, namespace: r.namespace, labels: labelSet{map[string]string{}, true}}
	if override := v.get("namespaceOverride"); !override.InSecret() {
		s.namespace = cmp.Or(override.Text(), s.namespace)
	}
	s.opaque, s.role = true, chartRoles[r.chart]
	mayUseHostNetwork := r.turnsOn("hostnetwork") || r.patches("hostNetwork") ||
		strings.Contains(r.chart, "node-exporter")
	if !r.valuesKnown && s.role != 0 || mayUseHostNetwork {
		s.hostNetwork = perhaps
	}
	switch s.role {
	case traefikRole:
		s.classes = []string{
			v.text("ingressClass.name", v.fullName("traefik")),
			v.text("providers.kubernetesIngress.ingressClass", ""),
			v.text("providers.kubernetesCRD.ingressClass", ""),
		}
		s.readClasses(v.get("additionalArguments"))
	case nginxRole:
		s.classes = []string{
			v.text("controller.ingressClassResource.name", "nginx"),
			v.text("controller.ingressClass", ""),
		}
	default:
	}
	return s
}

// modelledPods starts on the pods of a chart whose fields, below pod, have the names that they have in a pod's spec.
func modelledPods(v, pod valueScope, name, kind string) *podSet {
	s := opaquePods(v)
	s.opaque, s.kind, s.replicas, s.nodes = false, kind, 1, nodeChoiceFrom(pod.get)
	s.hostNetwork = switchedOn(pod.get("hostNetwork"), false)
	s.labels.values[appNameLabel], s.labels.values[appInstanceLabel] = v.text("nameOverride", name), v.release.name
	if len(v.keys) > 0 {
		s.role = 0
	}
	return s
}

func (s *podSet) readReplicas(v valueScope, path string) {
	s.replicas = replicasFrom(v.get(path))
	if v.on("autoscaling.enabled", false) {
		s.replicas = replicasFrom(v.get("autoscaling.minReplicas"))
	}
}

func traefikPods(v valueScope) []*podSet {
	if !v.on("deployment.enabled", true) {
		return nil
	}
	s := modelledPods(v, v, "traefik", v.text("deployment.kind", "Deployment"))
	s.labels.values[appInstanceLabel] = v.text("instanceLabelOverride", v.release.name+"-"+s.namespace)
	s.readReplicas(v, "deployment.replicas")
	s.strategy = strategyFrom(v.get("updateStrategy"),
		"Set updateStrategy.rollingUpdate to maxSurge: 0 and maxUnavailable: 1 in the values.")
	s.strategy.surge, s.strategy.unavailable = cmp.Or(s.strategy.surge, "1"), cmp.Or(s.strategy.unavailable, "0")
	// The port of the entry point named traefik is left out, since its default depends on the chart's version.
	listens := map[string]int{"web": 8000, "websecure": 8443, "metrics": 9100}
	exposes := map[string]int{"web": 80, "websecure": 443}
	var exposed []servicePort
	for _, name := range v.in("ports").names("web", "websecure", "metrics") {
		entry := v.in("ports", name)
		port := podPort{
			name:     name,
			protocol: strings.ToUpper(entry.text("protocol", "TCP")),
			hostIP:   entry.text("hostIP", ""),
			hostPort: numberOr(entry.get("hostPort"), 0),
			number:   numberOr(entry.get("containerPort"), numberOr(entry.get("port"), listens[name])),
			at:       firstWritten(entry.get("hostPort"), entry.get("port"), v.get("hostNetwork")),
		}
		s.addPort(port)
		if number := numberOr(entry.get("exposedPort"), exposes[name]); number != 0 {
			exposed = append(exposed, servicePort{name, port.protocol, number, entry.text("targetPort", name)})
		}
	}
	if v.on("service.enabled", true) {
		s.offer(v.fullName("traefik"), exposed...)
	}
	if v.on("persistence.enabled", false) {
		s.addChartVolume(v.in("persistence"), "storageClass", v.text("persistence.accessMode", "ReadWriteOnce"))
	}
	return []*podSet{s}
}

// firstWritten returns the first value that exists, or else the last.
func firstWritten(values ...fluxbuild.Value) fluxbuild.Value {
	if i := slices.IndexFunc(values, fluxbuild.Value.Exists); i >= 0 {
		return values[i]
	}
	return values[len(values)-1]
}

func (s *podSet) addChartVolume(v valueScope, classKey string, modes ...string) {
	name := strings.ReplaceAll(v.text("existingClaim", ""), "{{ .Release.Name }}", v.release.name)
	at := firstWritten(v.get("existingClaim"), v.get("enabled"), v.get("accessMode"))
	s.volumes = append(s.volumes, claimedVolume{at, name, v.text(classKey, ""), modes})
}

func ingressNginxPods(v valueScope) []*podSet {
	c := v.in("controller")
	s := modelledPods(v, c, "ingress-nginx", c.text("kind", "Deployment"))
	s.labels.values["app.kubernetes.io/component"] = "controller"
	s.readReplicas(c, "replicaCount")
	s.strategy = strategyFrom(c.get("updateStrategy"), "Set controller.updateStrategy.type to Recreate in the values.")
	add := func(name, protocol string, number int, hostPort, at fluxbuild.Value) {
		port := podPort{
			name:     name,
			protocol: protocol,
			number:   number,
			at:       firstWritten(hostPort, at, c.get("hostNetwork"), c.get("hostPort.enabled")),
		}
		if c.on("hostPort.enabled", false) {
			port.hostPort = numberOr(hostPort, number)
		}
		s.addPort(port)
	}
	defaults := map[string]int{"http": 80, "https": 443}
	for _, name := range c.in("containerPort").names("http", "https") {
		at := c.in("containerPort").get(name)
		add(name, "TCP", numberOr(at, defaults[name]), c.in("hostPort", "ports").get(name), at)
	}
	for _, protocol := range []string{"tcp", "udp"} {
		for _, key := range v.in(protocol).names() {
			number, _ := strconv.Atoi(key)
			add(key+"-"+protocol, strings.ToUpper(protocol), number, fluxbuild.Value{}, v.in(protocol).get(key))
		}
	}
	if c.on("metrics.enabled", false) {
		s.addPort(podPort{
			name:     "metrics",
			protocol: "TCP",
			number:   numberOr(c.get("metrics.port"), 10254),
			at:       firstWritten(c.get("metrics.port"), c.get("metrics.enabled")),
		})
	}
	if c.on("admissionWebhooks.enabled", true) {
		at := c.get("admissionWebhooks.port")
		s.addPort(podPort{
			name:     "webhook",
			protocol: "TCP",
			number:   numberOr(at, 8443),
			at:       firstWritten(at, c.get("hostNetwork")),
		})
	}
	return []*podSet{s}
}

func nodeExporterPods(v valueScope) []*podSet {
	s := modelledPods(v, v, "prometheus-node-exporter", "DaemonSet")
	s.hostNetwork = switchedOn(v.get("hostNetwork"), true)
	if !v.get("tolerations").Exists() {
		s.nodes.tolerations = []toleration{{effect: "NoSchedule"}}
	}
	at := v.get("service.port")
	s.addPort(podPort{
		protocol: "TCP",
		number:   numberOr(at, 9100),
		at:       firstWritten(at, v.release.Get("metadata", "name")),
	})
	return []*podSet{s}
}

func grafanaPods(v valueScope) []*podSet {
	s := modelledPods(v, v, "grafana", "Deployment")
	s.readReplicas(v, "replicas")
	s.strategy = strategyFrom(v.get("deploymentStrategy"),
		"Set "+v.path("deploymentStrategy.type")+" to Recreate in the values.")
	port := podPort{
		name:     v.text("podPortName", "grafana"),
		protocol: "TCP",
		number:   numberOr(v.get("service.targetPort"), 3000),
		at:       v.get("hostNetwork"),
	}
	s.addPort(port)
	offered := servicePort{v.text("service.portName", "service"), "TCP", numberOr(v.get("service.port"), 80), port.name}
	s.offer(v.fullName("grafana"), offered)
	// Further containers have ports that are not read.
	s.opaque = v.get("extraContainers").Exists()
	if v.on("persistence.enabled", false) {
		if switchedOn(v.get("useStatefulSet"), false) != never || v.text("persistence.type", "pvc") != "pvc" {
			s.kind = "StatefulSet"
		}
		modes := []string{"ReadWriteOnce"}
		if set := v.get("persistence.accessModes"); set.Exists() {
			modes = scalarsOf(set)
		}
		s.addChartVolume(v.in("persistence"), "storageClassName", modes...)
	}
	return []*podSet{s}
}

func monitoringStackPods(v valueScope) []*podSet {
	sets := []*podSet{opaquePods(v)}
	if v.on("nodeExporter.enabled", true) && v.on("prometheus-node-exporter.enabled", true) {
		sets = append(sets, nodeExporterPods(v.in("prometheus-node-exporter"))...)
	}
	if v.release.chart != "prometheus" && v.on("grafana.enabled", true) {
		sets = append(sets, grafanaPods(v.in("grafana"))...)
	}
	return sets
}

var appTemplateKinds = map[string]string{
	"deployment":  "Deployment",
	"daemonset":   "DaemonSet",
	"statefulset": "StatefulSet",
}

// appTemplatePods reads the chart from version 2 on, which has a map of controllers.
func appTemplatePods(v valueScope) []*podSet {
	var sets []*podSet
	controllers, services := v.in("controllers").names(), v.in("service").names()
	for _, name := range controllers {
		c := v.in("controllers", name)
		if !c.on("enabled", true) {
			continue
		}
		pod := func(field string) fluxbuild.Value {
			return firstWritten(c.in("pod").get(field), v.in("defaultPodOptions").get(field))
		}
		kind := appTemplateKinds[c.text("type", "deployment")]
		s := modelledPods(v, c.in("pod"), v.text("global.nameOverride", v.release.name), kind)
		s.hostNetwork = switchedOn(pod("hostNetwork"), false)
		s.nodes, s.replicas = nodeChoiceFrom(pod), replicasFrom(c.get("replicas"))
		s.strategy = updateStrategy{
			kind: c.text("strategy", "Recreate"), remedy: "Set " + c.path("strategy") + " to Recreate in the values.",
			surge:       c.text("rollingUpdate.maxSurge", c.text("rollingUpdate.surge", "")),
			unavailable: c.text("rollingUpdate.maxUnavailable", c.text("rollingUpdate.unavailable", "")),
		}
		for _, container := range c.in("containers").names() {
			s.addContainerPorts(c.in("containers", container).get("ports"))
		}
		for _, volume := range v.in("persistence").names() {
			volume := v.in("persistence", volume)
			mounted := volume.in("advancedMounts").names()
			isClaim := volume.text("type", "persistentVolumeClaim") == "persistentVolumeClaim"
			mountedHere := len(mounted) == 0 || slices.Contains(mounted, name) || volume.get("globalMounts").Exists()
			if volume.on("enabled", true) && isClaim && mountedHere {
				s.addChartVolume(volume, "storageClass", volume.text("accessMode", ""))
			}
		}
		for _, key := range services {
			entry := v.in("service", key)
			forThisController := len(controllers) == 1 || entry.text("controller", "") == name
			if entry.on("enabled", true) && forThisController {
				s.offerAppService(entry, key, len(services) == 1)
			}
		}
		sets = append(sets, s)
	}
	return sets
}

func (s *podSet) offerAppService(v valueScope, key string, alone bool) {
	top := valueScope{release: v.release}
	name := top.text("global.fullnameOverride", v.release.name)
	wantsSuffix := !alone || top.on("global.alwaysAppendIdentifierToResourceName", false)
	if wantsSuffix && !strings.HasSuffix("-"+name, "-"+key) {
		name += "-" + key
	}
	var ports []servicePort
	for _, portName := range v.in("ports").names() {
		port := v.in("ports", portName)
		protocol := port.text("protocol", "TCP")
		if strings.HasPrefix(protocol, "HTTP") {
			protocol = "TCP"
		}
		targetPort := port.text("targetPort", port.text("port", ""))
		ports = append(ports, servicePort{portName, protocol, numberOr(port.get("port"), 0), targetPort})
	}
	s.offer(v.text("forceRename", name), ports...)
}
