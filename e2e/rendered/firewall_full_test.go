//go:build full

package rendered

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/e2e/lab"
)

// closed is what an attempt gets that the firewall stops.
const closed = ""

// An attempt is a connection to ADDRESS:PORT/PROTOCOL, and the address that the server has to see it come from.
type attempt struct {
	from       lab.Network
	to, seenAs string
}

// checkAttempts makes them all at once. Those that have to fail go on until a second after the others have succeeded.
func checkAttempts(t *testing.T, attempts []attempt) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var succeeding, failing sync.WaitGroup
	answers := make([]string, len(attempts))
	for i, a := range attempts {
		group := &succeeding
		if a.seenAs == closed {
			group = &failing
		}
		group.Go(func() { answers[i] = askAddress(ctx, a.from.DialContext, a.to) })
	}
	succeeding.Wait()
	time.AfterFunc(time.Second, cancel)
	failing.Wait()
	for i, a := range attempts {
		equal(t, fmt.Sprintf("the answer to attempt %d, at %s", i+1, a.to), answers[i], a.seenAs)
	}
}

// tellClients serves at each ADDRESS:PORT/PROTOCOL, and tells clients their addresses.
func tellClients(t *testing.T, network lab.Network, sockets ...string) {
	t.Helper()
	for _, socket := range sockets {
		if address, isUDP := strings.CutSuffix(socket, "/udp"); isUDP {
			conn, err := network.ListenPacket(address)
			check(t, err)
			t.Cleanup(func() { check(t, conn.Close()) })
			go tellOverUDP(conn)
			continue
		}
		listener, err := network.Listen(strings.TrimSuffix(socket, "/tcp"))
		check(t, err)
		t.Cleanup(func() { check(t, listener.Close()) })
		go tellOverTCP(listener)
	}
}

// A wiredSite is the lab's network with no Kubernetes, and so with no policies: only the firewall decides.
type wiredSite struct {
	*lab.Lab
	t       *testing.T
	folder  folder
	cluster *cluster
}

func wire(t *testing.T, source string) *wiredSite {
	t.Helper()
	l, err := lab.StartNetwork(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	s := &wiredSite{Lab: l, t: t, folder: newFolder(t, source)}
	s.cluster = s.folder.deploy(source)
	return s
}

func (s *wiredSite) run(host *lab.Host, script string, args ...string) string {
	s.t.Helper()
	out, err := host.Run(s.t.Context(), "bash", append([]string{"-eo", "pipefail", "-c", script, "bash"}, args...)...)
	check(s.t, err)
	return out
}

func (s *wiredSite) loadFirewall(nodes ...*lab.Node) {
	s.t.Helper()
	for _, node := range nodes {
		script := filepath.Join(s.folder.dir, "hosts", node.Name, "install.sh")
		s.run(&node.Host, `bash "$1" firewall | nft --file /dev/stdin`, script)
	}
}

// addPod gives a pod its network with k3s's own plugins. Arguments: its name, the node's subnet and its host ports.
const addPod = `
ip netns add "$1"
export CNI_COMMAND=ADD CNI_CONTAINERID=$1 CNI_NETNS=/run/netns/$1 CNI_IFNAME=eth0 CNI_PATH=/usr/lib/cni
head='"cniVersion": "1.0.0", "name": "cbr0"'
result=$($CNI_PATH/bridge <<<"{$head, \"type\": \"bridge\", \"bridge\": \"cni0\", \"isDefaultGateway\": true,
	\"ipam\": {\"type\": \"host-local\", \"subnet\": \"$2\"}}")
$CNI_PATH/portmap <<<"{$head, \"type\": \"portmap\", \"prevResult\": $result,
	\"runtimeConfig\": {\"portMappings\": $3}}"
`

// A wiredPod tells its clients their addresses at each port that its workload declares.
type wiredPod struct {
	lab.Network
	address string
}

func (s *wiredSite) startPod(node *lab.Node, workload string) wiredPod {
	s.t.Helper()
	mappings, sockets := []corev1.ContainerPort{}, []string{}
	for _, port := range s.cluster.pod(workload).Spec.Containers[0].Ports {
		port.Protocol = corev1.Protocol(protocolOf(port))
		sockets = append(sockets, fmt.Sprintf(":%d/%s", port.ContainerPort, port.Protocol))
		if port.HostPort != 0 {
			mappings = append(mappings, port)
		}
	}
	encoded, err := json.Marshal(mappings)
	check(s.t, err)
	subnet := map[*lab.Node]string{s.Core: "10.42.0.0/24", s.Gate: "10.42.1.0/24"}[node]
	var result struct{ IPs []struct{ Address string } }
	check(s.t, json.Unmarshal([]byte(s.run(&node.Host, addPod, workload, subnet, string(encoded))), &result))
	address, _, _ := strings.Cut(result.IPs[0].Address, "/")
	network, err := s.PodNetwork(corev1.Pod{
		Spec: corev1.PodSpec{NodeName: node.Name}, Status: corev1.PodStatus{PodIP: address},
	})
	check(s.t, err)
	tellClients(s.t, network, sockets...)
	return wiredPod{network, address}
}

// connectsAs reports whether a user of a node can connect to a TCP port.
func (s *wiredSite) connectsAs(node *lab.Node, uid, address, port string) bool {
	const script = `setpriv --reuid "$1" bash -c 'cat <"/dev/tcp/$0/$1"' "$2" "$3" 2>&1 || true`
	out := s.run(&node.Host, script, uid, address, port)
	isRefused := strings.Contains(out, "Connection refused")
	if !isRefused && !strings.HasPrefix(out, "10") {
		s.t.Fatalf("the user %s at %s:%s: %s", uid, address, port, out)
	}
	return !isRefused
}

const (
	coreIP, gateIP, publicIP  = "100.64.0.11", "100.64.0.12", "203.0.113.10"
	workstationIP, strangerIP = "100.64.0.2", "203.0.113.99"
)

func TestFullTheFirewallOpensWhatIsPublishedAndConfinesTheHostsNetwork(t *testing.T) {
	s := wire(t, withPorts)
	s.loadFirewall(s.Core, s.Gate)
	git, panel := s.startPod(s.Gate, "git"), s.startPod(s.Gate, "panel")
	s.startPod(s.Gate, "names")
	mqtt, mail := s.startPod(s.Core, "mqtt"), s.startPod(s.Core, "mail")
	// These stand for hub, the edge's relay and systemd-resolved.
	tellClients(t, s.Core.Network, ":8123/tcp", ":22000/tcp")
	tellClients(t, s.Gate.Network, publicIP+":25/tcp", publicIP+":9987/udp", "127.0.0.53:53/udp")
	// A neighbour of the public address can route to the others.
	s.run(s.Outsider, "for to; do ip route add $to via "+publicIP+"; done", gateIP, "10.42.0.0/16")

	stranger, member := s.Outsider.Network, s.Workstation.Network
	checkAttempts(t, []attempt{
		{stranger, publicIP + ":2222/tcp", strangerIP},
		{stranger, publicIP + ":53/udp", strangerIP},
		{stranger, publicIP + ":25/tcp", strangerIP},
		{stranger, publicIP + ":9987/udp", strangerIP},
		{stranger, gateIP + ":2222/tcp", closed},
		{stranger, gateIP + ":8800/tcp", closed},
		{stranger, publicIP + ":8800/tcp", closed},
		{stranger, git.address + ":22/tcp", closed},
		{stranger, git.address + ":9000/tcp", closed},

		{member, gateIP + ":2222/tcp", workstationIP},
		{member, gateIP + ":53/udp", workstationIP},
		{member, gateIP + ":8800/tcp", workstationIP},
		{member, coreIP + ":1883/tcp", workstationIP},
		{member, coreIP + ":25/tcp", workstationIP},
		{member, coreIP + ":9987/udp", workstationIP},
		{member, coreIP + ":22000/tcp", workstationIP},
		{member, coreIP + ":8123/tcp", closed},

		// The ingress, the kubelet and pods reach hub, these only at the address that their policies know.
		{s.Gate.Network, coreIP + ":8123/tcp", gateIP},
		{s.Core.Network, coreIP + ":8123/tcp", coreIP},
		{panel.Network, coreIP + ":8123/tcp", gateIP},
		{mqtt.Network, coreIP + ":8123/tcp", mqtt.address},
		{mqtt.Network, "10.42.0.1:8123/tcp", closed},
		{mqtt.Network, "10.42.0.1:22000/tcp", closed},
		{panel.Network, "10.42.0.1:8123/tcp", closed},

		{s.Gate.Network, "127.0.0.53:53/udp", "127.0.0.1"},
	})

	for _, c := range []struct {
		uid, address, port string
		want               bool
	}{
		{"1000", mqtt.address, "1883", true}, // hub calls it
		{"1000", mail.address, "2525", false},
		{"1000", git.address, "3000", false},
		{"1000", gateIP, "2222", true}, // as anyone on the mesh can
		{"1000", coreIP, "1883", true},
		{"1000", coreIP, "25", false}, // mail's pod would take it for the node
		{"65532", coreIP, "25", true},
		{"0", git.address, "3000", true},
		{"65532", mail.address, "2525", true},
	} {
		equal(t, fmt.Sprintf("%+v", c), s.connectsAs(s.Core, c.uid, c.address, c.port), c.want)
	}

	t.Log("a port that is no longer public, while its pod is still the old one")
	s.folder.render(edit(t, withPorts, "2222, expose: edge", "2222, expose: internal"))
	s.loadFirewall(s.Gate)
	checkAttempts(t, []attempt{
		{stranger, publicIP + ":2222/tcp", closed},
		{member, gateIP + ":2222/tcp", workstationIP},
	})

	t.Log("an app on the host's network declares the port of SSH, or the one that the mesh is found to use")
	const overSSH = `cd "$1"; sed -i "s/^MESH_PORTS=.*/MESH_PORTS=51999/" node.conf
		! SSH_CONNECTION="100.64.0.2 50000 100.64.0.11 2200" bash install.sh firewall 2>&1`
	for port, want := range map[string]string{
		"2200":                         "2200/tcp, where SSH listens",
		"{port: 51999, protocol: udp}": "51999/udp, which the mesh uses",
	} {
		source := edit(t, withPorts, "{port: 22000, expose: internal}", port)
		f := newFolder(t, source)
		f.render(source)
		if out := s.run(&s.Core.Host, overSSH, filepath.Join(f.dir, "hosts", "core")); !strings.Contains(out, want) {
			t.Errorf("want %q, got %q", want, out)
		}
	}
}

func TestFullAtASharedAddressTheFirewallTrustsNoSubnet(t *testing.T) {
	// The lab's mesh is the LAN here, and of its machines only the workstation is private.
	ontoLab := strings.NewReplacer("mini:", "core:", "192.168.1.10", coreIP, "192.168.1.0/24", workstationIP)
	home := ontoLab.Replace(atHome)
	s := wire(t, home)
	s.loadFirewall(s.Core)
	dns := s.startPod(s.Core, "dns")
	s.startPod(s.Core, "git")
	tellClients(t, s.Core.Network, ":22/tcp", ":80/tcp", ":443/tcp", ":8123/tcp", ":5353/udp", "127.0.0.53:53/udp")
	ownPorts := []string{":6443/tcp", ":10250/tcp", ":8081/tcp", ":8082/tcp", ":9100/tcp"}
	tellClients(t, s.Core.Network, ownPorts...)

	private, neighbour := s.Workstation.Network, s.Gate.Network
	attempts := []attempt{
		{private, coreIP + ":8123/tcp", closed},
		{neighbour, coreIP + ":8123/tcp", closed},
		{s.Core.Network, coreIP + ":8123/tcp", coreIP},
		{s.Core.Network, "127.0.0.53:53/udp", "127.0.0.1"},
		{s.Core.Network, "127.0.0.1:6443/tcp", "127.0.0.1"},
	}
	for _, port := range []string{":22/tcp", ":80/tcp", ":443/tcp", ":2222/tcp"} {
		attempts = append(attempts,
			attempt{private, coreIP + port, workstationIP}, attempt{neighbour, coreIP + port, gateIP})
	}
	for _, port := range []string{":53/tcp", ":53/udp", ":5353/udp"} {
		attempts = append(attempts,
			attempt{private, coreIP + port, workstationIP}, attempt{neighbour, coreIP + port, closed})
	}
	for _, port := range ownPorts {
		attempts = append(attempts,
			attempt{private, coreIP + port, closed}, attempt{neighbour, coreIP + port, closed},
			attempt{dns.Network, coreIP + port, dns.address}, attempt{s.Core.Network, coreIP + port, coreIP})
	}
	checkAttempts(t, attempts)

	t.Log("the neighbour becomes a node")
	s.folder.render(edit(t, home, "bind: "+coreIP+"}", "bind: "+coreIP+", server: true}\n  gate: {mesh: "+gateIP+"}"))
	s.loadFirewall(s.Core, s.Gate)
	tellClients(t, s.Gate.Network, ":10250/tcp")
	checkAttempts(t, []attempt{
		{neighbour, coreIP + ":6443/tcp", gateIP},
		{neighbour, dns.address + ":53/tcp", "10.42.1.0"},
		{dns.Network, gateIP + ":10250/tcp", coreIP},
		{private, coreIP + ":6443/tcp", closed},
		{private, gateIP + ":10250/tcp", closed},
	})
}
