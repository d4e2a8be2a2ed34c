package platform

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/grafana"
	"github.com/croft/croft/internal/platform/infisical"
	"github.com/croft/croft/internal/platform/pocketid"
	"github.com/croft/croft/internal/spec"
)

// CheckCluster finds the mistakes that matter only to a cluster. It is a [spec.Check].
func CheckCluster(s *spec.Spec, report func(spec.Path, string)) {
	definitions := Definitions(s)
	for _, d := range definitions {
		ingress := d.Role == plan.InternalIngress || d.Role == plan.EdgeIngress
		if runs := d.Cluster != nil && !d.Off; !runs && len(s.Patches[d.Name]) > 0 {
			report(spec.Path{"patches", d.Name}, d.Name+" does not run in the cluster, so there is nothing to patch")
		}
		if _, given := s.Versions[d.Name]; given && (d.Cluster == nil || d.Role == plan.NameServer) {
			report(spec.Path{"versions", d.Name}, d.Name+" has no image or chart of its own")
		}
		switch {
		case ingress && d.Node != s.IngressNode():
			report(spec.Path{"components", d.Name, "node"}, "both ingresses run on the node with the public address, or else on the server")
		case d.App && d.Service != nil && strings.IndexFunc(d.Service.Name, unicode.IsDigit) == 0:
			report(spec.Path{"apps", d.Name, "service"}, "no Service's name starts with a digit; give service.name, the one that leads to the app's port")
		case d.App && d.Route != nil && d.Route.Exposure == plan.Edge && plan.Text(d.Route.Host) == s.Internal:
			report(spec.Path{"apps", d.Name, "host"}, "this is the name of the internal subdomain; set host to something else")
		}
	}
	checkHostPorts(s, definitions, report)
	checkOutside(s, report)
	infisical.Check(s, report)
	pocketid.Check(s, report)
	grafana.Check(s, report)
}

// checkOutside finds what a cluster needs in order to start, and would look for at an ingress that is not there yet.
func checkOutside(s *spec.Spec, report func(spec.Path, string)) {
	check := func(address string, at ...string) {
		if u, err := url.Parse(address); err == nil && strings.HasSuffix(strings.ToLower(u.Hostname()), "."+string(s.Internal+"."+s.Domain)) {
			report(at, "in the cluster, every name under the internal subdomain leads to the ingress; use another name, or an address")
		}
	}
	check(s.Secrets.Address, "secrets", "address")
	if s.Git != nil {
		check(s.Git.URL, "git", "url")
	}
}

// checkHostPorts finds two programs that would bind one port of one node.
func checkHostPorts(s *spec.Spec, definitions []plan.Definition, report func(spec.Path, string)) {
	type socket struct {
		node    string
		address plan.Text
		port    int
	}
	owners := map[socket]string{}
	for _, d := range definitions {
		for name, node := range s.Nodes {
			if d.Off || !d.OnHost() || d.Node != name && !d.EveryNode {
				continue
			}
			for _, port := range d.Ports {
				key := socket{name, node.Mesh, port.Number}
				if port.Network == plan.Public {
					key.address = cmp.Or(node.Bind, node.Public)
				}
				if owner, taken := owners[key]; taken {
					report(spec.Path{"nodes", name}, fmt.Sprintf(
						"%s and %s would both bind port %d of one address; the mesh address must differ from public and bind", owner, d.Name, port.Number))
				}
				owners[key] = d.Name
			}
		}
	}
}
