package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/croft/croft/e2e/testbed"
)

type logLine struct {
	Message   string `json:"_msg"`
	Level     string `json:"level"`
	Container string `json:"kubernetes.container_name"`
}

func searchLogs(p *platform, query string) []logLine {
	p.TB.Helper()
	target := p.Direct("victoria-logs", "http") + "/select/logsql/query?query=" + url.QueryEscape(query)
	r := p.Visitor().Expect(http.StatusOK, target)
	var lines []logLine
	for text := range strings.Lines(r.Body) {
		var line logLine
		must(p.TB, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines
}

func TestOutputReachesTheLogStoreWithALevel(t *testing.T) {
	p := shared(t)
	want := map[string]string{
		`{"level":"WARNING","msg":"sample"}`:                "warn",
		`level=error msg="sample"`:                          "error",
		"E0812 10:00:00.000000       1 main.go:10] sample":  "error",
		"2026-08-12T10:00:00Z DBG sample":                   "debug",
		"sample finished with errors=0 and one fatal error": "info",
	}
	v := p.Visitor()
	v.Send(http.MethodPost, p.URL("site")+"/print", strings.Join(slices.Collect(maps.Keys(want)), "\n")+"\n")
	eventually(t, "the lines are stored", func() error {
		got := map[string]string{}
		for _, line := range searchLogs(p, "kubernetes.container_name:site sample") {
			got[line.Message] = line.Level
		}
		return differs(want, got)
	})
	// Some of these print only as they start, before the store is there to take it.
	for _, name := range []string{
		"traefik-internal", "traefik-edge", "dex", "oauth2-proxy", "postgres", "victoria-metrics", "vmagent",
		"victoria-logs", "node-exporter", "gatus", "glance", "reader", "vmalert",
	} {
		query := fmt.Sprintf(`kubernetes.container_name:=%q level:info -"source=croft" | limit 1`, name)
		if len(searchLogs(p, query)) == 0 {
			t.Errorf("the store has no line from %s", name)
		}
	}
}

func TestEverythingWithMetricsIsScraped(t *testing.T) {
	t.Parallel()
	p := shared(t)
	want := []string{
		"croft:daemon", "dex", "echo-app", "gatus", "node-exporter", "oauth2-proxy", "traefik-edge",
		"traefik-internal", "victoria-logs", "victoria-metrics", "vmagent", "vmalert", "with-token",
	}
	eventually(t, "every target is up", func() error {
		var got []string
		for _, s := range p.QueryMetrics(`up{cluster="homestead"} == 1`) {
			got = append(got, s.Metric["job"])
		}
		slices.Sort(got)
		return differs(want, got)
	})
	if stray := p.QueryMetrics(`count({__name__!="", cluster!="homestead"})`); len(stray) > 0 {
		t.Error("some series have no cluster label")
	}
	got := p.QueryMetrics(`echo_info{job="with-token"}`)
	if len(got) != 1 || got[0].Metric["authorization"] != "Bearer "+tokenSecret {
		t.Errorf("the added job sent %v", got)
	}
}

type probeResult struct {
	Success   bool
	Status    int
	Timestamp time.Time
}

// probes returns Gatus's results by "group/name", oldest first.
func probes(p *platform) map[string][]probeResult {
	p.TB.Helper()
	type endpoint struct {
		Name, Group string
		Results     []probeResult
	}
	results := map[string][]probeResult{}
	reply := p.Visitor().Get(p.Direct("gatus", "http") + "/api/v1/endpoints/statuses?pageSize=100")
	for _, e := range testbed.Decode[[]endpoint](p.TB, reply) {
		results[e.Group+"/"+e.Name] = e.Results
	}
	return results
}

// awaitProbes waits until Gatus has probed every backend and route, and exactly those in red fail.
func awaitProbes(p *platform, red ...string) {
	p.TB.Helper()
	want := map[string]bool{}
	for _, c := range p.Status().Components {
		if c.URL != "" {
			want["routes/"+c.Name] = true
		}
		if c.PID != 0 && c.Name != "gatus" {
			want["backend/"+c.Name] = true
		}
	}
	for _, name := range red {
		want[name] = false
	}
	backends := strings.NewReplacer("apps/", "backend/", "platform/", "backend/")
	eventually(p.TB, "Gatus shows what is up", func() error {
		got := map[string]bool{}
		for name, results := range probes(p) {
			if len(results) > 0 && !strings.HasPrefix(name, "others/") {
				got[backends.Replace(name)] = results[len(results)-1].Success
			}
		}
		return differs(want, got)
	})
}

func TestTheStatusPageIsAllGreen(t *testing.T) {
	t.Parallel()
	p := shared(t)
	awaitProbes(p)
	eventually(t, "the user's own endpoint is probed", func() error {
		if results := probes(p)["others/with-token"]; len(results) == 0 || !results[0].Success {
			return fmt.Errorf("its results are %v", results)
		}
		return nil
	})
	if got := probes(p)["routes/reader"][0].Status; got != http.StatusFound {
		t.Errorf("a route behind the login passed with status %d", got)
	}
}

func TestARouteThatTheIngressLacksTurnsRed(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("    health: /health\n", "    login: none\n")
	p.Up()
	awaitProbes(p)
	const routes = "config/traefik-internal/routes.yml"
	misrouted := bytes.ReplaceAll(p.readState(routes), []byte("`notes."), []byte("`other."))
	must(t, os.WriteFile(filepath.Join(p.State, routes), misrouted, 0))
	awaitProbes(p, "routes/notes")
}

func TestAStoppedAppTurnsRedAndTheHistoryIsKept(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	awaitProbes(p)

	must(t, syscall.Kill(p.Component("notes").PID, syscall.SIGSTOP))
	awaitProbes(p, "backend/notes")
	if c := p.Component("notes"); c.State != "failed" || !strings.Contains(c.Reason, "does not answer") {
		t.Errorf("status shows the stopped app as %+v", c)
	}
	home := p.SignedIn("guest")
	eventually(t, "the home page shows it", func() error {
		if page := home.Get(p.URL("glance") + "/api/pages/home/content/").Body; !strings.Contains(page, "checks fail") {
			return errors.New(page)
		}
		return nil
	})

	before := probes(p)["apps/notes"]
	p.Croft("down")
	p.Up()
	after := probes(p)["apps/notes"]
	if len(after) < len(before) || differs(before, after[:len(before)]) != nil {
		t.Errorf("the history was %v, and is now %v", before, after)
	}
	awaitProbes(p)
}

func TestTheHomePageLinksToEverythingAndShowsItsHealth(t *testing.T) {
	t.Parallel()
	p := shared(t)
	v := p.SignedIn("admin")
	page := func(name string) string {
		return v.Expect(http.StatusOK, p.URL("glance")+"/api/pages/"+name+"/content/").Body
	}
	home := page("home")
	linked := []string{"reader", "echo-app", "site", "own-login", "gatus", "victoria-metrics", "victoria-logs"}
	for _, name := range linked {
		contains(t, home, `href="`+p.URL(name))
	}
	if strings.Contains(home, "elsewhere") {
		t.Error("the page links to an app that does not run here")
	}
	for name, wanted := range map[string]string{
		"home":    "Everything is up",
		"apps":    ">inner<",
		"cluster": ">postgres<",
		"network": ">with-token<",
	} {
		eventually(t, "the "+name+" page has its data", func() error {
			if content := page(name); !strings.Contains(content, wanted) || strings.Contains(content, "widget-error") {
				return errors.New(content)
			}
			return nil
		})
	}
}
