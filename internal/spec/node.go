package spec

import (
	"cmp"

	"github.com/croft/croft/internal/plan"
)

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
	Mesh   plan.Text `yaml:"mesh" form:"address" refs:"whole" doc:"Its address on the mesh. A sole node with a public address may leave it out."`
	Public plan.Text `yaml:"public" form:"address" refs:"whole" doc:"Its address on the internet. At most one node has one, and that node runs both ingresses."`
	Bind   plan.Text `yaml:"bind" form:"address" refs:"whole" doc:"Behind NAT, the local address that the public one is forwarded to."`
	Server bool      `yaml:"server" doc:"Marks the one node that runs the Kubernetes server and whatever names no node. A sole node is the server."`
}

// EdgeAddress returns the node's own address at which connections from the internet arrive.
func (n Node) EdgeAddress() plan.Text { return cmp.Or(n.Bind, n.Public, n.Mesh) }

// Mesh describes the private network between the nodes.
type Mesh struct {
	Interface string `yaml:"interface" form:"interface" doc:"The mesh's network interface on every node."`
	Port      int    `yaml:"port" min:"1" max:"65535" doc:"The mesh's own port, which the firewall leaves open."`
}

func (v *validator) nodes() {
	names := v.namesIn("nodes")
	roles, addresses := firstUse{}, firstUse{}
	var serverInDoubt bool
	for _, name := range names {
		at, node := Path{"nodes", name}, v.spec.Nodes[name]
		serverInDoubt = serverInDoubt || v.doubtful(at.with("server"))
		if len(names) == 1 && !v.written(at.with("server")) {
			node.Server = true
		}
		if node.Server {
			if other, taken := roles.claim("server", name); taken {
				v.fail(at.with("server"), "%s is the server already, and there is only one", other)
				node.Server = false
			}
		}
		if node.Public != "" {
			if other, taken := roles.claim("public", name); taken {
				v.fail(at.with("public"),
					"%s has a public address already, and only one node runs the ingresses", other)
				node.Public = ""
			}
		}
		if !v.given(at.with("mesh")) {
			v.nodeWithoutMesh(at, len(names) == 1)
		}
		if node.Bind != "" && !v.given(at.with("public")) {
			v.fail(at.with("bind"), "needs public, the address that is forwarded to this one")
		}
		if other, taken := addresses.claim(string(node.Mesh), name); taken {
			v.fail(at.with("mesh"), "%s has the same address", other)
		}
		v.spec.Nodes[name] = node
	}
	if len(names) > 0 && v.spec.Server() == "" && !serverInDoubt {
		v.report(v.locate(Path{"nodes"}), Path{"nodes"}, `no node is the server; give one "server: true"`)
	}
}

// nodeWithoutMesh checks that a node can do without a mesh.
func (v *validator) nodeWithoutMesh(at Path, isSole bool) {
	switch {
	case v.doubtful(at):
	case !v.written(at.with("public")):
		v.fail(at.with("mesh"), "is missing; expected an IP address, or ((secret.NAME))")
	case !isSole:
		v.fail(at.with("mesh"), "is missing; several nodes need a private network between them, "+
			"so give each its address on a mesh or on one LAN")
	default:
		for _, key := range []string{"interface", "port"} {
			if v.written(Path{"mesh", key}) {
				v.fail(Path{"mesh", key},
					"has no effect, since %s has no mesh address; give it one, or remove this", at)
			}
		}
	}
}
