package rendered

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/secrets"
)

// withPorts has a port of each kind on each of two nodes, and an app on the host's network.
const withPorts = bare + `apps:
  git:
    image: registry.test/git:1.0.0
    node: gate
    port: 3000
    ports:
      ssh: {port: 22, published: 2222, expose: edge}
      agents: 9000
  names:
    image: registry.test/names:1.0.0
    node: gate
    ports:
      dns: {port: 53, protocol: udp, expose: edge}
  panel:
    image: registry.test/panel:1.0.0
    node: gate
    port: 8000
    ports:
      web: {port: 8000, published: 8800, expose: internal}
    calls: [hub]
    env: {AGENTS: "((apps.git.host)):((apps.git.ports.agents))"}
  mail:
    image: registry.test/mail:1.0.0
    ports:
      smtp: {port: 2525, published: 25, expose: edge}
      voice: {port: 9987, protocol: udp, expose: edge}
  mqtt:
    image: registry.test/mqtt:1.0.0
    ports:
      mqtt: {port: 1883, expose: internal}
    services:
      bridge:
        image: registry.test/bridge:1.0.0
        port: 7000
        ports:
          sync: {port: 7001, published: 17001, expose: internal}
  hub:
    image: registry.test/hub:1.0.0
    network: host
    user: 1000
    port: 8123
    ports:
      sync: {port: 22000, expose: internal}
    database: true
    calls: [mqtt]
    env: {PROXIES: ((ingress.sources))}
`

// atHome has a name server and the like on a node that has one address for everything.
var atHome = soleNode(behindRouter, "{private: [192.168.1.0/24, 'fd00::/64', 10.0.0.0/8], http: true}") + `apps:
  dns:
    image: registry.test/dns:1.0.0
    ports:
      dns: {port: 53, protocol: udp, expose: internal}
      dns-tcp: {port: 53, expose: internal}
  git:
    image: registry.test/git:1.0.0
    ports:
      ssh: {port: 2222, expose: edge}
  hub:
    image: registry.test/hub:1.0.0
    network: host
    port: 8123
    ports:
      mdns: {port: 5353, protocol: udp, expose: internal}
`

// hostPorts lists what the kubelet forwards to a workload, each as ADDRESS:PORT:CONTAINER PORT/PROTOCOL.
func (c *cluster) hostPorts(workload string) (all []string) {
	for _, port := range c.pod(workload).Spec.Containers[0].Ports {
		if port.HostPort != 0 {
			inside := fmt.Sprint(port.ContainerPort, "/", protocolOf(port))
			all = append(all, fmt.Sprintf("%s:%d:%s", port.HostIP, port.HostPort, inside))
		}
	}
	return all
}

func protocolOf(port corev1.ContainerPort) string {
	if port.Protocol == corev1.ProtocolUDP {
		return "udp"
	}
	return "tcp"
}

func TestOneEntryPublishesAPortToItsClientsAndNoPod(t *testing.T) {
	files := render(t, withPorts, nil)
	files.checkHidden(t, "100.64.0.1", "203.0.113.10")
	c := reconcile(t, files, sharedKey)
	c.checkSound()
	for workload, want := range map[string][]string{
		"git":         {":2222:22/tcp"},
		"names":       {":53:53/udp"},
		"panel":       {"100.64.0.12:8800:8000/tcp"},
		"mail":        {"100.64.0.11:25:2525/tcp", "100.64.0.11:9987:9987/udp"},
		"mqtt":        {"100.64.0.11:1883:1883/tcp"},
		"mqtt-bridge": {"100.64.0.11:17001:7001/tcp"},
		"hub":         nil,
	} {
		equal(t, workload+"'s ports of the node", c.hostPorts(workload), want)
		o := c.pod(workload).owner
		equal(t, workload+"'s strategy", as[appsv1.Deployment](t, o).Spec.Strategy.Type, "Recreate")
		level := c.get("Namespace", "", o.Namespace).Labels["pod-security.kubernetes.io/enforce"]
		equal(t, workload+"'s Pod Security", level, "privileged")
	}
	hub := c.pod("hub").Spec
	equal(t, "hub has the node's network", hub.HostNetwork, true)
	equal(t, "hub's names", hub.DNSPolicy, corev1.DNSClusterFirstWithHostNet)
	equal(t, "where hub sees the ingress", c.run("hub").Env["PROXIES"], "100.64.0.12/32")

	const broker, bridge = "mqtt/mqtt", "mqtt/mqtt-bridge"
	c.checkCalls(
		call{fromIngress, "git", 3000}, call{fromIngress, "panel", 8000}, call{"panel", "git", 9000},
		call{fromOutside, "git", 22}, call{fromOutside, "panel", 8000},
		call{fromOutside, "names", 53 + overUDP}, call{fromClusterDNS, "names", 53 + overUDP},
		call{fromOutside, "mail", 2525}, call{fromOutside, "mail", 9987 + overUDP},
		call{fromOutside, broker, 1883}, call{fromOutside, bridge, 7001},
		// The edge's relay and hub call from a node.
		call{fromIngress, "mail", 2525}, call{fromIngress, "mail", 9987 + overUDP},
		call{fromIngress, "postgres", 5432}, call{fromIngress, broker, 1883},
		call{"gatus", "git", 3000}, call{"gatus", "git", 22}, call{"gatus", "git", 9000}, call{"gatus", "panel", 8000},
		call{"gatus", "mail", 2525}, call{"gatus", broker, 1883},
		call{"gatus", bridge, 7000}, call{"gatus", bridge, 7001},
	)
}

func TestAtASharedAddressAnInternalPortAdmitsOnlyPrivateClients(t *testing.T) {
	c := deploy(t, atHome)
	c.checkSound()
	// With no address, the kubelet would take 127.0.0.53 from systemd-resolved too.
	equal(t, "the name server", c.hostPorts("dns"), []string{"192.168.1.10:53:53/tcp", "192.168.1.10:53:53/udp"})
	equal(t, "the forge", c.hostPorts("git"), []string{"192.168.1.10:2222:2222/tcp"})
	c.checkCalls(
		call{fromLAN, "dns", 53}, call{fromLAN, "dns", 53 + overUDP},
		call{fromClusterDNS, "dns", 53}, call{fromClusterDNS, "dns", 53 + overUDP}, call{"gatus", "dns", 53},
		call{fromOutside, "git", 2222}, call{"gatus", "git", 2222},
	)
}

// closedTo lists all that an app's pods may not connect to, at the nodes and at some other addresses.
func (p policies) closedTo(app string) (closed []string) {
	ports := []int{1, 53, 443, 65535}
	for _, port := range []int{25, 1883, 2222, 8123, 8800, 17001, 22000} {
		ports = append(ports, port-1, port, port+1)
	}
	for _, address := range []string{"100.64.0.11", "100.64.0.12", "100.64.0.77", "10.42.1.7", "198.51.100.77"} {
		for _, port := range ports {
			for _, port := range []int{port, port + overUDP} {
				if !p.letOut(app, address, port) {
					closed = append(closed, address+":"+portName(port))
				}
			}
		}
	}
	return closed
}

// A pod that connects to a node has that node's address, or meets no policy, by the time that it arrives.
func TestAnAppReachesAnothersPortOfANodeOnlyIfItCallsIt(t *testing.T) {
	const (
		broker, bridge = "100.64.0.11:1883/tcp", "100.64.0.11:17001/tcp"
		web, sync      = "100.64.0.11:8123/tcp", "100.64.0.11:22000/tcp"
		panel          = "100.64.0.12:8800/tcp"
	)
	const ownPolicy = "patches:\n  names:\n    - resource: '{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, " +
		"metadata: {name: own, namespace: names}, spec: {podSelector: {}, policyTypes: [Egress]}}'\n"
	all := reconcile(t, render(t, withPorts+ownPolicy, nil), sharedKey, "policies").policies()
	for app, want := range map[string][]string{
		"git":   {broker, web, bridge, sync},
		"panel": {broker, bridge},
		"mail":  {web, sync, panel},
		"gatus": nil,
		"names": nil, // one more policy would undo its own
	} {
		equal(t, "what is closed to "+app, all.closedTo(app), want)
	}
}

func TestTheStatusPageProbesEachTCPPortOnce(t *testing.T) {
	c := reconcile(t, render(t, withPorts, nil), sharedKey, "gatus")
	type probe struct{ Name, Group, URL string }
	got := map[string]string{}
	for _, p := range configOf[struct{ Endpoints []probe }](c, "gatus", "config.yaml").Endpoints {
		if p.Group == "ports" || p.Group == "apps" && strings.Contains(p.URL, p.Name+".svc") {
			got[p.Name] = strings.Replace(p.URL, ".svc.cluster.local", "", 1)
		}
	}
	equal(t, "the probes", got, map[string]string{
		"git": "http://git.git:3000/", "git:22": "tcp://git.git:22", "git:9000": "tcp://git.git:9000",
		"hub": "http://hub.hub:8123/", "hub:22000": "tcp://hub.hub:22000",
		"mail": "tcp://mail.mail:2525", "panel": "http://panel.panel:8000/", "mqtt": "tcp://mqtt.mqtt:1883",
		"mqtt:7000 (bridge)": "tcp://bridge.mqtt:7000", "mqtt:7001 (bridge)": "tcp://bridge.mqtt:7001",
	})
}

func TestAnEdgePortGoesByWhatThePublicAddressIs(t *testing.T) {
	const git = "apps:\n  git: {image: registry.test/git:1.0.0, node: gate, ports: {ssh: {port: 2222, expose: edge}}}\n"
	for public, want := range map[string]struct{ Forwarded, Relayed []string }{
		", public: 203.0.113.10":  {[]string{":2222:2222/tcp"}, nil},
		", public: '2001:db8::1'": {[]string{"100.64.0.12:2222:2222/tcp"}, []string{"[2001:db8::1]:2222/tcp"}},
		"":                        {[]string{"100.64.0.12:2222:2222/tcp"}, nil},
	} {
		source := edit(t, bare, ", public: 203.0.113.10", public) + git
		c := reconcile(t, render(t, source, nil), sharedKey, "git", "traefik-edge")
		equal(t, "what is forwarded with"+public, c.hostPorts("git"), want.Forwarded)
		equal(t, "what is relayed with"+public, c.sockets(c.pod("traefik-edge"))[2:], want.Relayed)
	}

	source := edit(t, bare, "203.0.113.10", "((secret.PUBLIC))") + git
	f := newFolder(t, source)
	f.set(secrets.Values{"PUBLIC": "2001:db8::1"})
	if err := f.tryRender(source); !mentions(err, "nodes.gate", "IPv6", "2222/tcp") {
		t.Errorf("got %v", err)
	}
}

func TestARenderWarnsOfWhatAPortOrTheHostsNetworkLaysOpen(t *testing.T) {
	const (
		image      = "image: registry.test/app:1.0.0, "
		anyBackend = "apps.hub.network lets it connect to any backend as if it were the ingress"
		plex       = "network: host, user: 1000, port: 32400"
		neighbour  = "}\n  other: {" + image + "port: 80"
	)
	for _, c := range []struct{ source, apps, want string }{
		{bare, "network: host, port: 8123", anyBackend},
		{bare, "network: host, port: 8123, user: 0", anyBackend},
		{bare, "network: host, port: 8123, user: 65532", anyBackend},
		{bare, "network: host, port: 8123, user: 1000, capabilities: NET_RAW", anyBackend},
		{bare, "network: host, port: 8080, user: 1000, database: true", ""},
		{bare, "network: host, user: 1000, calls: [api]}\n  api: {" + image + "port: 8080",
			"connect to glance and gatus as"},
		{bare, "port: 80, ports: {web: {port: 80, expose: internal}}", "apps.hub.ports.web publishes the web port"},
		{bare, "port: 80, login: none, ports: {web: {port: 80, expose: internal}}", ""},
		{bare, "ports: {ssh: {port: 2222, expose: edge}}", ""},
		{bare, plex + neighbour, "apps.hub.network leaves port 32400/tcp open to every app on core"},
		{bare, plex + neighbour + ", node: gate", ""},
		{bare, plex + neighbour + ", calls: [hub]", ""},
		{bare, plex + ", login: none, ports: {web: {port: 32400, expose: edge}}" + neighbour, ""},
		{bare, "network: host, user: 1000, port: 32768" + neighbour, ""},
		{bare, "port: 32400" + neighbour, ""},
		{soleNode("{mesh: 100.64.0.11}", "{}"), "ports: {ssh: {port: 2222, expose: edge}}",
			"no node has a public address"},
	} {
		cluster, err := planned(c.source + "apps:\n  hub: {" + image + c.apps + "}\n")
		check(t, err)
		got := slices.DeleteFunc(cluster.Warnings(), func(w string) bool { return strings.Contains(w, "Pod Security") })
		text := strings.Join(got, "\n")
		if !strings.Contains(text, c.want) || c.want == "" && text != "" {
			t.Errorf("%s: want %q, got %q", c.apps, c.want, text)
		}
	}
}

func TestANodesFilesChangeOnlyForWhatItsFirewallHasToKnow(t *testing.T) {
	nodesFiles := func(source string) map[string]string {
		f := map[string]string{}
		c, err := planned(source)
		check(t, err)
		files, err := c.HostFiles(fixedVault{sharedStore, nil})
		check(t, err)
		for _, file := range files {
			f[strings.Split(file.Path, "/")[1]] += string(file.Content)
		}
		return f
	}
	before := nodesFiles(bare)
	for keys, want := range map[string][]string{
		"ports: {a: 9000}":                                   nil,
		"ports: {a: {port: 1883, expose: internal}}":         nil,
		"ports: {a: {port: 2222, expose: edge}}":             {"gate"},
		"node: gate, ports: {a: {port: 2222, expose: edge}}": {"gate"},
		"network: host, port: 8123":                          {"core"},
	} {
		after := nodesFiles(bare + "apps:\n  app: {image: registry.test/app:1.0.0, " + keys + "}\n")
		maps.DeleteFunc(after, func(node, files string) bool { return before[node] == files })
		equal(t, "the nodes that change with "+keys, slices.Sorted(maps.Keys(after)), want)
	}
}
