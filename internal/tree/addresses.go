package tree

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// An AddressError says why a cluster cannot have the addresses that it was given. It holds no node's address, which
// may be a secret.
type AddressError struct {
	// At holds the keys of croft.yaml that it is about.
	At       []string
	Obstacle string
}

func (e *AddressError) Error() string { return strings.Join(e.At, ".") + ": " + e.Obstacle }

// checkAddresses finds the mistakes that may show only in the values of secrets. It takes a disclosed site, and passes
// over the addresses that are still references.
func checkAddresses(site plan.Site) error {
	for _, node := range site.Nodes {
		if obstacle := kube.MeshAddressObstacle(string(node.Mesh)); obstacle != "" {
			return &AddressError{[]string{"nodes", node.Name, meshKey(node)}, obstacle}
		}
		if node.NoMesh && parseAddress(node.Mesh).Is6() {
			return &AddressError{[]string{"nodes", node.Name, meshKey(node)},
				"with no mesh, k3s has this address too, and its pod network needs IPv4; give an IPv4 address"}
		}
		if err := checkProxies(site.Ingress, node); err != nil {
			return err
		}
	}
	return checkSharing(site)
}

// meshKey returns the key that a node's mesh address comes from.
func meshKey(node plan.Node) string {
	switch {
	case !node.NoMesh:
		return "mesh"
	case node.Bind != "":
		return "bind"
	}
	return "public"
}

// checkSharing holds what the plan has assumed of the ingress node's addresses against what they are.
func checkSharing(site plan.Site) error {
	node := site.IngressNode()
	mesh, edge := parseAddress(node.Mesh), parseAddress(node.EdgeAddress())
	if areKnown := mesh.IsValid() && edge.IsValid(); !areKnown || node.Public == "" {
		return nil
	}
	switch shared := site.Ingress.SharedAddress; {
	case shared && mesh != edge:
		return &AddressError{[]string{"ingress", "private"}, "has no effect, since the secrets give " + node.Name +
			" a mesh address that the internal hosts have to themselves; remove it"}
	case !shared && mesh == edge:
		return &AddressError{[]string{"nodes", node.Name}, "the secrets give both ingresses one address, and " +
			"ingress.private is missing; say who may reach the internal hosts there, " +
			`as in "ingress: {private: [192.168.1.0/24]}"`}
	}
	return nil
}

// checkProxies refuses to trust a node from whose address others reach the edge as well.
func checkProxies(ingress plan.Ingress, node plan.Node) error {
	var address plan.Text
	var obstacle string
	switch {
	case ingress.SharedAddress && !node.Ingress:
		address = node.Mesh
		obstacle = "holds the address of " + node.Name + ", from which its pods reach the internal hosts; " +
			"narrow it, and run a tunnel on the ingress node or on a machine that is no node"
	case !ingress.SharedAddress && node.Ingress:
		address = node.EdgeAddress()
		obstacle = "holds the edge's own address, from which it hears everyone on the mesh, so they could claim to " +
			"be any client; narrow it, or for a tunnel on " + node.Name + ", leave out that node's public address"
	}
	holdsNode := func(proxy netip.Prefix) bool { return proxy.Contains(parseAddress(address)) }
	if i := slices.IndexFunc(ingress.TrustedProxies, holdsNode); i >= 0 {
		return &AddressError{[]string{"ingress", "trustedProxies", strconv.Itoa(i)}, obstacle}
	}
	return nil
}

// parseAddress returns an address that is not valid, and is in no network, for a text that is none.
func parseAddress(text plan.Text) netip.Addr {
	address, _ := netip.ParseAddr(string(text))
	return address.Unmap()
}

// internalRecordAddress returns the address at which private clients reach the internal hosts.
func internalRecordAddress(site plan.Site) plan.Text {
	node := site.IngressNode()
	// Behind a provider's NAT they all come from the internet, where the node's own address means nothing.
	comeFromOutside := site.Ingress.SharedAddress && !slices.ContainsFunc(site.Ingress.Private, plan.IsLocalNetwork)
	if comeFromOutside && node.Public != "" {
		return node.Public
	}
	return node.Mesh
}

// edgeRecordAddress says where the edge's hosts have to lead.
func edgeRecordAddress(site plan.Site) plan.Text {
	switch node := site.IngressNode(); {
	case node.Public != "":
		return node.Public
	case len(site.Ingress.TrustedProxies) > 0:
		return "your proxy, which leads to " + node.Mesh
	default:
		return node.Mesh
	}
}
