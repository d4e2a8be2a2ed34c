package rendered

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

const (
	behindRouter = "{mesh: 192.168.1.10, public: 203.0.113.10, bind: 192.168.1.10}"
	privateLAN   = "{private: [192.168.1.0/24]}"
)

// soleNode returns a platform of one node, named mini.
func soleNode(node, ingress string) string {
	return "version: 1\ndomain: example.com\nnodes:\n  mini: " + node + "\ningress: " + ingress +
		"\nusers:\n  admin: {email: admin@example.com, groups: [administrators]}\n"
}

func TestEveryKindOfSharedAddressServesBothKindsOfHostOn443(t *testing.T) {
	const office, tunnel = "{private: 198.51.100.7}", "{private: 192.168.1.64/26, trustedProxies: 192.168.1.10}"
	for _, c := range []struct{ node, ingress, bound, internalRecord, edgeRecord string }{
		{behindRouter, privateLAN, "192.168.1.10", "192.168.1.10", "203.0.113.10"},
		{"{public: 203.0.113.10}", office, "203.0.113.10", "203.0.113.10", "203.0.113.10"},
		{"{public: 203.0.113.10, bind: 172.31.0.5}", office, "172.31.0.5", "203.0.113.10", "203.0.113.10"},
		{"{mesh: 192.168.1.10}", privateLAN, "192.168.1.10", "192.168.1.10", "192.168.1.10"},
		{"{mesh: 192.168.1.10}", tunnel, "192.168.1.10", "192.168.1.10", "your proxy, which leads to 192.168.1.10"},
	} {
		source := soleNode(c.node, c.ingress)
		files := render(t, source, nil)
		files.checkHidden(t, c.bound, "203.0.113.10", "example.com")
		cluster := reconcile(t, files, sharedKey)
		const own = "[" + hostIP + "]"
		equal(t, "the edge", cluster.sockets(cluster.pod("traefik-edge")), []string{c.bound + ":443", own + ":8081"})
		equal(t, "the internal ingress", cluster.sockets(cluster.pod("traefik-internal")),
			[]string{"127.0.0.1:8083", own + ":8082"})

		equal(t, "the login's URL", cluster.run("oauth2-proxy").Env["OAUTH2_PROXY_REDIRECT_URL"],
			"https://sso.in.example.com/oauth2/callback")
		origins := specOf[middleware](t, cluster.get("Middleware", "auth", "sso")).Plugin.Croft.Origins
		includes(t, "the routes", strings.Fields(origins), "https://home.in.example.com", "https://auth.example.com")
		// Pods reach the node's own address, and so need no router that hairpins.
		zone := cluster.get("ConfigMap", "kube-system", "coredns-custom").data(t)["croft.server"]
		includes(t, "the DNS stub", strings.Split(zone, `"`), "{{ .Name }} 60 IN A "+c.bound)

		described, err := planned(source)
		check(t, err)
		equal(t, "the records", described.Records(nil), []tree.Record{
			{Name: "*.in.example.com", Address: c.internalRecord}, {Name: "auth.example.com", Address: c.edgeRecord},
		})
	}
}

func TestANodeWithOnlyAMeshKeepsItsPortsAndIssuer(t *testing.T) {
	c := deploy(t, soleNode("{mesh: 192.168.1.10}", "{}"))
	const own = "[" + hostIP + "]"
	equal(t, "the edge", c.sockets(c.pod("traefik-edge")), []string{own + ":8443", own + ":8081"})
	equal(t, "the internal ingress", c.sockets(c.pod("traefik-internal")), []string{own + ":443", own + ":8082"})
	origins := specOf[middleware](t, c.get("Middleware", "auth", "sso")).Plugin.Croft.Origins
	includes(t, "the routes", strings.Fields(origins), "https://home.in.example.com", "https://auth.example.com:8443")
}

func TestASharedAddressNeedsToBeToldWhoIsPrivate(t *testing.T) {
	const form = `"ingress: {private: [192.168.1.0/24]}"`
	refused(t, soleNode(behindRouter, "{}"), "croft.yaml:4:3: nodes.mini: its mesh and bind are the same", form)
	refused(t, soleNode("{public: 203.0.113.10}", "{}"), "nodes.mini: it has no mesh address", form)
	refused(t, soleNode("{mesh: ((secret.IP)), public: ((secret.IP))}", "{}"), "mesh and public are the same", form)
	refused(t, soleNode("{mesh: 192.168.1.10}", "{trustedProxies: 192.168.1.2}"),
		"ingress.trustedProxies: no node has a public address", form)
}

func TestNoPodIsATrustedProxy(t *testing.T) {
	refused(t, soleNode(behindRouter, "{private: 192.168.1.0/24, trustedProxies: [172.16.0.1, 10.0.0.0/8]}"),
		"ingress.trustedProxies[1]: 10.0.0.0/8 overlaps 10.42.0.0/16", `"network: host"`)
}

// tryRender returns the error of a render into the folder.
func (f folder) tryRender(source string) error {
	c, err := planned(source)
	check(f.t, err)
	_, err = repo.Repository{Cluster: c, Dir: f.dir, Croft: "croft"}.Render(checkout.Options{})
	return err
}

func TestARenderJudgesAddressesThatAreSecrets(t *testing.T) {
	const node = "{mesh: ((secret.MESH)), public: 203.0.113.10, bind: ((secret.BIND))}"
	shared, apart := soleNode(node, privateLAN), soleNode(node, "{}")
	twoNodes := edit(t, node, "}", ", server: true}\n  attic: {mesh: 192.168.1.11}")
	withAttic := soleNode(twoNodes, "{private: 192.168.1.64/26, trustedProxies: 192.168.1.0/27}")
	noMesh := soleNode("{public: ((secret.BIND))}", privateLAN)
	f := newFolder(t, shared)
	for _, c := range []struct{ source, mesh, bind, want string }{
		{shared, "100.64.0.11", "192.168.1.10", "ingress.private: has no effect"},
		{apart, "192.168.1.10", "192.168.1.10", "nodes.mini: the secrets give both ingresses one address"},
		{soleNode(node, "{trustedProxies: 192.168.1.0/24}"), "100.64.0.11", "192.168.1.10", "the edge's own address"},
		{withAttic, "192.168.1.10", "192.168.1.10", "holds the address of attic"},
		{noMesh, "", "2001:db8::1", "nodes.mini.public: with no mesh"},
		{noMesh, "", "10.43.0.9", "nodes.mini.public: the address is inside"},
	} {
		f.set(secrets.Values{"MESH": c.mesh, "BIND": c.bind})
		if err := f.tryRender(c.source); !mentions(err, c.want) || mentions(err, c.bind) {
			t.Errorf("got %v, want an error with %q and without the address", err, c.want)
		}
	}
	f.set(secrets.Values{"MESH": "192.168.1.10", "BIND": "192.168.1.10"})
	c := f.deploy(shared)
	includes(t, "the edge's sockets", c.sockets(c.pod("traefik-edge")), "192.168.1.10:443")
}

func TestASoleNodeGainsAMeshAndASecondNode(t *testing.T) {
	alone := soleNode("{public: 203.0.113.10}", "{private: 198.51.100.7}")
	f := newFolder(t, alone)
	values := func() []string {
		text, err := os.ReadFile(filepath.Join(f.dir, "hosts/mini/private/values.conf"))
		check(t, err)
		return strings.Split(string(text), "\n")
	}
	before := f.deploy(alone)
	includes(t, "the node's values", values(), "MESH_IP='203.0.113.10'", "EDGE_IP='203.0.113.10'")

	// Each error says what to do next.
	grown := edit(t, alone, "10}\n", "10, server: true}\n  attic: {mesh: 100.64.0.12}\n")
	refused(t, grown, "nodes.mini.mesh: is missing; several nodes need a private network between them")
	grown = edit(t, grown, "mini: {", "mini: {mesh: 100.64.0.11, ")
	refused(t, grown, "ingress.private: has no effect", "remove it")
	after := f.deploy(edit(t, grown, "ingress: {private: 198.51.100.7}\n", ""))

	includes(t, "the node's values", values(), "MESH_IP='100.64.0.11'", "EDGE_IP='203.0.113.10'")
	includes(t, "the internal ingress's sockets", after.sockets(after.pod("traefik-internal")), "["+hostIP+"]:443")
	equal(t, "the login's URLs and secrets", after.run("oauth2-proxy").Env, before.run("oauth2-proxy").Env)
}
