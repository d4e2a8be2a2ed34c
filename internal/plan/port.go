package plan

import (
	"path"
	"slices"
)

// A Port is a port that a component listens on.
type Port struct {
	// Name is unique in the component. That of a workload with a name comes from [PortName].
	Name string
	// Workload names the workload that listens. It is empty for the main one.
	Workload string
	Number   int
	Protocol Protocol
	// Scheme is how the port speaks HTTP, if it does.
	Scheme Scheme
	// Publish is set for a port that machines outside the platform connect to, with no ingress or login between.
	Publish Publish
	// Network is set for a port on the node itself. Such a component has all its ports there.
	Network Network
	// ForClients marks a port on which an ingress serves its routes, as opposed to its health and metrics.
	ForClients bool
	// Webhook marks a port that the Kubernetes API server calls.
	Webhook bool
	// Sidecar marks a port that an operator adds to the pod, and that the program alone does not have.
	Sidecar bool
}

// PortName returns the name that a component has for one of a workload's ports.
func PortName(workload, name string) string { return path.Join(workload, name) }

// ShortName returns the name that the port has in its own workload.
func (p Port) ShortName() string { return path.Base(p.Name) }

// Publish says where a port answers outside the platform. The zero value means nowhere.
type Publish struct {
	// Exposure is Internal for the mesh, or Edge for the internet.
	Exposure Exposure
	// Number is the port that clients connect to.
	Number int
	// OnHostNetwork is set if its workload has [Workload.HostNetwork], and so needs nothing forwarded to it.
	OnHostNetwork bool
}

// IsPublished reports whether the port answers outside the platform.
func (p Port) IsPublished() bool { return p.Publish != Publish{} }

// Scheme is a way of carrying HTTP. The zero value is HTTP/1.1 without TLS.
type Scheme string

// The other schemes.
const (
	H2C   Scheme = "h2c"
	HTTPS Scheme = "https"
)

// Protocol is a port's transport protocol.
type Protocol int

// The protocols. TCP is the default.
const (
	TCP Protocol = iota
	UDP
)

// String returns "tcp" or "udp".
func (p Protocol) String() string {
	if p == UDP {
		return "udp"
	}
	return "tcp"
}

// Network names one of a node's addresses.
type Network string

// The networks.
const (
	Mesh   Network = "mesh"
	Public Network = "public"
	// Loopback is reached only by what else is on the node's own network.
	Loopback Network = "loopback"
)

// OnHost reports whether c is a part of the platform that binds its node's own addresses. An app does not choose the
// addresses that it binds, and has [Workload.HostNetwork] instead.
func (c *Component) OnHost() bool {
	return len(c.Ports) > 0 && c.Ports[0].Network != ""
}

// Port returns c's port with a name.
func (c *Component) Port(name string) (Port, bool) {
	i := slices.IndexFunc(c.Ports, func(p Port) bool { return p.Name == name })
	if i < 0 {
		return Port{}, false
	}
	return c.Ports[i], true
}

// PortsOf lists the ports on which one of c's workloads listens. The first is the one that its ((port)) means.
func (c *Component) PortsOf(workload string) []Port {
	return slices.DeleteFunc(slices.Clone(c.Ports), func(p Port) bool { return p.Workload != workload })
}

// HasMainPort reports whether c's main workload listens, so that others can call it.
func (c *Component) HasMainPort() bool { return len(c.Ports) > 0 && c.Ports[0].Workload == "" }
