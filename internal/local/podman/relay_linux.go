package podman

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// An app that trusts the ingress to say who has signed in must not take another app's word for it. But through pasta,
// every connection from the machine's loopback has the same source. So the engine passes on calls between apps itself,
// from another address.
type relays struct {
	listeners []*net.TCPListener
	// callers holds the listeners for calls to the container, by the port inside.
	callers map[int]*net.TCPListener
}

const dialTimeout = 3 * time.Second

// openRelays listens for the container's callers, and leads its own calls through relays where it asks for that.
func openRelays(c *Container) (_ *relays, err error) {
	r := &relays{callers: map[int]*net.TCPListener{}}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	for _, port := range c.Ports {
		if port.Callers == 0 {
			continue
		}
		if r.callers[port.Inside], err = r.listen(port.Callers); err != nil {
			return nil, err
		}
	}
	c.Forwards = slices.Clone(c.Forwards)
	for i, forward := range c.Forwards {
		if !forward.AsCaller {
			continue
		}
		listener, err := r.listen(0)
		if err != nil {
			return nil, err
		}
		c.Forwards[i].Outside = listener.Addr().(*net.TCPAddr).Port
		go relay(listener, func() (*net.TCPConn, error) {
			return dial(LocalCallerAddress, "127.0.0.1", forward.Outside)
		})
	}
	return r, nil
}

func (r *relays) listen(port int) (*net.TCPListener, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err == nil {
		r.listeners = append(r.listeners, listener)
	}
	return listener, err
}

// serveCallers passes calls on to the container of a program.
func (r *relays) serveCallers(program *handle) {
	addAddress := sync.OnceValue(func() error { return program.inNetwork(addCallerAddress) })
	for port, listener := range r.callers {
		go relay(listener, func() (*net.TCPConn, error) {
			if err := addAddress(); err != nil {
				return nil, err
			}
			return program.dial(CallerAddress, port)
		})
	}
}

func (r *relays) close() {
	for _, listener := range r.listeners {
		_ = listener.Close() // connections that are open end with the container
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
func (h *handle) dial(address string, port int) (conn *net.TCPConn, err error) {
	err = h.inNetwork(func() (err error) {
		conn, err = dial(address, address, port)
		return err
	})
	return conn, err
}

func dial(from, to string, port int) (*net.TCPConn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}, Timeout: dialTimeout}
	conn, err := dialer.Dial("tcp4", net.JoinHostPort(to, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// relay joins each connection that the listener accepts to a new one, until the listener is closed.
func relay(listener *net.TCPListener, connect func() (*net.TCPConn, error)) {
	for {
		caller, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // descriptors have run out, and some may come free
			continue
		}
		go func() {
			defer caller.Close()
			callee, err := connect()
			if err != nil {
				_ = caller.SetLinger(0) // the caller sees a reset, which is the nearest thing to a refusal
				return
			}
			defer callee.Close()
			var both sync.WaitGroup
			both.Go(func() { pass(caller, callee) })
			pass(callee, caller)
			both.Wait()
		}()
	}
}

// pass copies one direction. Its end leaves the other direction open, and its failure ends both.
func pass(from, to *net.TCPConn) {
	if _, err := io.Copy(to, from); err != nil {
		_, _ = from.Close(), to.Close()
		return
	}
	_ = to.CloseWrite() // the other direction notices a peer that has gone
}
