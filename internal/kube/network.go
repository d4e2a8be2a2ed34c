package kube

import (
	"fmt"
	"net/netip"
)

// These are k3s's defaults, on which the network policies and the hosts' firewall rely.
var (
	podNetwork     = netip.MustParsePrefix("10.42.0.0/16")
	serviceNetwork = netip.MustParsePrefix("10.43.0.0/16")
)

// PodNetwork returns the network that holds every pod.
func PodNetwork() netip.Prefix { return podNetwork }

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
