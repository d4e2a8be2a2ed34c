package podman

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// networks holds the bridge of each app that has a container on one.
//
// A network of their own is what lets two of an app's containers listen on the same port. Nothing on it depends on
// any one container, so each can restart alone.
type networks struct {
	mu      sync.Mutex
	bridges map[string]*bridge
}

// enrol gives a container and its peers their addresses, and writes its /etc/hosts. It may be called again.
func (n *networks) enrol(c Container) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	b, err := n.bridgeOf(c.Network)
	if err == nil && b != nil {
		err = errors.Join(b.enrol(c.Name), b.setPeers(c.Network.Peers))
	}
	if err != nil {
		return fmt.Errorf("make the network of its app: %w", err)
	}
	// The file is mounted, so it has to be written in place. A shorter one is cut only afterwards, and is never empty.
	file, err := os.OpenFile(filepath.Join(c.folder(), hostsFile), os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	size, err := file.WriteString(hostsOf(c, b))
	return errors.Join(err, file.Truncate(int64(size)), file.Chown(c.IDs.First, c.IDs.First), file.Close())
}

// bridgeOf returns nil for a network that has no bridge and needs none. The caller holds mu.
func (n *networks) bridgeOf(network Network) (*bridge, error) {
	if b := n.bridges[network.Name]; b != nil || len(network.Peers) == 0 {
		return b, nil
	}
	b, err := newBridge()
	if err == nil {
		n.bridges[network.Name] = b
	}
	return b, err
}

func hostsOf(c Container, b *bridge) string {
	// The ingress arrives on loopback, where a program that listens at its own name would otherwise not be.
	const everyAddress = "0.0.0.0"
	var hosts strings.Builder
	fmt.Fprintf(&hosts, "%s localhost\n%s %s\n", loopback, everyAddress, c.Name)
	for _, peer := range c.Network.Peers {
		address := b.addresses[peer.key()].String()
		if peer.Name == c.Name {
			address = everyAddress
		}
		for _, name := range peer.Hostnames {
			if name != c.Name {
				fmt.Fprintln(&hosts, address, name)
			}
		}
	}
	for _, name := range c.LoopbackNames {
		fmt.Fprintln(&hosts, loopback, name)
	}
	for _, host := range c.Hosts {
		if host.Name != c.Name {
			fmt.Fprintln(&hosts, host.Address, host.Name)
		}
	}
	return hosts.String()
}

// join connects an enrolled container, of which process is a part, unless it has no peers.
func (n *networks) join(c Container, process *handle) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	b := n.bridges[c.Network.Name]
	if b == nil || len(c.Network.Peers) == 0 {
		return nil
	}
	if err := b.connect(c.Name, process); err != nil {
		return fmt.Errorf("join the network of its app, which needs the kernel's module veth: %w", err)
	}
	return nil
}

// leave forgets a container that has ended, and with the last one its bridge.
func (n *networks) leave(c Container) {
	n.mu.Lock()
	defer n.mu.Unlock()
	b := n.bridges[c.Network.Name]
	if b == nil {
		return
	}
	if b.dismiss(c.Name); len(b.containers) == 0 {
		b.close()
		delete(n.bridges, c.Network.Name)
	}
}

// rewire brings a running container in step with its Network.
func (s *server) rewire(c Container) error {
	program := s.program(c.Name)
	if program == nil {
		return errNotRunning
	}
	if err := s.networks.enrol(c); err != nil {
		return err
	}
	return s.networks.join(c, program)
}
