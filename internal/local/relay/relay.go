// Package relay passes what arrives at one TCP or UDP port on to another.
package relay

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/croft/croft/internal/plan"
)

const (
	dialTimeout = 3 * time.Second
	// retryDelay follows a failure to accept or to read. Descriptors may have run out, and some may come free.
	retryDelay = 100 * time.Millisecond
)

// A Relay holds a port. Exactly one of tcp and udp is set.
type Relay struct {
	tcp *net.TCPListener
	udp *net.UDPConn
	// refuses is nil if every client is admitted.
	refuses func(netip.Addr) bool
}

// A Connector makes the onward connection for one client, with [Dial].
type Connector func() (net.Conn, error)

// Listen takes a port at an IPv4 address, in the network of the calling thread. The port 0 is any that is free.
func Listen(protocol plan.Protocol, host string, port int) (r *Relay, err error) {
	r = &Relay{}
	if protocol == plan.UDP {
		r.udp, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(addressOf(host, port)))
	} else {
		r.tcp, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(addressOf(host, port)))
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Dial connects from one IPv4 address to a port at another, in the network of the calling thread.
func Dial(protocol plan.Protocol, from, to string, port int) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: net.TCPAddrFromAddrPort(addressOf(from, 0)), Timeout: dialTimeout}
	if protocol == plan.UDP {
		dialer.LocalAddr = net.UDPAddrFromAddrPort(addressOf(from, 0))
	}
	return dialer.Dial(protocol.String()+"4", addressOf(to, port).String())
}

func addressOf(host string, port int) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr(host), uint16(port))
}

// Port returns the number that the relay listens on.
func (r *Relay) Port() int {
	if r.udp != nil {
		return r.udp.LocalAddr().(*net.UDPAddr).Port
	}
	return r.tcp.Addr().(*net.TCPAddr).Port
}

// Serve gives each client a connection of its own, until the relay is closed.
func (r *Relay) Serve(connect Connector) {
	if r.udp != nil {
		r.serveDatagrams(connect)
	} else {
		r.serveStreams(connect)
	}
}

// Close frees the port. TCP connections that are open last until one of their ends closes.
func (r *Relay) Close() {
	// Nothing waits to be written.
	if r.udp != nil {
		_ = r.udp.Close()
	} else {
		_ = r.tcp.Close()
	}
}

func (r *Relay) serveStreams(connect Connector) {
	for {
		client, err := r.tcp.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryDelay)
			continue
		}
		go func() {
			defer client.Close()
			if !r.admits(client.RemoteAddr().(*net.TCPAddr).AddrPort()) {
				_ = client.SetLinger(0)
				return
			}
			conn, err := connect()
			if err != nil {
				_ = client.SetLinger(0) // the client sees a reset, which is the nearest thing to a refusal
				return
			}
			defer conn.Close()
			server := conn.(*net.TCPConn)
			var both sync.WaitGroup
			both.Go(func() { pass(client, server) })
			pass(server, client)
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
