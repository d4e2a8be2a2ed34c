package podman

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/relay"
	"github.com/croft/croft/internal/plan"
)

// An app that trusts the ingress to say who has signed in must not take another app's word for it. But through pasta,
// every connection from the machine's loopback has the same source. So the engine passes on calls between apps itself,
// from another address.
type relays struct {
	all []*relay.Relay
	// callers holds those for calls to the container.
	callers map[Port]*relay.Relay
}

// openRelays listens for the container's callers, and leads its own calls through relays where it asks for that.
func openRelays(c *Container) (_ *relays, err error) {
	r := &relays{callers: map[Port]*relay.Relay{}}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	for _, port := range c.Ports {
		if port.Callers == 0 {
			continue
		}
		if r.callers[port], err = r.listen(port.Protocol, port.Callers); err != nil {
			return nil, err
		}
	}
	c.Forwards = slices.Clone(c.Forwards)
	for i, forward := range c.Forwards {
		if !forward.AsCaller {
			continue
		}
		listener, err := r.listenWithin(forward.Protocol, c.RelayPorts)
		if err != nil {
			return nil, err
		}
		c.Forwards[i].Outside = listener.Port()
		go listener.Serve(forward.Dial)
	}
	return r, nil
}

// listenWithin takes the first free port of a range.
func (r *relays) listenWithin(protocol plan.Protocol, ports Range) (*relay.Relay, error) {
	for port := ports.First; ; port++ {
		if listener, err := r.listen(protocol, port); port >= ports.Last || !errors.Is(err, unix.EADDRINUSE) {
			return listener, err
		}
	}
}

func (r *relays) listen(protocol plan.Protocol, port int) (*relay.Relay, error) {
	listener, err := relay.Listen(protocol, loopback, port)
	if err == nil {
		r.all = append(r.all, listener)
	}
	return listener, err
}

// serveCallers passes calls on to the container of a program.
func (r *relays) serveCallers(program *handle) {
	addAddress := sync.OnceValue(func() error { return program.inNetwork(addCallerAddress) })
	for port, listener := range r.callers {
		go listener.Serve(func() (net.Conn, error) {
			if err := addAddress(); err != nil {
				return nil, err
			}
			return program.dial(port.Protocol, CallerAddress, port.Inside)
		})
	}
}

func (r *relays) close() {
	for _, listener := range r.all {
		listener.Close() // connections that are open end with the container
	}
}

// addCallerAddress gives the loopback interface of this thread's network a second address.
func addCallerAddress() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	set := func(operation uint, address string) error {
		request, _ := unix.NewIfreq("lo:callers") // the name is short enough
		value := netip.MustParseAddr(address).AsSlice()
		return errors.Join(request.SetInet4Addr(value), unix.IoctlIfreq(socket, operation, request))
	}
	err = errors.Join(set(unix.SIOCSIFADDR, CallerAddress), set(unix.SIOCSIFNETMASK, "255.255.255.255"))
	if err != nil {
		return fmt.Errorf("add the callers' address: %w", err)
	}
	return nil
}

// dial connects, inside the process's network, from one of its addresses to a port at the same address.
func (h *handle) dial(protocol plan.Protocol, address string, port int) (conn net.Conn, err error) {
	err = h.inNetwork(func() (err error) {
		conn, err = relay.Dial(protocol, address, address, port)
		return err
	})
	return conn, err
}
