package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/tree/hosts"
)

// guards fills in a node's firewall and fail2ban files for the server.
func (i *installation) guards(ctx context.Context, setup service.Setup) (service.Guards, error) {
	server := serverHost(i.plan, setup.Demands, setup.Account.UID)
	found, err := server.Survey(func(script string, variables []string) (string, error) {
		return i.machine.Survey(ctx, script, variables)
	})
	if err != nil {
		return service.Guards{}, err
	}
	// A later serve may come from elsewhere, and must not close the way that the installation came by.
	if last := i.machine.LastVisit(); !i.isAsked {
		found[hosts.OperatorIP] = last.OperatorIP
		found[hosts.TunnelPorts] = joinPorts(last.TunnelPorts, found[hosts.TunnelPorts])
	}
	files, err := server.Files(found)
	return service.Guards{
		Rules: files.Rules, FirewallUnit: files.FirewallUnit, Fail2ban: files.Fail2ban, Jail: files.Jail,
		Firewall: setup.Firewall(i.plan.Site, setup.Account.UID),
		Summary:  describeOpenings(server.Firewall, found),
		Open:     server.Open(),
		Visit:    service.Visit{OperatorIP: found[hosts.OperatorIP], TunnelPorts: found[hosts.TunnelPorts]},
	}, err
}

// joinPorts makes one list of several, in the order that a survey gives.
func joinPorts(lists ...string) string {
	ports := strings.Fields(strings.ReplaceAll(strings.Join(lists, " "), ",", " "))
	slices.SortFunc(ports, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	return strings.Join(slices.Compact(ports), ",")
}

// serverHost derives a server's rules from its plan.
func serverHost(planned *plan.Plan, demands local.Demands, account int) hosts.Server {
	rules := &hosts.ServerRules{
		Account: account, OwnPorts: hosts.Range(local.ServerPorts), HostAppSubnets: local.HostNetworkSubnets,
	}
	site := planned.Site
	f := hosts.Firewall{SharedAddress: site.Ingress.SharedAddress, Server: rules}
	for _, c := range planned.Components() {
		for _, port := range c.Ports {
			if port.ForClients && port.Network == plan.Public {
				f.Public.Bound = append(f.Public.Bound, port.Socket())
			} else if port.ForClients && port.Network == plan.Mesh {
				rules.Mesh = append(rules.Mesh, port.Socket())
			}
		}
	}
	for _, port := range demands.Ports {
		isPublic := port.Exposure == plan.Edge && site.FacesInternet()
		if isPublic {
			f.Public.Bound = append(f.Public.Bound, port.Socket)
		}
		if !f.SharedAddress {
			rules.Mesh = append(rules.Mesh, port.Socket)
		} else if !isPublic {
			f.Private.Bound = append(f.Private.Bound, port.Socket)
		}
		if !port.OnHostNetwork {
			rules.Relayed = append(rules.Relayed, port.Socket)
		}
	}
	for _, app := range demands.HostNetwork {
		confined := hosts.HostApp{Subnet: app.Subnet, Listens: app.Listens}
		for _, users := range app.Users {
			confined.Users = append(confined.Users, hosts.Range(users))
		}
		for _, port := range demands.Ports {
			if port.App == app.Name && port.OnHostNetwork {
				confined.Published = append(confined.Published, port.Socket)
			}
		}
		rules.HostApps = append(rules.HostApps, confined)
	}
	return hosts.Server{Site: site, Firewall: f}
}

// describeOpenings lists what a server's firewall admits, and from whom.
func describeOpenings(f hosts.Firewall, found hosts.Findings) string {
	openings := []string{"SSH on " + found[hosts.SSHPorts]}
	add := func(ports, whom string) {
		if ports != "" {
			openings = append(openings, ports+" for "+whom)
		}
	}
	add(found[hosts.TunnelPorts], "the tunnel")
	add(f.Public.All().String(), "everyone")
	add(f.Private.All().String(), "ingress.private")
	add(f.Server.Mesh.String(), "the mesh")
	return prose.List(openings)
}
