package spec

import "github.com/croft/croft/internal/plan"

// Server returns the name of the node that runs the Kubernetes server.
func (s *Spec) Server() string {
	for name, node := range s.Nodes {
		if node.Server {
			return name
		}
	}
	return ""
}

// IngressNode returns the name of the node that runs both ingresses.
func (s *Spec) IngressNode() string {
	for name, node := range s.Nodes {
		if node.Public != "" {
			return name
		}
	}
	return s.Server()
}

// Node is one machine.
type Node struct {
	Mesh   plan.Text `yaml:"mesh" required:"true" form:"address" refs:"whole" doc:"Its address on the mesh."`
	Public plan.Text `yaml:"public" form:"address" refs:"whole" doc:"Its address on the internet. At most one node has one, and that node runs both ingresses."`
	Bind   plan.Text `yaml:"bind" form:"address" refs:"whole" doc:"Behind NAT, the local address that the public one is forwarded to."`
	Server bool      `yaml:"server" doc:"Marks the one node that runs the Kubernetes server and whatever names no node. A sole node is the server."`
}

// Mesh describes the private network between the nodes.
type Mesh struct {
	Interface string `yaml:"interface" form:"interface" doc:"The mesh's network interface on every node."`
	Port      int    `yaml:"port" min:"1" max:"65535" doc:"The mesh's own port, which the firewall leaves open."`
}
