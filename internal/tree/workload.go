package tree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

const (
	// checksumKey changes when a file or a secret that the pod reads does, which restarts it.
	checksumKey  = "croft/checksum"
	defaultStart = 3 * time.Minute
)

// A pod is one workload's pod in the making.
type pod struct {
	*renderer
	unit     plan.Unit
	workload *plan.Workload
	// name is that of the workload's objects.
	name      string
	stage     *stage
	spec      corev1.PodSpec
	container corev1.Container
	// secret holds what the pod reads that may not be in the clear, and inputs all that it reads from outside its spec.
	secret, inputs []entry
}

func (r *renderer) addWorkload(unit plan.Unit, w *plan.Workload) {
	name := kube.ObjectName(unit.Component, w.Name)
	p := &pod{renderer: r, unit: unit, workload: w, name: name, stage: r.mainStage(unit.Component)}
	p.container = corev1.Container{Name: name, Image: r.image(p.programImage())}
	p.container.Resources = requirements(unit.Resources)
	p.place()
	p.restrict()
	p.mountVolumes()
	p.mountFiles()
	p.mountBundle()
	p.setCommand()
	if len(w.Rules) > 0 {
		p.grant()
	}
	for i, step := range w.Init {
		init := p.container
		init.Name, init.Command, init.Args = fmt.Sprintf("%s-init-%d", name, i+1), p.words(step.Command), nil
		p.spec.InitContainers = append(p.spec.InitContainers, init)
	}
	for i := range p.spec.InitContainers {
		p.spec.InitContainers[i].Env = p.container.Env // a later step's words may have added to it
	}
	p.listen()
	p.probe()
	p.spec.Containers = []corev1.Container{p.container}

	labels := kube.PodLabels(unit.Component, w.Name)
	object := plan.Object{APIVersion: "apps/v1", Namespace: unit.Namespace, Name: name, Labels: labels}
	var reload string
	if len(p.secret) > 0 {
		secret := plan.SecretObject{Namespace: unit.Namespace, Name: name}
		reload = r.addSecret(p.stage, stageSecret{SecretObject: secret, entries: p.secret})
	}
	if reload != "" {
		object.Annotations = map[string]string{reload: "true"}
		// The operator does not look into a projected volume for the readers of a Secret. Nothing mounts this one.
		p.mount(p.ownVolume("secret"), corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}})
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: p.spec}
	template.Annotations = map[string]string{}
	if unit.Dumps() && w.Name == "" {
		template.Annotations = kube.DumpAnnotations(unit.Component, unit.Consistency.Dump)
	}
	if len(p.inputs) > 0 {
		template.Annotations[checksumKey] = r.checksum(p.inputs)
	}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	if unit.EveryNode {
		object.Kind, object.Spec = "DaemonSet", appsv1.DaemonSetSpec{Selector: selector, Template: template}
	} else {
		object.Kind, object.Spec = "Deployment", p.deployment(selector, template)
	}
	r.add(p.stage, "", object)
}

func (r *renderer) checksum(entries []entry) string {
	hash := sha256.New()
	for _, e := range entries {
		fmt.Fprintf(hash, "%q %q\n", e.key, r.fingerprint(e.value))
	}
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

func (p *pod) programImage() string {
	program := p.workload.Program
	if program.Pin == "" {
		return program.Image
	}
	image, err := programs.Image(program.Pin)
	p.fail(err)
	return programs.WithTag(image, p.unit.Version)
}

func requirements(r plan.Resources) corev1.ResourceRequirements {
	list := func(amounts map[string]string) corev1.ResourceList {
		out := corev1.ResourceList{}
		for name, amount := range amounts {
			out[corev1.ResourceName(name)] = resource.MustParse(amount) // checked as croft.yaml is read
		}
		return out
	}
	requests, limits := kube.Requirements(r)
	return corev1.ResourceRequirements{Requests: list(requests), Limits: list(limits)}
}

func (p *pod) deployment(selector *metav1.LabelSelector, template corev1.PodTemplateSpec) appsv1.DeploymentSpec {
	d := appsv1.DeploymentSpec{Replicas: new(int32(1)), Selector: selector, Template: template}
	// Two pods at once would write to one volume, or want one port of the node.
	hasData := slices.ContainsFunc(p.volumes(), func(v plan.Volume) bool { return !v.Scratch })
	if p.unit.Alone || p.unit.OnHost() || hasData {
		d.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	} else {
		// Spelled out so that Flux owns these fields. The defaults would stay behind, and forbid a later Recreate.
		d.Strategy = appsv1.DeploymentStrategy{
			Type: appsv1.RollingUpdateDeploymentStrategyType,
			RollingUpdate: &appsv1.RollingUpdateDeployment{
				MaxUnavailable: new(intstr.FromInt(0)), MaxSurge: new(intstr.FromInt(1)),
			},
		}
	}
	if start := p.workload.Start; start > defaultStart {
		// Pulling the image comes on top.
		deadline := start + 10*time.Minute
		d.ProgressDeadlineSeconds = new(int32(deadline.Seconds()))
		p.stage.timeout = max(p.stage.timeout, deadline)
	}
	return d
}

func (p *pod) place() {
	// The variables that service links add collide with programs' own, such as IMMICH_PORT.
	p.spec.EnableServiceLinks = new(false)
	p.spec.AutomountServiceAccountToken = new(len(p.workload.Rules) > 0)
	if p.unit.EveryNode {
		p.spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	} else {
		p.spec.NodeSelector = kube.NodeSelector(p.unit.Component)
	}
	if p.unit.OnHost() {
		p.spec.HostNetwork, p.spec.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	p.spec.HostPID = p.workload.SeesProcesses
}

// podUser returns the uid that a workload runs as, or nil if its image decides.
func podUser(unit plan.Unit, w *plan.Workload) *int64 {
	if w.User == nil && !unit.App {
		return new(int64(kube.PlatformUser))
	}
	return w.User
}

func mayBeRoot(user *int64) bool { return user == nil || *user == 0 }

func (p *pod) restrict() {
	user := podUser(p.unit, p.workload)
	p.spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsUser: user, RunAsGroup: user,
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if mayBeRoot(user) {
		return
	}
	context := p.spec.SecurityContext
	context.RunAsNonRoot = new(true)
	context.FSGroup, context.FSGroupChangePolicy = user, new(corev1.FSGroupChangeOnRootMismatch)
	p.container.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	if !p.unit.App {
		p.container.SecurityContext.ReadOnlyRootFilesystem = new(true)
	}
}

// listen declares the workload's ports, and adds its Service.
func (p *pod) listen() {
	c, ports := p.unit.Component, p.unit.PortsOf(p.workload.Name)
	probe := p.unit.Readiness(p.workload)
	service := corev1.ServiceSpec{Selector: kube.PodLabels(c, p.workload.Name)}
	for _, port := range ports {
		number := int32(port.Number)
		var protocol corev1.Protocol // TCP goes without saying
		if port.Protocol != plan.TCP {
			protocol = kubernetesProtocol(port)
		}
		service.Ports = append(service.Ports, corev1.ServicePort{
			Name: port.Name, Protocol: protocol, Port: number, TargetPort: intstr.FromString(port.Name),
		})
		// The scheduler takes a declared port of a node for all its addresses, and both ingresses have 443.
		isProbed := probe != nil && probe.Port == port.Name
		if !c.OnHost() || isProbed {
			declared := corev1.ContainerPort{Name: port.Name, Protocol: protocol, ContainerPort: number}
			p.container.Ports = append(p.container.Ports, declared)
		}
	}
	if len(ports) > 0 && hasService(c) {
		name := kube.Service(c, ports[0]).Name
		p.add(p.stage, "", plan.Object{
			APIVersion: "v1", Kind: "Service", Namespace: c.Namespace, Name: name, Spec: service,
		})
	}
}

func kubernetesProtocol(port plan.Port) corev1.Protocol {
	if port.Protocol == plan.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}

func (p *pod) probe() {
	probe := p.unit.Readiness(p.workload)
	if probe == nil {
		return
	}
	open := corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString(probe.Port)}}
	works := open
	if probe.Path != "" {
		get := &corev1.HTTPGetAction{Path: probe.Path, Port: intstr.FromString(probe.Port)}
		works = corev1.ProbeHandler{HTTPGet: get}
	}
	const period = 2
	attempts := int32(cmp.Or(p.workload.Start, defaultStart).Seconds())/period + 1
	p.container.StartupProbe = &corev1.Probe{
		ProbeHandler: works, PeriodSeconds: period, TimeoutSeconds: 5, FailureThreshold: attempts,
	}
	p.container.ReadinessProbe = &corev1.Probe{ProbeHandler: works, TimeoutSeconds: 5}
	// A health path often covers the database, and restarting the app would not bring that back.
	p.container.LivenessProbe = &corev1.Probe{ProbeHandler: open, TimeoutSeconds: 5, FailureThreshold: 6}
}

func (p *pod) grant() {
	unit, role := p.unit, "croft-"+p.unit.WorkloadName(p.workload.Name)
	var fields struct {
		Rules []rbacv1.PolicyRule `json:"rules"`
	}
	for _, rule := range p.workload.Rules {
		fields.Rules = append(fields.Rules, rbacv1.PolicyRule{
			APIGroups: []string{rule.Group}, Resources: rule.Resources, Verbs: rule.Verbs,
		})
	}
	p.spec.ServiceAccountName = p.name
	apiVersion := rbacv1.SchemeGroupVersion.String()
	p.add(p.stage, "", plan.Object{APIVersion: "v1", Kind: "ServiceAccount", Namespace: unit.Namespace, Name: p.name})
	p.add(p.stage, "", plan.Object{APIVersion: apiVersion, Kind: "ClusterRole", Name: role, Fields: fields})
	p.add(p.stage, "", plan.Object{APIVersion: apiVersion, Kind: "ClusterRoleBinding", Name: role, Fields: struct {
		RoleRef  rbacv1.RoleRef   `json:"roleRef"`
		Subjects []rbacv1.Subject `json:"subjects"`
	}{
		rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		[]rbacv1.Subject{{Kind: "ServiceAccount", Namespace: unit.Namespace, Name: p.name}},
	}})
}
