package kube

import (
	"fmt"
	"net/netip"
	"strings"
)

// These are k3s's defaults, on which the network policies and the hosts' firewall rely.
var (
	podNetwork     = netip.MustParsePrefix("10.42.0.0/16")
	serviceNetwork = netip.MustParsePrefix("10.43.0.0/16")
)

// PodNetwork returns the network that holds every pod.
func PodNetwork() netip.Prefix { return podNetwork }

// ServiceNetwork returns the network that holds every Service's address.
func ServiceNetwork() netip.Prefix { return serviceNetwork }

// PodSubnets lists the first address of each pod subnet that the tree provides for, with a prefix length. k3s assigns
// them as nodes join.
func PodSubnets(bits int) []string {
	subnets := make([]string, 32)
	for i := range subnets {
		first := podNetwork.Addr().As4()
		first[2] = byte(i)
		subnets[i] = netip.PrefixFrom(netip.AddrFrom4(first), bits).String()
	}
	return subnets
}

// The range of k3s's NodePorts. Its network policies pass whatever a pod sends to such a port of its own node.
const (
	FirstNodePort = 30000
	LastNodePort  = 32767
)

// HostnameDoubt says why a pod may not find a host that other machines of the LAN find, and what to do. It returns ""
// if there is no such reason.
func HostnameDoubt(host string) string {
	const remedy = "; give the server's address, or a full name that the nodes' DNS knows"
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	isSingleLabel := name != "" && name != "localhost" && !strings.ContainsAny(name, ".:")
	switch {
	case strings.HasSuffix(name, ".local") && !strings.HasSuffix(name, ".cluster.local"):
		return "has a name in .local, and pods have no mDNS" + remedy
	case isSingleLabel:
		return "has a name with no domain, and pods do not have the LAN's search domains" + remedy
	}
	return ""
}

// MeshAddressObstacle says why a node of a cluster cannot have a mesh address, and what to do. It returns "" if the
// node can, or if text is no address.
func MeshAddressObstacle(text string) string {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return ""
	}
	const overlap = "the address is inside %s, which k3s uses for %s; give the mesh another range"
	switch address = address.Unmap(); {
	case address.IsLoopback():
		return "the address is loopback, at which no pod or other node can reach it; " +
			"give the node's address on the mesh, or on the LAN if it is the only node"
	case podNetwork.Contains(address):
		return fmt.Sprintf(overlap, podNetwork, "pods")
	case serviceNetwork.Contains(address):
		return fmt.Sprintf(overlap, serviceNetwork, "Services")
	}
	return ""
}
