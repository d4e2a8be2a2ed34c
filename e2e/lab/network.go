//go:build full

package lab

import (
	"context"
	"fmt"
	"os"
)

const (
	workstationAddress = "100.64.0.2"
	forgeAddress       = "100.64.0.3"
	outsiderAddress    = "203.0.113.99"
	publicRange        = "203.0.113.0/24"

	// These are k3s's defaults.
	podRange     = "10.42.0.0/16"
	serviceRange = "10.43.0.0/16"
	apiServiceIP = "10.43.0.1"
)

// A Node is a host that is part of the cluster.
type Node struct {
	Host
	// Mesh is its address on the mesh, and Public its address on the public side, if it has one.
	Mesh, Public string

	subnet int
}

func (n *Node) pods() string      { return n.tunnel() + "/24" }
func (n *Node) tunnel() string    { return fmt.Sprintf("10.42.%d.0", n.subnet) }
func (n *Node) tunnelMAC() string { return fmt.Sprintf("02:00:0a:2a:%02x:00", n.subnet) }

// connect lays the cables. Each is made inside a host, so none ever appears in the machine's own network.
func (l *Lab) connect(ctx context.Context) (err error) {
	run := func(h *Host, name string, args ...string) {
		if err == nil {
			_, err = h.Run(ctx, name, args...)
		}
	}
	script := func(h *Host, name string, args ...string) {
		run(h, "sh", append([]string{l.file("scripts/" + name)}, args...)...)
	}
	cable := func(from *Host, near string, to *Host, far string) {
		if err == nil {
			err = from.cable(ctx, near, to, far)
		}
	}

	for _, n := range []*Node{l.Core, l.Gate} {
		cable(l.Workstation, n.Name, &n.Host, "mesh")
	}
	for _, n := range l.Nodes() {
		if l.isServer {
			script(&n.Host, "server.sh", n.Mesh, l.Gate.Mesh)
			continue
		}
		script(&n.Host, "node.sh", n.Mesh, n.tunnel(), n.tunnelMAC(), podRange, serviceRange)
		for _, peer := range l.Nodes() {
			if peer != n {
				script(&n.Host, "peer.sh", peer.Mesh, peer.tunnel(), peer.tunnelMAC())
			}
		}
	}
	script(l.Workstation, "workstation.sh", workstationAddress, forgeAddress, l.Core.Name, l.Gate.Name)

	cable(l.Outsider, "public", &l.Gate.Host, "public")
	script(l.Outsider, "public.sh", outsiderAddress)
	script(&l.Gate.Host, "public.sh", l.Gate.Public)
	if l.isServer {
		script(&l.Gate.Host, "router.sh", l.Gate.Mesh, l.Core.Mesh)
		return err
	}
	if l.isHome {
		script(&l.Gate.Host, "router.sh", l.Gate.Mesh, l.Core.Mesh,
			"-p", "tcp", "-m", "multiport", "--dports", "80,443")
		run(&l.Core.Host, "ip", "route", "add", publicRange, "via", l.Gate.Mesh)
		return err
	}
	// A real server would reach this address through the internet.
	run(&l.Core.Host, "ip", "route", "add", l.Gate.Public, "via", l.Gate.Mesh)
	return err
}

// cable joins two hosts by a pair of devices with the given names.
func (h *Host) cable(ctx context.Context, near string, other *Host, far string) error {
	// The other host's processes cannot be seen from this one, so its namespace is handed over as a file.
	namespace, err := os.Open(other.namespace)
	if err != nil {
		return err
	}
	defer namespace.Close()
	cmd := h.Command(ctx, "ip", "link", "add", near, "type", "veth", "peer", "name", far, "netns", "/proc/self/fd/3")
	cmd.ExtraFiles = []*os.File{namespace}
	_, err = Output(cmd)
	return err
}
