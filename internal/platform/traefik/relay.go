package traefik

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
)

// udpTimeout is how long a silent client keeps its session. It is what Linux allows one behind NAT; after Traefik's own
// three seconds, the app would see the client come back from another port.
const udpTimeout = "120s"

type udp struct {
	Routers  map[string]udpRouter  `yaml:"routers"`
	Services map[string]tcpService `yaml:"services"`
}

type udpRouter struct {
	EntryPoints []string `yaml:"entryPoints"`
	Service     string   `yaml:"service"`
}

// addRelays has the edge pass on the public ports of the apps that cannot have the public address themselves. It
// returns the arguments that open them.
func (i ingress) addRelays(config *dynamic) (args []plan.Text) {
	if i.exposure != plan.Edge {
		return nil
	}
	for _, c := range i.graph.Components() {
		for _, port := range c.Ports {
			if i.graph.Site.Publication(c, port) != plan.PublishedByRelay {
				continue
			}
			name := fmt.Sprintf("relay-%s-%d", port.Protocol, port.Publish.Number)
			option := plan.Text("--entryPoints." + name)
			args = append(args, option+".address="+plan.Ref("ports", websecure, "bind")+":"+
				plan.Text(port.PublishedSocket().String()))
			var backend tcpService
			backend.LoadBalancer.Servers[0].Address = c.Address(port.Name)
			if port.Protocol == plan.UDP {
				args = append(args, option+".udp.timeout="+udpTimeout)
				config.relayUDP(name, backend)
				continue
			}
			// An open session would otherwise hold up every stop, and so every public host, for ten seconds.
			args = append(args, option+".transport.lifeCycle.graceTimeOut=1s")
			config.relayTCP(name, backend)
		}
	}
	return args
}

// relayTCP asks for no TLS, so Traefik does not wait for the client to speak first, as one of SMTP never would.
func (d *dynamic) relayTCP(name string, backend tcpService) {
	if d.TCP == nil {
		d.TCP = &tcp{Routers: map[string]tcpRouter{}, Services: map[string]tcpService{}}
	}
	d.TCP.Routers[name] = tcpRouter{EntryPoints: []string{name}, Rule: "HostSNI(`*`)", Service: name}
	d.TCP.Services[name] = backend
}

func (d *dynamic) relayUDP(name string, backend tcpService) {
	if d.UDP == nil {
		d.UDP = &udp{Routers: map[string]udpRouter{}, Services: map[string]tcpService{}}
	}
	d.UDP.Routers[name] = udpRouter{EntryPoints: []string{name}, Service: name}
	d.UDP.Services[name] = backend
}
