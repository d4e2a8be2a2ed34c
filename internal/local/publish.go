package local

import (
	"cmp"
	"fmt"
	"net"
	"runtime"
	"slices"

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
}

// publications returns what the daemon has to do for the workload's published ports, and what the status says of them.
func (e *expander) publications() (publications []publication, listed []health.PublishedPort) {
	c := e.unit.Component
	for _, port := range c.PortsOf(e.workload.Name) {
		if !c.App || !port.IsPublished() {
			continue
		}
		number, to := e.ports[publishedKey(c, port)], e.portForCallers(c, port)
		if number != 0 {
			publications = append(publications, publication{socket{port.Protocol, number}, to})
		}
		listed = append(listed, health.PublishedPort{
			Name: port.ShortName(), Protocol: port.Protocol.String(),
			Host: publishedHost, Port: cmp.Or(number, to), Wanted: port.Publish.Number,
		})
	}
	return publications, listed
}

// publish makes the wanted publications the only ones.
func (t *portTable) publish(wanted []publication) error {
	for p, listener := range t.published {
		if !slices.Contains(wanted, p) {
			listener.Close()
			delete(t.published, p)
		}
	}
	for _, p := range wanted {
		if t.published[p] != nil {
			continue
		}
		listener, err := relay.Listen(p.Protocol, publishedHost, p.Number)
		if err != nil {
			return fmt.Errorf("publish a port: %w; run croft up again, and it chooses another", err)
		}
		t.published[p] = listener
		go listener.Serve(func() (net.Conn, error) { return dialAsCaller(p.Protocol, p.To) })
	}
	return nil
}

// isPublished reports whether the daemon itself listens on a socket, and so can give it up.
func (t *portTable) isPublished(s socket) bool {
	for p := range t.published {
		if p.socket == s {
			return true
		}
	}
	return false
}

func dialAsCaller(protocol plan.Protocol, port int) (net.Conn, error) {
	if runtime.GOOS != "linux" {
		return relay.Dial(protocol, loopback, loopback, port) // loopback has no other address there
	}
	return relay.Dial(protocol, podman.LocalCallerAddress, loopback, port)
}
