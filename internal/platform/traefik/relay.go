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
			entryPoints := []string{name}
			args = append(args, entryPointArgs(name, websecure, port)...)
			// The cluster's DNS leads the app's hostname to this node's mesh address. On its own node the app has that.
			if c.Node != i.self.Node && !i.graph.Site.Ingress.SharedAddress {
				entryPoints = append(entryPoints, name+"-mesh")
				args = append(args, entryPointArgs(name+"-mesh", admin, port)...)
			}
			var backend tcpService
			backend.LoadBalancer.Servers[0].Address = c.Address(port.Name)
			if port.Protocol == plan.UDP {
				config.relayUDP(name, entryPoints, backend)
			} else {
				config.relayTCP(name, entryPoints, backend)
			}
		}
	}
	return args
}

// entryPointArgs opens an entry point for a published port, at the address of one of the edge's own ports.
func entryPointArgs(entryPoint, ownPort string, port plan.Port) []plan.Text {
	option := plan.Text("--entryPoints." + entryPoint)
	address := option + ".address=" + plan.Ref("ports", ownPort, "bind") + ":" +
		plan.Text(port.PublishedSocket().String())
	if port.Protocol == plan.UDP {
		return []plan.Text{address, option + ".udp.timeout=" + udpTimeout}
	}
	// An open session would otherwise hold up every stop, and so every public host, for ten seconds.
	return []plan.Text{address, option + ".transport.lifeCycle.graceTimeOut=1s"}
}

// relayTCP asks for no TLS, so Traefik does not wait for the client to speak first, as one of SMTP never would.
func (d *dynamic) relayTCP(name string, entryPoints []string, backend tcpService) {
	if d.TCP == nil {
		d.TCP = &tcp{Routers: map[string]tcpRouter{}, Services: map[string]tcpService{}}
	}
	d.TCP.Routers[name] = tcpRouter{EntryPoints: entryPoints, Rule: "HostSNI(`*`)", Service: name}
	d.TCP.Services[name] = backend
}

func (d *dynamic) relayUDP(name string, entryPoints []string, backend tcpService) {
	if d.UDP == nil {
		d.UDP = &udp{Routers: map[string]udpRouter{}, Services: map[string]tcpService{}}
	}
	d.UDP.Routers[name] = udpRouter{EntryPoints: entryPoints, Service: name}
	d.UDP.Services[name] = backend
}
