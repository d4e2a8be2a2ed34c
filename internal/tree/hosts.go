package tree

import (
	"cmp"
	"crypto/sha256"
	"fmt"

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
		h := host{mesh: node.Mesh, Node: hosts.Node{
			Name: node.Name, Server: node.Server, Ingress: node.Ingress,
			Mesh: site.Mesh, PublicPorts: c.publicPorts(node.Name), RenewalTime: renewalTimes[node.Name],
		}}
		if node.Ingress {
			h.LowestPort = c.lowestIngressPort()
		}
		if len(h.PublicPorts) > 0 {
			h.edge = cmp.Or(node.Bind, node.Public)
		}
		if !node.Server {
			h.server = site.ServerNode().Mesh
		}
		inputs := []string{vault.Revision(kube.AgentToken.Name)}
		for _, address := range []plan.Text{h.mesh, h.edge, h.server} {
			inputs = append(inputs, string(address), vault.Revision(secretName(address)))
		}
		h.Revision = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", inputs)))
		all = append(all, h)
	}
	return all
}

func (c Cluster) publicPorts(node string) (ports []int) {
	for _, unit := range c.Plan.Units {
		for _, port := range unit.Ports {
			if unit.Node == node && port.Network == plan.Public {
				ports = append(ports, port.Number)
			}
		}
	}
	return ports
}

func (c Cluster) lowestIngressPort() int {
	lowest := 443
	for _, unit := range c.Plan.Units {
		for _, port := range unit.Ports {
			if unit.Role == plan.InternalIngress || unit.Role == plan.EdgeIngress {
				lowest = min(lowest, port.Number)
			}
		}
	}
	return lowest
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
		AgentToken: values[kube.AgentToken.Name],
	}
	if err != nil {
		return nil, err
	}
	return h.Private(filled)
}
