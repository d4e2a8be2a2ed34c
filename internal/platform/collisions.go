package platform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

const sshPort = 22

// everyAddress stands for all of a node's networks.
const everyAddress plan.Network = ""

// A place is a port of one node, whatever the address.
type place struct {
	node string
	plan.Socket
}

// A holder is what has a place on one of the node's networks.
type holder struct {
	name    string
	network plan.Network
}

// A portRegister records who has which port of which node.
type portRegister struct {
	site    plan.Site
	holders map[place][]holder
}

// checkCollisions finds each port of an app that wants a port of a node which something else has. It does so for
// either target, so that a file which works under croft up works in a cluster too.
func checkCollisions(s *spec.Spec, g *plan.Graph, report func(spec.Path, string)) {
	r := portRegister{site: site(s), holders: map[place][]holder{}}
	if len(r.site.Nodes) == 0 {
		r.site.Nodes = []plan.Node{{Server: true, Ingress: true}}
	}
	for _, node := range r.site.Nodes {
		r.addSystem(node)
		r.addPlatform(node, g)
	}
	for _, c := range g.Components() {
		if !c.App {
			continue
		}
		for member := range s.Apps[c.Name].Members() {
			r.addMember(c, member, report)
		}
	}
}

// addSystem adds what a node has without croft.yaml. The stubs of DNS have no place here: the platform's is a Service,
// and systemd-resolved's has an address on loopback to itself.
func (r portRegister) addSystem(node plan.Node) {
	r.add(place{node.Name, plan.Socket{Number: sshPort}}, holder{"SSH", everyAddress})
	if number := r.site.Mesh.Port; number != 0 {
		r.add(place{node.Name, plan.Socket{Number: number, Protocol: plan.UDP}}, holder{"the mesh", everyAddress})
	}
	for _, port := range kube.K3sPorts(node.Server) {
		network := everyAddress
		if port.LoopbackOnly {
			network = plan.Loopback
		}
		r.add(place{node.Name, port.Socket}, holder{"k3s", network})
	}
}

func (r portRegister) addPlatform(node plan.Node, g *plan.Graph) {
	for _, c := range g.Components() {
		if runsHere := c.EveryNode || c.Node == node.Name; runsHere && c.OnHost() {
			for _, port := range c.Ports {
				r.add(place{node.Name, port.Socket()}, holder{c.Name, port.Network})
			}
		}
	}
}

// addMember adds the ports of one of an app's containers, and reports those that are taken.
func (r portRegister) addMember(c *plan.Component, member spec.Member, report func(spec.Path, string)) {
	ports := c.PortsOf(member.Name)
	for i, port := range ports {
		at := slices.Concat(spec.Path{"apps", c.Name}, member.At, keyOf(member, port))
		remedy := `give it another number with "published"`
		var taken string
		switch publication := r.site.Publication(c, port); {
		case member.Network != "" && slices.ContainsFunc(ports[:i], port.IsSameAs):
			// This entry only publishes the key port.
		case member.Network != "":
			remedy = "on the host's network the app has to listen on another"
			taken = r.claim(place{c.Node, port.Socket()}, holder{at.String(), everyAddress})
		case publication == plan.PublishedDirectly && !r.site.Ingress.SharedAddress:
			taken = r.claim(place{c.Node, port.PublishedSocket()}, holder{at.String(), everyAddress})
		case publication != plan.Unpublished:
			taken = r.claim(place{c.Node, port.PublishedSocket()}, holder{at.String(), plan.Mesh})
		}
		if r.site.Publication(c, port) == plan.PublishedByRelay {
			relay := place{r.site.IngressNode().Name, port.PublishedSocket()}
			taken = cmp.Or(taken, r.claim(relay, holder{at.String(), plan.Public}))
			if relay.node != c.Node && !r.site.Ingress.SharedAddress {
				taken = cmp.Or(taken, r.claim(relay, holder{at.String(), plan.Mesh}))
			}
		}
		if taken != "" {
			report(at, taken+"; "+remedy)
		}
	}
}

// keyOf returns the keys of a container that declare one of its ports.
func keyOf(member spec.Member, port plan.Port) spec.Path {
	if _, isFurther := member.Ports[port.ShortName()]; isFurther {
		return spec.Path{"ports", port.ShortName()}
	}
	return spec.Path{"port"}
}

func (r portRegister) add(p place, h holder) { r.holders[p] = append(r.holders[p], h) }

// claim adds a holder, or else says who has the place.
func (r portRegister) claim(p place, claimant holder) (taken string) {
	for _, h := range r.holders[p] {
		if !r.overlap(h.network, claimant.network) {
			continue
		}
		if len(r.site.Nodes) > 1 {
			return fmt.Sprintf("%s has port %s of the node %s already", h.name, p.Socket, p.node)
		}
		return fmt.Sprintf("%s has port %s already", h.name, p.Socket)
	}
	r.add(p, claimant)
	return ""
}

// overlap reports whether two of a node's networks have an address in common.
func (r portRegister) overlap(a, b plan.Network) bool {
	if a == b || a == everyAddress || b == everyAddress {
		return true
	}
	return r.site.Ingress.SharedAddress && a != plan.Loopback && b != plan.Loopback
}
