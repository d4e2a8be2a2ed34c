package tree

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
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
	p.container.Resources = requirements(resourcesOf(unit, w))
	p.spec.ImagePullSecrets = r.pullSecrets(unit, p.container.Image)
	p.place()
	p.restrict()
	p.mountVolumes()
	p.mountDevices()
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

	p.addController()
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

// secretName is the name of the pod's Secret. A service named ca would otherwise take that of the unit's bundle.
func (p *pod) secretName() string {
	if p.name == kube.TrustSecret(p.unit.Name) {
		return p.name + ".own"
	}
	return p.name
}

func resourcesOf(unit plan.Unit, w *plan.Workload) plan.Resources {
	if w.Name == "" {
		return unit.Resources
	}
	return w.Resources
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

func (p *pod) place() {
	// The variables that service links add collide with programs' own, such as IMMICH_PORT.
	p.spec.EnableServiceLinks = new(false)
	p.spec.AutomountServiceAccountToken = new(len(p.workload.Rules) > 0)
	if p.unit.EveryNode {
		p.spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	} else {
		p.spec.NodeSelector = kube.NodeSelector(p.unit.Component)
	}
	if p.unit.OnHost() || p.workload.HostNetwork {
		p.spec.HostNetwork, p.spec.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	p.spec.HostPID = p.workload.SeesProcesses
}
