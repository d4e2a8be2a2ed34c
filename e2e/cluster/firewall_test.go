//go:build full

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/croft/croft/e2e/lab"
)

const admitEverything = `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: stray, namespace: site}
spec: {podSelector: {}, ingress: [{}]}
`

// The nodes have had their rules since before the bootstrap, so the other tests show that those admit enough.
func TestFullTheFirewallAdmitsOnlySSHTheMeshAndTheEdge(t *testing.T) {
	p, ctx := shared(t), t.Context()
	for _, port := range []string{":22", ":80", ":6443", ":51820"} {
		listener, err := p.Gate.Listen(port)
		must(t, err)
		defer listener.Close()
	}
	for _, port := range []string{":22", ":443", ":5000", ":51820"} {
		conn, err := p.Gate.ListenPacket(port)
		must(t, err)
		defer conn.Close()
		go echo(conn)
	}
	_, err := p.Kubectl(ctx, "create", "service", "nodeport", "stray", "--namespace=site",
		"--tcp=8080", "--node-port=30080")
	must(t, err)
	_, selectErr := p.Kubectl(ctx, "set", "selector", "service/stray", "--namespace=site",
		"app.kubernetes.io/name=site")
	// A neighbour of the public address can route to the others.
	_, routeErr := p.Outsider.Run(ctx, "ip", "route", "add", p.Gate.Mesh, "via", p.Gate.Public)
	t.Cleanup(func() {
		ctx := context.WithoutCancel(ctx)
		_, serviceErr := p.Kubectl(ctx, "delete", "service", "stray", "--namespace=site")
		_, routeErr := p.Outsider.Run(ctx, "ip", "route", "delete", p.Gate.Mesh)
		must(t, errors.Join(serviceErr, routeErr))
	})
	must(t, errors.Join(selectErr, routeErr))

	all := []string{
		"tcp/10250", "tcp/22", "tcp/443", "tcp/51820", "tcp/6443", "tcp/80", "tcp/8081", "tcp/8082", "tcp/9100",
		"udp/22", "udp/443", "udp/5000", "udp/51820",
	}
	must(t, differs(all, answering(ctx, p.Workstation, p.Gate.Mesh, all)))
	must(t, differs([]string{"tcp/22", "tcp/443", "udp/51820"}, answering(ctx, p.Outsider, p.Gate.Public, all)))
	// An answer over UDP would come from the public address, and be taken for silence.
	tcp := slices.DeleteFunc(all, func(port string) bool { return strings.HasPrefix(port, "udp") })
	must(t, differs([]string{"tcp/22"}, answering(ctx, p.Outsider, p.Gate.Mesh, tcp)))

	// The pod's own policy would hide whether the firewall holds.
	must(t, p.Apply(ctx, admitEverything))
	t.Cleanup(func() {
		_, err := p.Kubectl(context.WithoutCancel(ctx), "delete", "networkpolicy", "stray", "--namespace=site")
		must(t, err)
	})
	nodePort := []string{"tcp/30080"}
	eventually(t, "the NodePort", func(ctx context.Context) error {
		return differs(nodePort, answering(ctx, p.Workstation, p.Gate.Mesh, nodePort))
	})
	must(t, differs(nil, answering(ctx, p.Outsider, p.Gate.Public, nodePort)))
}

func echo(conn net.PacketConn) {
	for packet := make([]byte, 1); ; {
		_, sender, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		_, _ = conn.WriteTo(packet, sender) // the sender sees a failure as silence
	}
}

// answering returns those of ports, each PROTOCOL/NUMBER, that accept a connection or return a packet.
func answering(ctx context.Context, from *lab.Host, address string, ports []string) (open []string) {
	var (
		lock   sync.Mutex
		probes sync.WaitGroup
	)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	deadline, _ := ctx.Deadline()
	for _, port := range ports {
		probes.Go(func() {
			conn, err := from.DialContext(ctx, port[:3], net.JoinHostPort(address, port[4:]))
			if err != nil {
				return
			}
			defer conn.Close()
			if port[:3] == "udp" {
				_, writeErr := fmt.Fprint(conn, "x")
				deadlineErr := conn.SetDeadline(deadline)
				if _, err := conn.Read(make([]byte, 1)); errors.Join(writeErr, deadlineErr, err) != nil {
					return
				}
			}
			lock.Lock()
			defer lock.Unlock()
			open = append(open, port)
		})
	}
	probes.Wait()
	slices.Sort(open)
	return open
}
