package platform

import (
	"fmt"
	"strings"
	"testing"

	"github.com/croft/croft/internal/spec"
)

func TestAPortOfANodeHasOneOwner(t *testing.T) {
	const (
		apart = "nodes:\n  core: {mesh: 100.64.0.11, server: true}\n" +
			"  gate: {mesh: 100.64.0.12, public: 203.0.113.10}\nmesh: {port: 51820}\n"
		shared = "nodes:\n  mini: {mesh: 192.168.1.10, public: 203.0.113.10, bind: 192.168.1.10}\n" +
			"ingress: {private: 192.168.1.0/24, http: true}\n"
		onGate, onHost = "node: gate, ", "network: host, "
	)
	port := func(number int, keys string) string {
		return fmt.Sprintf("ports: {p: {port: %d, expose: %s}}", number, keys)
	}
	for _, c := range []struct{ site, a, b, want string }{
		{apart, port(1883, "internal"), port(1883, "internal"),
			`apps.b.ports.p: apps.a.ports.p has port 1883/tcp of the node core already; give it another number`},
		{apart, port(1883, "internal"), port(1883, "internal, protocol: udp"), ""},
		{apart, port(1883, "internal"), port(1883, "internal, published: 1884"), ""},
		{apart, port(1883, "internal"), port(1884, "internal, published: 1883"), "has port 1883/tcp"},
		{apart, port(1883, "internal"), port(1883, "none"), ""},
		{apart, port(1883, "internal"), onGate + port(1883, "internal"), ""},
		{apart, port(1883, "internal"), "services: {s: {image: example.org/s:1, " + port(1883, "edge") + "}}",
			"apps.b.services.s.ports.p: apps.a.ports.p has"},

		// An edge port has both addresses of the ingress node, whether or not it is relayed.
		{apart, port(2222, "edge"), onGate + port(2222, "internal"), "has port 2222/tcp of the node gate"},
		{apart, "port: 1", port(8082, "edge"), "traefik-internal has port 8082/tcp of the node gate"},
		{apart, port(2222, "edge"), onGate + port(2222, "edge"), "apps.a.ports.p has port 2222/tcp of the node gate"},
		{apart, onGate + port(2222, "internal"), onGate + port(2222, "edge"), "apps.a.ports.p has"},
		{apart, "port: 1", port(443, "internal"), ""},
		{apart, "port: 1", port(443, "edge"), "traefik-edge has port 443/tcp of the node gate"},
		{apart, "port: 1", port(443, "edge, protocol: udp"), ""},
		{apart, "port: 1", onGate + port(443, "internal"), "traefik-internal has"},
		{apart, "port: 1", onGate + port(8082, "internal"), "traefik-internal has"},
		{apart, "port: 1", port(80, "edge"), ""},
		{apart, "port: 1", port(9100, "internal"), "node-exporter has"},
		{apart, "port: 1", port(22, "internal"), "SSH has"},
		{apart, "port: 1", port(22, "edge, published: 2222"), ""},
		{apart, "port: 1", port(51820, "edge, protocol: udp"), "the mesh has port 51820/udp"},
		{apart, "port: 1", port(6443, "internal"), "k3s has"},
		{apart, "port: 1", onGate + port(6443, "internal"), ""},
		{apart, "port: 1", port(8472, "internal, protocol: udp"), "k3s has"},
		{apart, "port: 1", port(10256, "internal"), ""},

		{apart, "port: 1", onHost + "port: 10256",
			"apps.b.port: k3s has port 10256/tcp of the node core already; on the host's network"},
		{apart, "port: 8123", onHost + "port: 8123", ""},
		{apart, onHost + "port: 8123", onHost + "port: 8123", "apps.b.port: apps.a.port has"},
		{apart, onHost + port(8123, "none"), port(8123, "internal"), "apps.b.ports.p: apps.a.ports.p has"},
		{apart, "port: 1", onHost + "port: 8123, " + port(8123, "edge"), ""},
		{apart, onGate + port(8123, "edge"), onHost + "port: 8123, " + port(8123, "edge"), "of the node gate"},

		{shared, port(53, "internal"), port(53, "internal, protocol: udp"), ""},
		{shared, port(53, "internal"), port(53, "edge"), "apps.a.ports.p has port 53/tcp already"},
		{shared, "port: 1", port(80, "internal"), "traefik-edge has port 80/tcp"},
		{shared, "port: 1", port(8083, "edge"), ""},
		{shared, "port: 1", onHost + "port: 8083", "traefik-internal has"},
	} {
		source := "version: 1\ndomain: example.com\n" + c.site +
			"users:\n  admin: {email: admin@example.com, groups: [administrators]}\n" +
			"apps:\n  a: {image: example.org/a:1, " + c.a + "}\n  b: {image: example.org/b:1, " + c.b + "}\n"
		_, err := spec.Parse([]byte(source), t.TempDir(), Check)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s beside %s: want %q, got %v", c.b, c.a, c.want, err)
		}
	}
}
