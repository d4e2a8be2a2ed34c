package tree

import (
	"slices"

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
	for i, port := range ports {
		if slices.ContainsFunc(ports[:i], port.IsSameAs) {
			continue // it is there only to be published, and Kubernetes refuses the same port twice
		}
		name, number, protocol := port.ShortName(), int32(port.Number), statedProtocol(port, ports)
		service.Ports = append(service.Ports, corev1.ServicePort{
			Name: name, Protocol: protocol, Port: number, TargetPort: intstr.FromString(name),
		})
		// The scheduler takes a declared port of a node for all its addresses, and both ingresses have 443.
		isProbed := probe != nil && probe.Port == port.Name
		if !c.OnHost() || isProbed {
			declared := corev1.ContainerPort{Name: name, Protocol: protocol, ContainerPort: number}
			p.publish(&declared, port)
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

// publish has the node forward a port to the pod, which then sees each client's own address.
func (p *pod) publish(declared *corev1.ContainerPort, port plan.Port) {
	entry, isPublished := publishedEntry(p.unit, port)
	if !isPublished || p.workload.HostNetwork {
		return
	}
	declared.HostPort = int32(entry.Publish.Number)
	// A port can be declared only once, so one that answers at two addresses has them all, and the firewall decides.
	site := p.Plan.Site
	if site.Publication(p.unit.Component, entry) != plan.PublishedDirectly || site.Ingress.SharedAddress {
		declared.HostIP = meshAddress(p.unit.Node)
	}
}

// publishedEntry returns the port itself if it is published, or else the one that repeats it in order to publish it.
func publishedEntry(unit plan.Unit, port plan.Port) (entry plan.Port, found bool) {
	for _, other := range unit.Ports {
		if other.IsSameAs(port) && other.IsPublished() {
			return other, true
		}
	}
	return plan.Port{}, false
}

// meshAddress returns the mark for a node's mesh address.
func meshAddress(node string) string {
	return mark{kind: variableMark, name: variableName("mesh_ip", node)}.String()
}

// statedProtocol leaves out TCP, which goes without saying. But of two ports with one number, kustomize's patches keep
// both only if both name their protocol.
func statedProtocol(port plan.Port, all []plan.Port) corev1.Protocol {
	isUDP := func(other plan.Port) bool { return other.Number == port.Number && other.Protocol == plan.UDP }
	if slices.ContainsFunc(all, isUDP) {
		return kubernetesProtocol(port)
	}
	return ""
}

func kubernetesProtocol(port plan.Port) corev1.Protocol {
	if port.Protocol == plan.UDP {
		return corev1.ProtocolUDP
	}
	return corev1.ProtocolTCP
}
