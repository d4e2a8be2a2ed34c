//go:build full

package lab

import (
	"context"
	"log"
	"os"
	"path/filepath"

	"github.com/croft/croft/internal/programs"
)

// StartServer returns a lab for croft serve: the hosts of a home and the registry, with no Kubernetes. Core is the
// machine, which the test boots. Gate forwards every port to it, so only its own firewall keeps the outsider out.
func StartServer(ctx context.Context) (*Lab, error) {
	l := &Lab{isHome: true, isServer: true, log: log.New(os.Stderr, "lab: ", log.Ltime|log.Lmsgprefix)}
	return l.take(ctx, l.reserve, l.obtainACMEPrograms, l.makeAuthority, l.startHosts, l.connect, l.startRegistry)
}

func (l *Lab) obtainACMEPrograms(ctx context.Context) error {
	l.programs = map[string]string{}
	if err := l.findDebianPrograms(); err != nil {
		return err
	}
	cache, err := programs.DefaultDir()
	if err != nil {
		return err
	}
	return l.buildFixtures(ctx, filepath.Join(cache, "lab"), map[string]string{"pebble": fixtures["pebble"]})
}

// RegistryAccess returns what a booted node needs to pull from [Registry]: a line for its /etc/hosts, and the
// certificate of a CA to trust.
func (l *Lab) RegistryAccess() (hosts, certificate string, err error) {
	content, err := os.ReadFile(l.authority.file())
	return forgeAddress + " " + Registry, string(content), err
}

// Unplug takes the machine of [StartServer] off its network, and leaves it neither its address nor a route.
func (l *Lab) Unplug(ctx context.Context) error {
	_, err := l.Core.Run(ctx, "sh", "-c", "ip address flush dev mesh && ip link set mesh down")
	return err
}

// Plug undoes Unplug.
func (l *Lab) Plug(ctx context.Context) error {
	_, err := l.Core.Run(ctx, "sh", l.file("scripts/server.sh"), l.Core.Mesh, l.Gate.Mesh)
	return err
}
