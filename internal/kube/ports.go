package kube

import "github.com/croft/croft/internal/plan"

// DNSPort is the port of every name server, the cluster's included.
const DNSPort = 53

// A K3sPort is a port of a node on which k3s listens.
type K3sPort struct {
	plan.Socket
	// LoopbackOnly is unset for one that it has on every address.
	LoopbackOnly bool
}

// K3sPorts lists those of an agent or of the server.
func K3sPorts(isServer bool) []K3sPort {
	ports := []K3sPort{
		{Socket: plan.Socket{Number: 10250}},                    // the kubelet
		{Socket: plan.Socket{Number: 8472, Protocol: plan.UDP}}, // flannel
	}
	// These are the way to the API, containerd's streams, and the health and metrics of the kubelet and kube-proxy.
	onLoopback := []int{6444, 10010, 10248, 10249, 10256}
	if isServer {
		ports = append(ports, K3sPort{Socket: plan.Socket{Number: 6443}})
		onLoopback = append(onLoopback, 10257, 10258, 10259) // the controllers and the scheduler
	}
	for _, number := range onLoopback {
		ports = append(ports, K3sPort{plan.Socket{Number: number}, true})
	}
	return ports
}
