package relay

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"syscall"

	"github.com/croft/croft/internal/plan"
)

// ListenAt takes a port at any address, even one that the machine is yet to get.
func ListenAt(protocol plan.Protocol, at netip.AddrPort) (*Relay, error) {
	config := net.ListenConfig{Control: allowAnyAddress}
	if protocol == plan.UDP {
		conn, err := config.ListenPacket(context.Background(), "udp", at.String())
		if err != nil {
			return nil, err
		}
		return &Relay{udp: conn.(*net.UDPConn)}, nil
	}
	listener, err := config.Listen(context.Background(), "tcp", at.String())
	if err != nil {
		return nil, err
	}
	return &Relay{tcp: listener.(*net.TCPListener)}, nil
}

func allowAnyAddress(_, _ string, socket syscall.RawConn) (err error) {
	if runtime.GOOS != "linux" {
		return nil
	}
	const freeBind = 15 // IP_FREEBIND, which holds for IPv6 too
	controlErr := socket.Control(func(descriptor uintptr) {
		err = syscall.SetsockoptInt(int(descriptor), syscall.IPPROTO_IP, freeBind, 1)
	})
	return errors.Join(controlErr, err)
}

// Restrict turns away every client that is in none of some networks. It has to be called before Serve.
func (r *Relay) Restrict(networks []netip.Prefix) {
	r.refuses = func(client netip.Addr) bool {
		return !slices.ContainsFunc(networks, func(n netip.Prefix) bool { return n.Contains(client.Unmap()) })
	}
}

func (r *Relay) admits(client netip.AddrPort) bool {
	return r.refuses == nil || !r.refuses(client.Addr())
}
