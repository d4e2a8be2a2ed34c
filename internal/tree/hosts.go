package tree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree/checkout"
	"github.com/croft/croft/internal/tree/hosts"
)

// A host is a node, and the addresses that it has to be told, as croft.yaml spells them.
type host struct {
	hosts.Node
	mesh, edge, server plan.Text
	// peers holds the other nodes' mesh addresses, and private the private clients, if its firewall names them.
	peers   []plan.Text
	private []netip.Prefix
}

func (c Cluster) hosts(vault Vault) []host {
	var all []host
	site := c.Plan.Site
	var names []string
	for _, node := range site.Nodes {
		names = append(names, node.Name)
	}
	renewalTimes := hosts.RenewalTimes(site.ServerNode().Name, names)
	for _, node := range site.Nodes {
		h := host{Node: hosts.Node{
			Name: node.Name, Server: node.Server, Ingress: node.Ingress,
			Mesh: site.Mesh, RenewalTime: renewalTimes[node.Name], NFS: c.mountsNFS(node.Name),
			Firewall: c.firewall(node), LowestPort: c.lowestPort(node), ServesDNS: c.servesDNS(node.Name),
		}}
		h.findAddresses(site, node)
		h.Revision = h.revision(vault)
		all = append(all, h)
	}
	return all
}

// findAddresses takes only those that the node needs, so that a change to any other does not concern it.
func (h *host) findAddresses(site plan.Site, node plan.Node) {
	h.mesh = node.Mesh
	if len(h.Firewall.Public.All()) > 0 {
		h.edge = node.EdgeAddress()
	}
	if !node.Server {
		h.server = site.ServerNode().Mesh
	}
	for _, other := range site.Nodes {
		if other.Name != node.Name && h.Firewall.NeedsPeers() {
			h.peers = append(h.peers, other.Mesh)
		}
	}
	if len(h.Firewall.Private.All()) > 0 {
		h.private = site.Ingress.Private
	}
}

func (h *host) revision(vault Vault) string {
	inputs := []string{vault.Revision(kube.AgentToken.Name)}
	for _, address := range append([]plan.Text{h.mesh, h.edge, h.server}, h.peers...) {
		inputs = append(inputs, string(address), vault.Revision(secretName(address)))
	}
	for _, network := range h.private {
		inputs = append(inputs, network.String())
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", inputs)))
}

// mountsNFS reports whether a node mounts an export, for an app or to back it up.
func (c Cluster) mountsNFS(node string) bool {
	isExport := func(v plan.Volume) bool { return v.NFS != "" }
	mountsOne := func(u plan.Unit) bool { return u.Node == node && slices.ContainsFunc(u.Volumes, isExport) }
	backsUpOne := func(f plan.SharedFolder) bool { return f.Node == node && f.NFS != "" && f.Backup }
	return slices.ContainsFunc(c.Plan.Units, mountsOne) || slices.ContainsFunc(c.Plan.Site.Folders, backsUpOne)
}

// HostFiles returns the committed part of hosts/. Flux reads none of it.
func (c Cluster) HostFiles(vault Vault) ([]checkout.File, error) {
	var all []checkout.File
	for _, h := range c.hosts(vault) {
		files, err := h.Files()
		if err != nil {
			return nil, err
		}
		all = append(all, files...)
	}
	return all, nil
}

// HostValues returns the private part of hosts/, by node. Without the key, values is nil, and so is each node's
// content.
func (c Cluster) HostValues(vault Vault, values secrets.Values) (map[string][]byte, error) {
	if err := checkAddresses(c.DisclosedSite(values)); err != nil {
		return nil, err
	}
	contents := map[string][]byte{}
	for _, h := range c.hosts(vault) {
		if contents[h.Name] = nil; values == nil {
			continue
		}
		var err error
		if contents[h.Name], err = c.privateValues(h, values); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func (c Cluster) privateValues(h host, values secrets.Values) (_ []byte, err error) {
	address := func(source plan.Text) string {
		value, failure := c.valueOf(variable{source: source, form: "address"}, values)
		err = cmp.Or(err, failure)
		return value
	}
	filled := hosts.Values{
		MeshIP: address(h.mesh), EdgeIP: address(h.edge), ServerIP: address(h.server),
		AgentToken: values[kube.AgentToken.Name], Private: h.private,
	}
	for _, peer := range h.peers {
		filled.PeerIPs = append(filled.PeerIPs, address(peer))
	}
	if err != nil {
		return nil, err
	}
	if forwarded := h.Firewall.Public.Forwarded; len(forwarded) > 0 && strings.Contains(filled.EdgeIP, ":") {
		return nil, &AddressError{[]string{"nodes", h.Name}, "a secret gives the edge an IPv6 address, from which " +
			"no port can be forwarded to a pod; write the address here, and the edge relays " + forwarded.String()}
	}
	return h.Private(filled)
}
