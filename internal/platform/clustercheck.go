package platform

import (
	"cmp"
	"fmt"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// CheckCluster finds the mistakes that matter only to a cluster: those that any component can have, and then each
// component's own. It is a [spec.Check].
func CheckCluster(s *spec.Spec, report func(spec.Path, string)) {
	definitions := Definitions(s)
	for _, d := range definitions {
		if runs := d.Cluster != nil && !d.Off; !runs && len(d.Patches) > 0 {
			report(spec.Path{"patches", d.Name}, d.Name+" does not run in the cluster, so there is nothing to patch")
		}
		if _, given := s.Versions[d.Name]; given && d.Cluster == nil {
			report(spec.Path{"versions", d.Name}, d.Name+" has no image or chart of its own")
		}
	}
	for name, node := range s.Nodes {
		if obstacle := kube.MeshAddressObstacle(string(node.Mesh)); obstacle != "" {
			report(spec.Path{"nodes", name, "mesh"}, obstacle)
		}
		checkHostPorts(name, node, definitions, report)
	}
	for _, d := range definitions {
		if d.CheckCluster != nil {
			d.CheckCluster(func(at []string, message string) { report(at, message) })
		}
	}
}

// checkHostPorts finds two programs that would bind one port of a node.
func checkHostPorts(name string, node spec.Node, definitions []plan.Definition, report func(spec.Path, string)) {
	type socket struct {
		address  plan.Text
		port     int
		protocol plan.Protocol
	}
	owners := map[socket]string{}
	for _, d := range definitions {
		onThisNode := d.Node == name || d.EveryNode
		if d.Off || !d.OnHost() || !onThisNode {
			continue
		}
		for _, port := range d.Ports {
			key := socket{node.Mesh, port.Number, port.Protocol}
			if port.Network == plan.Public {
				key.address = cmp.Or(node.Bind, node.Public)
			}
			if owner, taken := owners[key]; taken {
				report(spec.Path{"nodes", name}, fmt.Sprintf("%s and %s would both bind port %d of one address; "+
					"the mesh address must differ from public and bind", owner, d.Name, port.Number))
			}
			owners[key] = d.Name
		}
	}
}
