//go:build full

package lab

import (
	"context"
	"io"
	"net"
)

// tunnelAddress is where the workstation of a home has the API server.
const tunnelAddress = "127.0.0.1:6443"

// StartHome is like Start, for one machine behind a router. The mesh's link is then a LAN, Core is the only node, and
// Gate is the router. That forwards the ports 80 and 443 of its public address to Core, for outsiders only.
func StartHome(ctx context.Context, w io.Writer) (*Lab, error) {
	return start(ctx, w, &Lab{isHome: true})
}

// openTunnel does what `ssh -L` would, since the firewall of a home's node closes the API server to the LAN.
func (l *Lab) openTunnel() error {
	listener, err := l.Workstation.Listen(tunnelAddress)
	if err != nil {
		return err
	}
	l.onClose(listener.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.forwardToAPIServer(client)
		}
	}()
	return nil
}

// forwardToAPIServer has nobody to tell of a failure but the client, who sees the connection end.
func (l *Lab) forwardToAPIServer(client net.Conn) {
	defer client.Close()
	server, err := l.Core.DialContext(context.Background(), "tcp", l.apiAddress())
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}
