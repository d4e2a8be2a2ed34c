//go:build full

package rendered

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/tree/checkout"
)

func TestFullHostScriptsPassShellCheck(t *testing.T) {
	f := newFolder(t, bare)
	f.render(bare)
	args := []string{
		"--external-sources", "--check-sourced", "install.sh",
		"await-mesh.sh", "follow-mesh.sh", "resolvers.sh", "renew.sh", "egress.sh",
	}
	cmd := exec.CommandContext(t.Context(), "shellcheck", args...)
	cmd.Dir = filepath.Join(f.dir, "hosts", "gate")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// internet is where the tests serve what a node would fetch.
const internet = "100.64.0.2:80"

// freshMachine gives it an operator, SSH on a port that is not the usual one, and an address to ask for its own.
const freshMachine = `
useradd --create-home --password '*' kim
install -D /dev/stdin /home/kim/.ssh/authorized_keys <<END
%s
END
echo 'kim ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/kim
echo 'Port 2222' >/etc/ssh/sshd_config.d/port.conf
systemctl enable ssh.service 2>/dev/null
install -D --mode=644 /dev/stdin /etc/systemd/system/croft-egress.service.d/sources.conf <<END
[Service]
Environment="SOURCES=http://` + internet + `/portal http://` + internet + `/address"
END
`

// A machine is a node with a real systemd, which its operator reaches by SSH.
type machine struct {
	*lab.Node
	t        *testing.T
	from     *lab.Host
	address  string
	key      ssh.Signer
	session  *ssh.Client
	powerOff func() string
}

func boot(t *testing.T, node *lab.Node, from *lab.Host, address string) *machine {
	t.Helper()
	m := &machine{Node: node, t: t, from: from, address: address, key: newKey(t)}
	t.Cleanup(func() { t.Log(m.powerOff()) })
	m.powerOn()
	return m
}

func newKey(t *testing.T) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	key, err := ssh.NewSignerFromKey(private)
	check(t, err)
	return key
}

func (m *machine) powerOn() {
	ctx := m.t.Context()
	_, err := m.Run(ctx, "sh", "-c", "nft flush ruleset && echo 1024 >/proc/sys/net/ipv4/ip_unprivileged_port_start")
	check(m.t, err)
	m.powerOff, err = m.Boot(ctx, fmt.Sprintf(freshMachine, ssh.MarshalAuthorizedKey(m.key.PublicKey())))
	check(m.t, err)
	check(m.t, lab.Await(ctx, patience, func(ctx context.Context) (err error) {
		if m.session, err = signIn(ctx, m.from, m.address, "kim", m.key); err == nil {
			_, err = m.try("test ! -e /run/nologin")
		}
		return err
	}))
}

func signIn(ctx context.Context, from *lab.Host, address, user string, key ssh.Signer) (*ssh.Client, error) {
	conn, err := from.DialContext(ctx, "tcp", net.JoinHostPort(address, "2222"))
	if err != nil {
		return nil, err
	}
	c, channels, requests, err := ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.InsecureIgnoreHostKey(),
	})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(c, channels, requests), nil
}

func (m *machine) feed(input, command string) (string, error) {
	session, err := m.session.NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	session.Stdin = strings.NewReader(input)
	out, err := session.CombinedOutput(command)
	return strings.TrimSpace(string(out)), wrap(fmt.Sprintf("%s on %s printed %s\n", command, m.Name, out), err)
}

func (m *machine) try(command string) (string, error) { return m.feed("", command) }

func (m *machine) run(command string) string {
	m.t.Helper()
	out, err := m.try(command)
	check(m.t, err)
	return out
}

func (m *machine) await(command string) {
	m.t.Helper()
	succeeds := func(context.Context) error {
		_, err := m.try(command)
		return err
	}
	if err := lab.Await(m.t.Context(), time.Minute, succeeds); err != nil {
		m.t.Fatal(err, "\n", m.run("sudo journalctl --lines=30 _PID=1 + _COMM=bash + _COMM=curl + PRIORITY=3"))
	}
}

// receive copies the node's folder to it, with the stand-in for k3s as its release.
func (m *machine) receive(f folder, k3s []byte) {
	m.receiveFiles(filepath.Join(f.dir, "hosts", m.Name), k3s)
}

func (m *machine) receiveFiles(dir string, k3s []byte) {
	archive, err := exec.Command("tar", "-C", dir, "-c", ".").Output()
	check(m.t, err)
	_, err = m.feed(string(archive), "tar -x --no-overwrite-dir")
	check(m.t, err)
	m.run(fmt.Sprintf("echo K3S_RELEASES=http://%s K3S_SHA256_AMD64=%x >>node.conf", internet, sha256.Sum256(k3s)))
}

const install = "sudo bash install.sh"

func (m *machine) refuses(want string) {
	m.t.Helper()
	m.refusesTo(install, want)
}

func (m *machine) refusesTo(command, want string) {
	m.t.Helper()
	if out, err := m.try(command); err == nil || !strings.Contains(out, want) {
		m.t.Errorf("want %q, got %v:\n%s", want, err, out)
	}
}

type k3sConfig struct {
	Name       string   `json:"node-name"`
	IP         string   `json:"node-ip"`
	Interface  string   `json:"flannel-iface"`
	Disable    []string `json:"disable"`
	AgentToken string   `json:"agent-token"`
	Server     string   `json:"server"`
	Token      string   `json:"token"`
	Resolvers  string   `json:"resolv-conf"`
	Encrypts   bool     `json:"secrets-encryption"`
}

const podsResolvers = "/etc/rancher/k3s/resolv.conf"

func (m *machine) k3sConfig() (config k3sConfig) {
	const file = "/etc/rancher/k3s/config.yaml"
	equal(m.t, "the mode of "+file, m.run("stat --format=%a "+file), "600")
	text := m.run("sudo cat " + file)
	check(m.t, wrap(text, yaml.UnmarshalStrict([]byte(text), &config)))
	return config
}

func serveInternet(t *testing.T, l *lab.Lab, k3s []byte) {
	t.Helper()
	listener, err := l.Workstation.Listen(internet)
	check(t, err)
	pages := map[string]string{"/v1.36.3+k3s1/k3s": string(k3s), "/portal": `"} 1 <html>`, "/address": "198.51.100.7\n"}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, pages[r.URL.Path]) })
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
}

func TestFullTheScriptsMakeTwoBareMachinesNodes(t *testing.T) {
	l, err := lab.StartNetwork(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	k3s, err := os.ReadFile("testdata/k3s.py")
	check(t, err)
	serveInternet(t, l, k3s)
	source := bare + "mesh: {port: 51820}\n"
	f := newFolder(t, source)
	f.render(source)
	token := f.set(nil)[kube.AgentToken.Name]
	core, gate := boot(t, l.Core, l.Workstation, l.Core.Mesh), boot(t, l.Gate, l.Outsider, l.Gate.Public)

	t.Log("a download that is not the pinned one, and an agent before its server")
	core.receive(f, []byte("another"))
	core.refuses("does not have the pinned checksum")
	core.run("test ! -e /usr/local/bin/k3s")
	gate.receive(f, k3s)
	gate.refuses("install it first")

	t.Log("a mesh on another interface than croft.yaml says")
	misnamed := newFolder(t, bare)
	misnamed.render(edit(t, source, "port: 51820", "port: 51820, interface: wg0"))
	core.receive(misnamed, k3s)
	core.refuses("croft.yaml says wg0")

	t.Log("the server")
	core.receive(f, k3s)
	const advice = "ssh -p 2222 kim@100.64.0.11 'sudo sed s/127.0.0.1/100.64.0.11/ /etc/rancher/k3s/k3s.yaml'"
	if out := core.run(install); !strings.Contains(out, advice) {
		t.Errorf("it does not end with how to get the kubeconfig:\n%s", out)
	}
	equal(t, "the server's settings", core.k3sConfig(), k3sConfig{
		Name: "core", IP: "100.64.0.11", Interface: "mesh", Disable: []string{"traefik", "servicelb"},
		AgentToken: token, Resolvers: podsResolvers, Encrypts: true,
	})

	t.Log("the agent, from the public side, where ufw is on")
	gate.run("sudo ufw allow 2222/tcp && sudo ufw --force enable")
	gate.run(install)
	equal(t, "the agent's settings", gate.k3sConfig(), k3sConfig{
		Name: "gate", IP: "100.64.0.12", Interface: "mesh", Server: "https://100.64.0.11:6443", Token: token,
		Resolvers: podsResolvers,
	})
	gate.checkIngress(l)
	gate.run("sudo fail2ban-client --test")
	const verify = "cd /etc/systemd/system && " +
		"sudo systemd-analyze verify k3s-agent.service croft-*.service croft-*.timer"
	equal(t, "systemd-analyze", gate.run(verify), "")
	equal(t, "systemd-analyze", core.run("sudo systemd-analyze verify /etc/systemd/system/k3s.service"), "")
	gate.checkBans(l)

	t.Log("a second run")
	const started = "systemctl show --property=InvocationID k3s-agent fail2ban"
	before := gate.run(started)
	gate.run(install)
	equal(t, "what runs", gate.run(started), before)

	t.Log("a power cut")
	gate.powerOff()
	gate.powerOn()
	gate.checkIngress(l)

	t.Log("another node's folder, values from another render, and the end of being the ingress")
	core.run("sed -i s/core/attic/ node.conf")
	core.refuses("this machine is the node core")
	gate.run("cp private/values.conf stale")
	c, err := planned(edit(t, source, ", public: 203.0.113.10", ""))
	check(t, err)
	_, err = repo.Repository{Cluster: c, Dir: f.dir}.Render(checkout.Options{})
	check(t, err)
	gate.receive(f, k3s)
	gate.run("mv stale private/values.conf")
	gate.refuses("is from another render")
	gate.receive(f, k3s)
	gate.run(install)
	gate.run("! systemctl is-active croft-egress.timer && ! sudo nft list table inet croft | grep -w 443 && " +
		"grep -x 1024 " + portStart)

	t.Log("a shared address, where ufw is on, and a port that SSH has")
	core.run("sudo ufw allow 2222/tcp && sudo ufw --force enable")
	shared := edit(t, soleNode("{mesh: 100.64.0.11}", "{private: 100.64.0.2, http: true}"), "mini:", "core:") +
		"apps:\n  git: {image: registry.test/git:1.0.0, ports: {ssh: {port: 2222, expose: internal}}}\n"
	f.render(shared)
	core.receive(f, k3s)
	core.refuses("publishes 2222/tcp, where SSH listens")
	f.render(edit(t, shared, "port: 2222", "port: 2223"))
	core.receive(f, k3s)
	core.checkSharedAddress(l, core.run(install))
}

// checkSharedAddress reaches the API in the way that the script's output advises, which has to be the only one.
func (m *machine) checkSharedAddress(l *lab.Lab, output string) {
	includes(m.t, "the advice", strings.Split(output, "\n"),
		`  (umask 077; ssh -p 2222 kim@100.64.0.11 'sudo cat /etc/rancher/k3s/k3s.yaml' >"$KUBECONFIG")`,
		"  ssh -f -N -o ExitOnForwardFailure=yes -L 6443:127.0.0.1:6443 -p 2222 kim@100.64.0.11")
	m.run("grep -x 80 " + portStart)
	session, err := signIn(m.t.Context(), m.from, m.address, "kim", m.key)
	check(m.t, err)
	defer session.Close()
	tunnel, err := session.DialContext(m.t.Context(), "tcp", "127.0.0.1:6443")
	check(m.t, err)
	check(m.t, tunnel.Close())

	tellClients(m.t, m.Network, ":80/tcp")
	checkAttempts(m.t, []attempt{
		{l.Workstation.Network, "100.64.0.11:80/tcp", "100.64.0.2"},
		{l.Workstation.Network, "100.64.0.11:6443/tcp", closed},
	})
}

const portStart = "/proc/sys/net/ipv4/ip_unprivileged_port_start"

func (m *machine) checkIngress(l *lab.Lab) {
	m.await("systemctl is-active k3s-agent && systemctl is-active fail2ban && " +
		"grep -x agent /run/k3s-guarded && grep -x 443 " + portStart)
	m.await(`grep -xF 'croft_egress_ip_info{ip="198.51.100.7"} 1' ` + kube.Textfiles + "/croft-egress.prom")
	m.run("systemctl show croft-egress.timer --property=TimersMonotonic | grep OnUnitActiveUSec")
	reached := map[string]*lab.Host{m.Public + ":443": l.Outsider, m.Mesh + ":10250": l.Workstation}
	for _, address := range slices.Sorted(maps.Keys(reached)) {
		listener, err := m.Listen(address)
		check(m.t, err)
		check(m.t, lab.Await(m.t.Context(), patience, func(ctx context.Context) error {
			conn, err := reached[address].DialContext(ctx, "tcp", address)
			if err != nil {
				return err
			}
			return errors.Join(conn.Close(), listener.Close())
		}))
	}
}

// checkBans fails to sign in from two addresses, of which one ran the script.
func (m *machine) checkBans(l *lab.Lab) {
	for from, address := range map[*lab.Host]string{l.Outsider: m.Public, &l.Core.Host: m.Mesh} {
		for range 5 {
			if _, err := signIn(m.t.Context(), from, address, "nobody-here", m.key); err == nil {
				m.t.Fatal("an unknown user signed in")
			}
		}
	}
	m.await("sudo grep 'Ban 100.64.0.11$' /var/log/fail2ban.log && " +
		"sudo nft list ruleset | grep -F 'elements = { 100.64.0.11 }'")
	m.await("sudo grep 'Ignore 203.0.113.99 by command' /var/log/fail2ban.log")
	_, err := signIn(m.t.Context(), m.from, m.address, "kim", m.key)
	check(m.t, err)
}
