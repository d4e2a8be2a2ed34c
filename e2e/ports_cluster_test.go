package e2e

import (
	"strings"
	"testing"
)

func TestARenderSaysWhichNodesAndWhichRouterANewPortConcerns(t *testing.T) {
	t.Parallel()
	const (
		script  = "install.sh as root, on the server first: core\n"
		forward = "Your router has to forward these ports to core: "
		first   = "Do so before you push"
	)
	p := makePlatform(t, "")
	p.Write("croft.yaml", `version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11, public: 203.0.113.10, bind: 192.168.1.10}
users:
  admin: {email: admin@example.com, groups: [administrators]}
apps:
  git:
    image: example.org/git:1
    ports:
      ssh: {port: 2222, expose: edge}
`)
	p.Croft("init")
	contains(t, p.render(), script, forward+"443/tcp, 2222/tcp\n")

	p.Edit("    ports:\n", "    ports:\n      agents: {port: 9000, expose: internal}\n")
	if out := p.render(); strings.Contains(out, "install.sh") || strings.Contains(out, forward) {
		t.Errorf("a port on the mesh needs nothing of the node:\n%s", out)
	}

	p.Edit("users:\n", "ingress: {http: true}\nusers:\n")
	contains(t, p.render(), script, first, forward+"80/tcp, 443/tcp, 2222/tcp\n")

	original := p.Read("croft.yaml")
	// after renders an edit, and checks what is said and what is not.
	after := func(old, replacement, unwanted string, wanted ...string) {
		t.Helper()
		p.Edit(old, replacement)
		out := p.render()
		if contains(t, out, wanted...); strings.Contains(out, unwanted) {
			t.Errorf("with %q, a render says %q:\n%s", replacement, unwanted, out)
		}
	}
	const hub = "  hub: {image: example.org/hub:1, login: none, port: 8123, network: host}\n"
	after("apps:\n", "apps:\n"+hub, "Your DNS", script)
	after(", network: host", "", first, script)
	after("port: 8123", "port: 8123, expose: edge", "*.", "hub.example.com")
	after("203.0.113.10", "203.0.113.11", "*.", "hub.example.com", "203.0.113.11")
	after("100.64.0.11", "100.64.0.12", "203.0.113.11", "*.", "100.64.0.12")
	after("8123, expose: edge", "8123", "needs these records", "no longer needs a record for: hub.example.com\n")
	after("2222, expose: edge", "2222", first, "can close: 2222/tcp\n")
	after("{http: true}", "{}", first, "can close: 80/tcp\n")

	p.Write("croft.yaml", original)
	p.Edit("port: 2222", "port: 22")
	for _, command := range []string{"render", "secrets list --local"} {
		p.Refused(command, "croft.yaml:13:", "apps.git.ports.ssh", "SSH has port 22/tcp already", "published")
	}
}
