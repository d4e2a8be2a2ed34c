package local

import (
	"encoding/json"
	"net/netip"
	"os"
	"slices"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// FirewallFile holds a [Firewall] as JSON. It is root's, has mode 0644, and exists only while that firewall is loaded
// before the server starts. Without it, a server refuses the host's network, and checks its internal ports' clients
// itself.
const FirewallFile = "/etc/croft/server-firewall.json"

// A Firewall says what the installed one enforces of the [Demands].
type Firewall struct {
	// Account is the uid that reaches the [ServerPorts].
	Account     int              `json:"account"`
	Private     []netip.Prefix   `json:"private,omitempty"`
	Ports       []PublishedPort  `json:"ports,omitempty"`
	HostNetwork []HostNetworkApp `json:"hostNetwork,omitempty"`
}

// Firewall describes one that meets the demands, for a server whose programs have a uid.
func (d Demands) Firewall(site plan.Site, account int) Firewall {
	return Firewall{Account: account, Private: site.Ingress.Private, Ports: d.Ports, HostNetwork: d.HostNetwork}
}

// installedFirewall returns nil unless root has installed one for the account.
func installedFirewall(a account) *Firewall {
	info, err := os.Stat(FirewallFile)
	if err != nil || ownerOf(info) != 0 || info.Mode()&0o022 != 0 {
		return nil
	}
	var firewall Firewall
	content, _ := os.ReadFile(FirewallFile) // one that cannot be read does not decode
	if json.Unmarshal(content, &firewall) != nil || firewall.Account != a.user().UID {
		return nil
	}
	return &firewall
}

// guards reports whether the firewall admits only a site's private clients to a port.
func (f *Firewall) guards(site plan.Site, port PublishedPort) bool {
	isSame := func(other PublishedPort) bool { return other.Socket == port.Socket && other.Exposure == port.Exposure }
	return f != nil && slices.Equal(f.Private, site.Ingress.Private) && slices.ContainsFunc(f.Ports, isSame)
}

// confines reports whether the firewall leads an app's users to its subnet, and nowhere else of the platform.
func (f *Firewall) confines(app HostNetworkApp) bool {
	return f != nil && slices.ContainsFunc(f.HostNetwork, func(known HostNetworkApp) bool {
		isUnknown := func(users podman.Range) bool { return !slices.Contains(known.Users, users) }
		isSame := known.Name == app.Name && known.Subnet == app.Subnet && slices.Equal(known.Listens, app.Listens)
		return isSame && !slices.ContainsFunc(app.Users, isUnknown)
	})
}
