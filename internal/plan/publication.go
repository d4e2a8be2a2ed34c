package plan

import (
	"fmt"
	"strings"
)

// A Socket is a port's number and protocol.
type Socket struct {
	Number   int
	Protocol Protocol
}

// String returns the socket as in "53/udp".
func (s Socket) String() string { return fmt.Sprintf("%d/%s", s.Number, s.Protocol) }

// Socket returns where the port's program listens.
func (p Port) Socket() Socket { return Socket{p.Number, p.Protocol} }

// IsSameAs reports whether two ports of a component are one socket, as a port and the entry that publishes it are.
func (p Port) IsSameAs(other Port) bool {
	return p.Workload == other.Workload && p.Socket() == other.Socket()
}

// PublishedSocket returns where clients outside the platform connect to, if the port is published.
func (p Port) PublishedSocket() Socket { return Socket{p.Publish.Number, p.Protocol} }

// A Publication says at which addresses of a site a port answers.
type Publication int

// The kinds of Publication. All but the first include the mesh address of the component's node.
const (
	Unpublished Publication = iota
	// PublishedOnMesh is for internal ports, and for edge ports of a site that the internet cannot reach.
	PublishedOnMesh
	// PublishedDirectly is for edge ports on the node that has the public address.
	PublishedDirectly
	// PublishedByRelay is for other edge ports. The edge listens on the public address, and for an app of another
	// node on its own mesh address too, and passes on what arrives.
	PublishedByRelay
)

// Publication returns how one of c's ports is published.
func (s Site) Publication(c *Component, port Port) Publication {
	node := s.IngressNode()
	// Pods have only IPv4, so nothing can be forwarded to one from an IPv6 address.
	canForward := !strings.Contains(string(node.EdgeAddress()), ":")
	switch {
	case !port.IsPublished():
		return Unpublished
	case port.Publish.Exposure != Edge || !s.FacesInternet():
		return PublishedOnMesh
	case c.Node == node.Name && (canForward || port.Publish.OnHostNetwork):
		return PublishedDirectly
	}
	return PublishedByRelay
}

// FacesInternet reports whether the ingress node has an address at which strangers arrive.
func (s Site) FacesInternet() bool { return s.IngressNode().Public != "" || s.Ingress.SharedAddress }
