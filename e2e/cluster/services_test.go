//go:build full

package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/e2e/realapps"
)

//go:embed testdata/household.yaml
var householdApps string

// scansFolder is on core.
const scansFolder = "/var/lib/scans"

// A household is the shared platform with the apps of testdata/household.yaml.
type household struct {
	*platform
	programs realapps.Programs
}

func TestFullAHouseholdsApps(t *testing.T) {
	h := newHousehold(t, shared(t))
	// These mostly wait, and each has apps of its own.
	t.Run("serve", func(t *testing.T) {
		for name, check := range map[string]func(*testing.T){
			"dnsmasq answers over UDP":                h.checkDNS,
			"Mosquitto answers over TCP":              h.checkMQTT,
			"a push over SSH reaches Gitea":           h.checkGitPush,
			"a job writes what a service reads":       h.checkJobs,
			"a container has only what it is granted": h.checkGrants,
			"an app has the network of its node":      h.checkHostNetwork,
			"an upstream is behind the login":         h.checkUpstream,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				check(t)
			})
		}
	})
	t.Run("only declared calls pass", h.checkHouseholdsCalls)
	t.Run("every probe passes", h.checkHouseholdsProbes)
	t.Run("MariaDB under writes restores sound", h.checkMariaDB)
	t.Run("two apps share a folder", h.checkSharedFolder)
}

func newHousehold(t *testing.T, p *platform) household {
	t.Helper()
	ctx := t.Context()
	programs, publishErr := p.publishHousehold(ctx)
	_, folderErr := p.Core.Run(ctx, "install", "--directory", "--owner=1000", "--group=1000", scansFolder)
	must(t, errors.Join(publishErr, folderErr))
	p.serveNAS(t)

	p.altered = true
	must(t, p.write(croftYAML+householdApps))
	_, err := p.run(ctx, lab.RegistryPassword, p.croft, "secrets", "set", "REGISTRY_TOKEN", "--cluster")
	must(t, err)
	must(t, p.push(ctx, croftYAML+householdApps))
	must(t, errors.Join(p.prepareNodes(ctx), p.fetchNow(ctx)))
	must(t, p.converge(ctx))
	return household{p, programs}
}

// shell runs a script in the container of an app, or of its service if the name is APP.SERVICE.
func (p *platform) shell(ctx context.Context, name, script string) (string, error) {
	app, _, _ := strings.Cut(name, ".")
	out, err := p.Exec(ctx, app, "deployment/"+strings.Replace(name, ".", "-", 1), "sh", "-ec", script)
	return strings.TrimSpace(out), err
}

func (p *platform) mustShell(t *testing.T, name, script string) string {
	t.Helper()
	out, err := p.shell(t.Context(), name, script)
	must(t, err)
	return out
}

// mustFail demands that a script fails in a container, with a complaint.
func (p *platform) mustFail(t *testing.T, name, script, complaint string) {
	t.Helper()
	if out, err := p.shell(t.Context(), name, script); err == nil || !strings.Contains(err.Error(), complaint) {
		t.Errorf("in %s, %q gave %q and %v, want %q", name, script, out, err, complaint)
	}
}

func (h household) checkGrants(t *testing.T) {
	t.Helper()
	const openDevice, addAddress = "true </dev/fuse", "ip address add 192.0.2.1/32 dev lo"
	h.mustShell(t, "drive", openDevice)
	h.mustFail(t, "vpn", openDevice, "no such file")
	h.mustShell(t, "vpn", addAddress)
	h.mustFail(t, "wiki.db", addAddress, "not permitted")

	const describe = `id -G; pwd; df -m /dev/shm | awk 'END { print $2 }'`
	must(t, differs("0 44\n/tmp\n100", h.mustShell(t, "vpn", describe)))
	must(t, differs("2000:2001", h.mustShell(t, "wiki.search", "echo $(id -u):$(id -g)")))
}

// serveNAS stands in for a server that croft does not run, with a certificate of its own.
func (p *platform) serveNAS(t *testing.T) {
	t.Helper()
	listener, err := p.Workstation.Listen(":5001")
	must(t, err)
	greet := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "the NAS greets %s", r.Header.Get("X-Auth-Request-Preferred-Username"))
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(greet)}}
	server.StartTLS()
	t.Cleanup(server.Close)
}

func (h household) checkUpstream(t *testing.T) {
	t.Helper()
	must(t, differs("the NAS greets guest", h.signIn(t, h.onTheMesh(), "guest", internal("nas")).body))
}

func (h household) checkHouseholdsProbes(t *testing.T) {
	t.Helper()
	v := h.administrator(t)
	// Only the login can have pulled it.
	await[report.Report](t, v, internal("viewer"))
	checkProbes(t, v, "routes/nas", "apps/nas", "apps/house", "ports/forge:2222", "ports/wiki:3306 (db)")
}

func (h household) checkHouseholdsCalls(t *testing.T) {
	t.Helper()
	want := declaredCalls()
	want["forge"] = []string{"postgres:5432"}
	want["viewer"] = []string{
		"core:1883", "dns:53", "dns:53/udp", "gate:53", "gate:53/udp", "mqtt:1883", "scanner:9000",
	}
	want["gatus"] = append(want["gatus"],
		"board:8080", "board:8081", "dns:53", "forge:2222", "forge:3000", "mqtt:1883", "scanner:8080", "scanner:9000",
		"viewer:8080", "wiki:3306")
	slices.Sort(want["gatus"])
	// The cluster's name server may have this one as its upstream.
	want["kube-system"] = []string{"dns:53", "dns:53/udp"}
	// That port is open to the whole internet, and a pod of another node comes from that node's address.
	onGate := []string{"dns", "inner", "ledger", "site"}
	for _, app := range onGate {
		want[app] = append([]string{"core:2222"}, want[app]...)
	}
	onCore := []string{"board", "echo", "forge", "mqtt", "reader", "scanner", "viewer", "vpn", "wiki"}
	h.checkCalls(t, want, slices.Concat(onGate, onCore)...)
}
