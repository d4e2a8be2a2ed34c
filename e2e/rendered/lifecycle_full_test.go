//go:build full

package rendered

import (
	"os"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/internal/kube"
)

const (
	volumeFile  = "/var/lib/rancher/k3s/storage/pvc-1_notes_data/note"
	podRuns     = "grep -qsx '424242' --null-data /proc/[0-9]*/cmdline"
	otherToken  = "sed -i \"s/^AGENT_TOKEN=.*/AGENT_TOKEN='another'/\" private/values.conf"
	k3sStarts   = "systemctl show --property=InvocationID 'k3s*.service'"
	renewalRuns = "{ sudo systemctl start croft-renew || ! sudo journalctl --lines=30 -u croft-renew -u 'k3s*'; }"
)

// The server begins as the first release installed it, with the files in testdata/first-server.
func TestFullNodesLastFromAnUpgradeToTheirRemoval(t *testing.T) {
	l, err := lab.StartNetwork(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, l.Close()) })
	k3s, err := os.ReadFile("testdata/k3s.py")
	check(t, err)
	serveInternet(t, l, k3s)
	source := bare + "mesh: {port: 51820}\n"
	f := newFolder(t, source)
	f.render(source)
	core, gate := boot(t, l.Core, l.Workstation, l.Core.Mesh), boot(t, l.Gate, l.Outsider, l.Gate.Public)

	t.Log("the first release's script, and then this one's")
	core.put("/etc/resolv.conf", "search example.com\nnameserver 100.64.0.2")
	core.receive(f, k3s)
	core.receiveFiles("testdata/first-server", k3s)
	core.run("grep ^REVISION private/values.conf | sed s/^/NEEDED_/ >>node.conf && " + install)
	core.receive(f, k3s)
	core.says(install, "kubectl delete pods --all-namespaces --field-selector spec.nodeName=core")
	core.run(install)
	equal(t, "an existing server's encryption", core.k3sConfig().Encrypts, false)
	equal(t, "the pods' resolv.conf", core.run("cat "+podsResolvers), "nameserver 100.64.0.2")
	gate.receive(f, k3s)
	gate.run(otherToken)
	gate.refuses("the server refuses this k3s/agent-token")
	gate.receive(f, k3s)
	gate.run(install)
	core.checkResolvers()

	t.Log("another token")
	for m, refusal := range map[*machine]string{core: "not the one that this cluster", gate: "the server refuses"} {
		before := m.run(k3sStarts)
		m.run(otherToken)
		m.refuses(refusal)
		equal(t, "k3s's start", m.run(k3sStarts), before)
		m.receive(f, k3s)
	}

	t.Log("renewal")
	const schedule = "grep OnCalendar /etc/systemd/system/croft-renew.timer"
	equal(t, "both renew at one time", core.run(schedule) == gate.run(schedule), false)
	core.checkRenewal()
	gate.checkRenewal()
	core.run("sudo systemctl stop k3s")
	gate.run("sudo k3s age 70")
	before := gate.run(k3sStarts)
	gate.refusesTo(renewalRuns, "the server does not answer, so they are not renewed")
	equal(t, "the start of an agent without its server", gate.run(k3sStarts), before)
	core.run("sudo systemctl start k3s")

	t.Log("the mesh's device is made again, twice")
	core.checkMeshReturns("ip address flush dev mesh && ip link set mesh down && ip link set mesh name wire && " +
		"ip link delete flannel.1")
	core.checkMeshReturns("ip link delete mesh")

	t.Log("a server that the first release gave another token, and the manual's way back")
	core.run("sudo sed -i 's/^agent-token:.*/agent-token: \"another\"/' /etc/rancher/k3s/config.yaml && " +
		"sudo systemctl restart k3s && " + otherToken)
	core.run("sudo rm /var/lib/croft/applied/k3s.service")
	core.refuses("was once given another k3s/agent-token")
	core.receive(f, k3s)
	core.run("sudo systemctl stop k3s && sudo rm /var/lib/rancher/k3s/server/cred/passwd /etc/rancher/k3s/config.yaml")
	core.run(install + " && sudo systemctl restart k3s")
	equal(t, "its encryption", core.k3sConfig().Encrypts, false)

	t.Log("an agent is reset, and joins the same cluster")
	gate.put(volumeFile, "mine")
	gate.refusesTo(install+" reset", "add --yes")
	gate.run(podRuns)
	gate.says(install+" reset --yes", "/var/lib/rancher/k3s/storage: the volumes' data")
	gate.run("! " + podRuns + " && ! systemctl is-active k3s-agent && sudo nft list table inet croft")
	gate.run(install)

	t.Log("a new cluster, which the agent that survived joins")
	core.says(install+" reset --yes", "an old cluster's datastore")
	core.run(install + " && " + install)
	equal(t, "a new server's encryption", core.k3sConfig().Encrypts, true)
	gate.refuses("install.sh reset")
	gate.run(install + " reset --yes && " + install)

	t.Log("uninstalling, which needs no private values")
	gate.run("rm -r private")
	gate.says(install+" uninstall --yes", "kubectl delete node gate")
	const left = "sudo find /etc/croft /etc/rancher /etc/systemd/system /etc/sysctl.d /etc/fail2ban /usr/local/bin " +
		"/var/lib/croft /var/lib/kubelet /var/lib/rancher ! -type d | grep -E 'croft|k3s|kubelet|rancher' | " +
		"grep -v sources.conf"
	equal(t, "what is left", gate.run(left), volumeFile)
	equal(t, "the volume's data", gate.run("sudo cat "+volumeFile), "mine")
	gate.run("! sudo nft list table inet croft && grep -x 1024 " + portStart)
	gate.run(install + " uninstall --yes --delete-volumes && sudo test ! -e " + volumeFile)
}

func (m *machine) put(path, text string) {
	m.t.Helper()
	_, err := m.feed(text+"\n", "sudo install -D --mode=644 /dev/stdin "+path)
	check(m.t, err)
}

func (m *machine) says(command, want string) {
	m.t.Helper()
	if out := m.run(command); !strings.Contains(out, want) {
		m.t.Errorf("want %q from %s, got:\n%s", want, command, out)
	}
}

func (m *machine) checkResolvers() {
	m.put("/run/systemd/resolve/resolv.conf", "nameserver 192.0.2.1\nnameserver fe80::1%2\nnameserver 192.0.2.2\n"+
		"search example.com")
	for own, want := range map[string]string{
		"nameserver 127.0.0.53\nsearch example.com":                        "192.0.2.1 192.0.2.2",
		"nameserver 100.100.100.100\nsearch tail1.ts.net example.com":      "100.100.100.100",
		"domain example.com\nnameserver 127.0.0.1\nnameserver\t192.0.2.53": "192.0.2.53",
	} {
		m.put("/etc/resolv.conf", own)
		got := m.run("bash /etc/croft/resolvers.sh pods.conf && cat pods.conf")
		equal(m.t, own, got, "nameserver "+strings.ReplaceAll(want, " ", "\nnameserver "))
	}
	m.run("sudo rm /etc/resolv.conf /run/systemd/resolve/resolv.conf")
	m.says("bash /etc/croft/resolvers.sh new.conf", "they get: nameserver 8.8.8.8")
	const known = "echo nameserver 192.0.2.9 >pods.conf && bash /etc/croft/resolvers.sh pods.conf"
	m.says(known, "they get: nameserver 192.0.2.9")
}

func (m *machine) checkRenewal() {
	const daysLeft = `echo $(( ($(awk '/^croft_k3s_certificate_expiration_timestamp_seconds / { print $2 }' ` +
		kube.Textfiles + `/croft-k3s.prom) - $(date +%s) + 3600) / 86400 ))`
	m.run("systemctl is-active croft-renew.timer")
	equal(m.t, "the days left at first", m.run(daysLeft), "365")
	before := m.run(k3sStarts)
	m.run("sudo k3s age 100 && " + renewalRuns)
	equal(m.t, "k3s's start, with nothing due", m.run(k3sStarts), before)
	equal(m.t, "the days left, with nothing due", m.run(daysLeft), "100")
	m.run("sudo k3s age 70 && " + renewalRuns)
	equal(m.t, "the days left after a renewal", m.run(daysLeft), "365")
	m.run(podRuns)
}

// checkMeshReturns takes the device away, and then makes another on the same cable.
func (m *machine) checkMeshReturns(removal string) {
	const again = "ip link add mesh type bridge && ip link set wire master mesh up && " +
		`ip address add "$0/24" dev mesh && ip link set mesh up`
	_, err := m.Run(m.t.Context(), "sh", "-c", removal+" && ! ip link show flannel.1 && "+again, m.Mesh)
	check(m.t, err)
	m.await("ip route show dev flannel.1 | grep 10.42.9.0 && systemctl is-active k3s")
}
