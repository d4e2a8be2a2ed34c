package local

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/relay"
	"github.com/croft/croft/internal/plan"
)

// A publication has the daemon pass what arrives at a published port on to the port that the app's callers take. So
// the app never takes such a client for the ingress, and publishing a port restarts nothing.
type publication struct {
	socket
	To int
	// Owner names the workload.
	Owner string `json:",omitempty"`
}

// A publishedPort outlasts a change of its destination. Closing a port need not free it at once: a process that the
// daemon is starting holds a copy of every socket until it runs its program.
type publishedPort struct {
	*relay.Relay
	to atomic.Int64
}

// publications returns what the daemon has to do for the workload's published ports, and what the status says of them.
func (e *expander) publications() (publications []publication, listed []health.PublishedPort) {
	c := e.unit.Component
	for _, port := range c.PortsOf(e.workload.Name) {
		if !c.App || !port.IsPublished() {
			continue
		}
		if e.plan.Site.Served {
			listed = append(listed, e.listedOutside(port)...)
			continue
		}
		number, to := e.ports[publishedKey(c, port)], e.portForCallers(c, port)
		if number != 0 {
			publications = append(publications, publication{socket{port.Protocol, number}, to, e.name()})
		}
		listed = append(listed, health.PublishedPort{
			Name: port.ShortName(), Protocol: port.Protocol.String(),
			Host: publishedHost, Port: cmp.Or(number, to), Wanted: port.Publish.Number,
		})
	}
	return publications, listed
}

// publish makes the wanted publications the only ones, or changes nothing.
func (t *portTable) publish(wanted []publication) error {
	opened := map[socket]*publishedPort{}
	for _, p := range wanted {
		if t.isPublished(p.socket) || opened[p.socket] != nil {
			continue
		}
		listener, err := relay.Listen(p.Protocol, publishedHost, p.Number)
		if err != nil {
			for _, port := range opened {
				port.Close()
			}
			return fmt.Errorf("publish a port of %s: %w; run croft up again, and it chooses another", p.Owner, err)
		}
		opened[p.socket] = &publishedPort{Relay: listener}
	}
	for s, port := range t.published {
		if !slices.ContainsFunc(wanted, func(p publication) bool { return p.socket == s }) {
			port.Close()
			delete(t.published, s)
		}
	}
	maps.Copy(t.published, opened)
	for _, p := range wanted {
		t.published[p.socket].to.Store(int64(p.To))
	}
	for s, port := range opened {
		go port.Serve(func() (net.Conn, error) { return dialAsCaller(s.Protocol, int(port.to.Load())) })
	}
	return nil
}

// isPublished reports whether the daemon itself listens on a socket, and so can give it up.
func (t *portTable) isPublished(s socket) bool { return t.published[s] != nil }

func dialAsCaller(protocol plan.Protocol, port int) (net.Conn, error) {
	if runtime.GOOS != "linux" {
		return relay.Dial(protocol, loopback, loopback, port) // loopback has no other address there
	}
	return relay.Dial(protocol, podman.LocalCallerAddress, loopback, port)
}
