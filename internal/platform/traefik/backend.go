package traefik

import (
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// unverified names the transport that accepts any certificate from a backend.
const unverified = "unverified"

type transport struct {
	InsecureSkipVerify bool `json:"insecureSkipVerify" yaml:"insecureSkipVerify"`
}

// addBackend adds what c's route leads to. It returns the service, and the middlewares that have to come last.
func (d *dynamic) addBackend(c *plan.Component) (name string, last []string) {
	if upstream := c.Upstream(); upstream != nil && upstream.IsStandIn() {
		return "noop@internal", []string{d.addStep("stand-in")}
	}
	backend := c.Backend(c.Route.Port)
	var s service
	s.LoadBalancer.Servers[0].URL = backend.URL()
	if backend.Unverified {
		s.LoadBalancer.Transport = unverified
		d.HTTP.Transports = map[string]transport{unverified: {InsecureSkipVerify: true}}
	}
	d.HTTP.Services[c.Name] = s
	return c.Name, nil
}

// backendObjects returns what c's route leads to in a cluster, and the objects that this needs besides c's own.
func backendObjects(c *plan.Component) (to routeBackend, objects []plan.Object) {
	if upstream := c.Upstream(); upstream != nil {
		to, objects = upstreamObjects(c, upstream)
	} else {
		port, _ := c.Port(c.Route.Port)
		service := kube.Service(c, port)
		to = routeBackend{Name: service.Name, Port: int32(service.Port), Scheme: string(port.Scheme)}
	}
	if c.Backend(c.Route.Port).Unverified {
		to.Transport = unverified
		objects = append(objects, plan.Object{
			APIVersion: apiVersion, Kind: "ServersTransport", Namespace: c.Namespace, Name: unverified,
			Spec: transport{InsecureSkipVerify: true},
		})
	}
	return to, objects
}

// upstreamObjects gives a server outside the cluster a Service with no pods.
func upstreamObjects(c *plan.Component, upstream *plan.Upstream) (routeBackend, []plan.Object) {
	const name, portName = "upstream", "web"
	scheme, host, port := upstream.Server()
	to := routeBackend{Name: name, Port: int32(port), Scheme: string(scheme)}
	if scheme == "" {
		to.Scheme = "http" // Traefik would take port 443 for HTTPS
	}
	service := func(spec corev1.ServiceSpec) plan.Object {
		spec.Ports = []corev1.ServicePort{{Name: portName, Port: to.Port, TargetPort: intstr.FromInt32(to.Port)}}
		return plan.Object{APIVersion: "v1", Kind: "Service", Namespace: c.Namespace, Name: name, Spec: spec}
	}
	address, err := netip.ParseAddr(host)
	if err != nil {
		byName := corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host}
		return to, []plan.Object{service(byName)}
	}
	family := discoveryv1.AddressTypeIPv4
	if address.Is6() {
		family = discoveryv1.AddressTypeIPv6
	}
	ready := discoveryv1.EndpointConditions{Ready: new(true)}
	// A slice's family cannot change, so it is in the name.
	slice := plan.Object{
		APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice",
		Namespace: c.Namespace, Name: name + "-" + strings.ToLower(string(family)),
		Labels: map[string]string{discoveryv1.LabelServiceName: name, discoveryv1.LabelManagedBy: "croft"},
		Fields: struct {
			AddressType discoveryv1.AddressType    `json:"addressType"`
			Ports       []discoveryv1.EndpointPort `json:"ports"`
			Endpoints   []discoveryv1.Endpoint     `json:"endpoints"`
		}{
			family,
			[]discoveryv1.EndpointPort{{Name: new(portName), Port: &to.Port}},
			[]discoveryv1.Endpoint{{Addresses: []string{host}, Conditions: ready}},
		},
	}
	return to, []plan.Object{service(corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP}), slice}
}

// upstreamArgs lets routes lead to a name outside the cluster, if one has to. Traefik refuses that by default.
func (i ingress) upstreamArgs() []plan.Text {
	leadsToName := func(c *plan.Component) bool {
		if c.Upstream() == nil {
			return false
		}
		_, host, _ := c.Upstream().Server()
		_, err := netip.ParseAddr(host)
		return err != nil
	}
	if !slices.ContainsFunc(served(i.graph, i.exposure), leadsToName) {
		return nil
	}
	return []plan.Text{"--providers.kubernetesCRD.allowExternalNameServices=true"}
}
