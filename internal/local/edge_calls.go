package local

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// An app with its own OIDC client calls the identity provider by the name and the port in the issuer's URL. In its
// containers that name leads to the ingress, with no DNS and no router between.

func (e *expander) providerHost() string {
	return e.text(plan.As(e.plan.Performer(plan.IdentityProvider).Name, "((host))"))
}

// forwardToEntrance connects as an app, so that the ingress does not take a container for a program of the platform.
func forwardToEntrance(inside int, address netip.AddrPort) podman.Forward {
	return podman.Forward{Inside: inside, Outside: int(address.Port()), Host: address.Addr(), AsCaller: true}
}

// forwardSignIn has a rehearsal's provider appear on a container's loopback.
func (l containerLoopback) forwardSignIn() {
	signIn, signsIn := l.plan.SignInCall(l.unit.Component)
	if !signsIn || !l.workload.CallsRoutes || l.plan.Site.Served {
		return
	}
	if number := l.callingPort(signIn); l.forward(signIn, number) != signIn.Component {
		l.fail(fmt.Errorf("it signs people in through port %d, which is its own port too; give it another", number))
	}
	l.container.LoopbackNames = append(l.container.LoopbackNames, l.providerHost())
}

// edgePeer returns a server's edge as a peer on the app's network, under every public name. A container has the node's
// address for its own, so DNS would lead it nowhere. On loopback the edge would take port 443, on which many images
// listen whether or not croft.yaml says so.
func (e *expander) edgePeer() []podman.Peer {
	edge := e.plan.Performer(plan.EdgeIngress)
	if !e.plan.Site.Served || !e.callsPublicHosts() {
		return nil
	}
	address, _ := e.entrance(plan.Call{Component: edge.Name, Port: edge.Ports[0].Name}) // a server's is real
	peer := podman.Peer{Name: edge.Name, Forwards: []podman.Forward{forwardToEntrance(httpsPort, address)}}
	for _, host := range e.plan.Hostnames(plan.Edge) {
		peer.Hostnames = append(peer.Hostnames, e.text(host.Text()))
	}
	return []podman.Peer{peer}
}

// callsPublicHosts reports whether an app signs people in, is public and so may call itself, or is given the URL of
// a public one. Any other app is spared a network of its own.
func (e *expander) callsPublicHosts() bool {
	if _, signsIn := e.plan.SignInCall(e.unit.Component); signsIn {
		return true
	}
	if slices.ContainsFunc(e.unit.Workloads, func(w plan.Workload) bool { return w.HostNetwork }) {
		return false
	}
	return slices.ContainsFunc(e.plan.Components(), func(c *plan.Component) bool {
		isPublic := c.Route != nil && c.Route.Exposure == plan.Edge
		return isPublic && (c.Name == e.unit.Name || e.unit.NamesURLOf(c.Name))
	})
}
