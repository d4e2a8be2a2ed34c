package local

import (
	"fmt"
	"net/netip"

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

// providerPeer returns a server's provider as a peer on the app's network. On loopback it would take port 443, on which
// many images listen whether or not croft.yaml says so.
func (e *expander) providerPeer() []podman.Peer {
	signIn, signsIn := e.plan.SignInCall(e.unit.Component)
	if !signsIn {
		return nil
	}
	address, isReal := e.entrance(signIn)
	if !isReal {
		return nil
	}
	return []podman.Peer{{
		Name: signIn.Component, Hostnames: []string{e.providerHost()},
		Forwards: []podman.Forward{forwardToEntrance(httpsPort, address)},
	}}
}
