package tree

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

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
