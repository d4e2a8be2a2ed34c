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

	"github.com/google/go-cmp/cmp"
)

type logLine struct {
	Message   string `json:"_msg"`
	Level     string `json:"level"`
	Container string `json:"kubernetes.container_name"`
}

func searchLogs(p *platform, query string) []logLine {
	p.tb.Helper()
	r := p.visitor().expect(http.StatusOK, p.direct("victoria-logs", "http")+"/select/logsql/query?query="+url.QueryEscape(query))
	var lines []logLine
	for text := range strings.Lines(r.body) {
		var line logLine
		must(p.tb, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines
}

// differs returns an error that shows how got differs from want, or nil.
func differs(want, got any) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return errors.New("(-want +got)\n" + diff)
	}
	return nil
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
	v := p.visitor()
	v.do(v.request(http.MethodPost, p.url("site")+"/print", strings.NewReader(strings.Join(slices.Collect(maps.Keys(want)), "\n")+"\n")))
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
		"victoria-logs", "node-exporter", "gatus", "glance", "reader",
	} {
		if len(searchLogs(p, fmt.Sprintf(`kubernetes.container_name:=%q level:info -"source=croft" | limit 1`, name))) == 0 {
			t.Errorf("the store has no line from %s", name)
		}
	}
}

type sample struct {
	Metric map[string]string `json:"metric"`
}

func queryMetrics(p *platform, query string) []sample {
	p.tb.Helper()
	type answer struct {
		Data struct{ Result []sample }
	}
	return decode[answer](p.tb, p.visitor().get(p.direct("victoria-metrics", "http")+"/api/v1/query?query="+url.QueryEscape(query))).Data.Result
}

func TestEverythingWithMetricsIsScraped(t *testing.T) {
	t.Parallel()
	p := shared(t)
	want := []string{
		"dex", "echo-app", "gatus", "node-exporter", "oauth2-proxy", "traefik-edge", "traefik-internal",
		"victoria-logs", "victoria-metrics", "vmagent", "with-token",
	}
	eventually(t, "every target is up", func() error {
		var got []string
		for _, s := range queryMetrics(p, `up{cluster="homestead"} == 1`) {
			got = append(got, s.Metric["job"])
		}
		slices.Sort(got)
		return differs(want, got)
	})
	if stray := queryMetrics(p, `count({__name__!="", cluster!="homestead"})`); len(stray) > 0 {
		t.Error("some series have no cluster label")
	}
	if got := queryMetrics(p, `echo_info{job="with-token"}`); len(got) != 1 || got[0].Metric["authorization"] != "Bearer "+tokenSecret {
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
	p.tb.Helper()
	type endpoint struct {
		Name, Group string
		Results     []probeResult
	}
	results := map[string][]probeResult{}
	for _, e := range decode[[]endpoint](p.tb, p.visitor().get(p.direct("gatus", "http")+"/api/v1/endpoints/statuses?pageSize=100")) {
		results[e.Group+"/"+e.Name] = e.Results
	}
	return results
}

// awaitProbes waits until Gatus has probed every backend and route, and exactly those in red fail.
func awaitProbes(p *platform, red ...string) {
	p.tb.Helper()
	want := map[string]bool{}
	for _, c := range p.status().Components {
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
	eventually(p.tb, "Gatus shows what is up", func() error {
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
	p.edit("    health: /health\n", "    login: none\n")
	p.up()
	awaitProbes(p)
	const routes = "config/traefik-internal/routes.yml"
	must(t, os.WriteFile(filepath.Join(p.state, routes), bytes.ReplaceAll(p.readState(routes), []byte("`notes."), []byte("`other.")), 0))
	awaitProbes(p, "routes/notes")
}

func TestAStoppedAppTurnsRedAndTheHistoryIsKept(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.up()
	awaitProbes(p)

	must(t, syscall.Kill(p.component("notes").PID, syscall.SIGSTOP))
	awaitProbes(p, "backend/notes")
	if c := p.component("notes"); c.State != "failed" || !strings.Contains(c.Reason, "does not answer") {
		t.Errorf("status shows the stopped app as %+v", c)
	}
	home := p.signedIn("guest")
	eventually(t, "the home page shows it", func() error {
		if page := home.get(p.url("glance") + "/api/pages/home/content/").body; !strings.Contains(page, "checks fail") {
			return errors.New(page)
		}
		return nil
	})

	before := probes(p)["apps/notes"]
	p.croft("down")
	p.up()
	after := probes(p)["apps/notes"]
	if len(after) < len(before) || differs(before, after[:len(before)]) != nil {
		t.Errorf("the history was %v, and is now %v", before, after)
	}
	awaitProbes(p)
}

func TestTheHomePageLinksToEverythingAndShowsItsHealth(t *testing.T) {
	t.Parallel()
	p := shared(t)
	v := p.signedIn("guest")
	page := func(name string) string {
		return v.expect(http.StatusOK, p.url("glance")+"/api/pages/"+name+"/content/").body
	}
	home := page("home")
	for _, name := range []string{"reader", "echo-app", "site", "own-login", "gatus", "victoria-metrics", "victoria-logs"} {
		contains(t, home, `href="`+p.url(name))
	}
	if strings.Contains(home, "elsewhere") {
		t.Error("the page links to an app that does not run here")
	}
	for name, wanted := range map[string]string{"home": "Everything is up", "apps": ">inner<", "cluster": ">postgres<", "network": ">with-token<"} {
		eventually(t, "the "+name+" page has its data", func() error {
			if content := page(name); !strings.Contains(content, wanted) || strings.Contains(content, "widget-error") {
				return errors.New(content)
			}
			return nil
		})
	}
}
