package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// awaitPage waits until one of Glance's pages has everything that is wanted, and returns it.
func awaitPage(p *platform, name string, wanted ...string) (page string) {
	p.TB.Helper()
	eventually(p.TB, "the "+name+" page", func() (err error) {
		page = p.Visitor().Expect(http.StatusOK, p.Direct("glance", "http")+"/api/pages/"+name+"/content/").Body
		for _, want := range wanted {
			if !strings.Contains(page, want) {
				err = errors.Join(err, fmt.Errorf("it lacks %q", want))
			}
		}
		if err != nil {
			return errors.Join(err, errors.New(strings.Join(strings.Fields(page), " ")))
		}
		return nil
	})
	return page
}

func TestWidgetsShowLiveDataAsTextOrSayThatTheirSourceIsDown(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	v := p.SignedIn("guest")
	const odd, escaped = `<img src=x onerror='f()'>&`, "&lt;img src=x onerror=&#39;f()&#39;&gt;&amp;"
	insert := p.Direct("victoria-logs", "http") + "/insert/jsonline?_stream_fields=kubernetes.pod_name"
	v.Do(v.Request(http.MethodPost, insert,
		strings.NewReader(fmt.Sprintf(`{"_msg": "x", "level": "fatal", "kubernetes": {"pod_name": %q}}`, odd))))
	v.Do(v.Request(http.MethodPost, p.Direct("victoria-metrics", "http")+"/api/v1/import/prometheus",
		strings.NewReader(fmt.Sprintf("traefik_service_requests_total{service=%q,code=\"502\"} 3\n", odd+"@file"))))

	pages := awaitPage(p, "network", "requests in 1 h", escaped, `color-negative">3<`) +
		awaitPage(p, "cluster", ">localhost<", "booted ", ">cpu<", ">memory<", ">disk<", escaped,
			`href="`+p.URL("victoria-logs")+"/select/vmui/#/?")
	failures := []string{odd, "No data", "No answer", "widget-error"}
	clusterWidgets := []string{">Flux<", ">Pods<", ">Volumes<", ">Certificates<", ">Outside address<"}
	for _, unwanted := range slices.Concat(failures, clusterWidgets) {
		if strings.Contains(pages, unwanted) {
			t.Errorf("the pages have %q", unwanted)
		}
	}

	for _, store := range []string{"victoria-metrics", "victoria-logs"} {
		pid := p.Component(store).PID
		must(t, syscall.Kill(pid, syscall.SIGSTOP))
		defer func() { must(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	}
	page := awaitPage(p, "cluster", "No answer from VictoriaMetrics", "No answer from VictoriaLogs")
	if strings.Contains(page, "booted") || strings.Contains(page, escaped) {
		t.Error("it still shows the last answers")
	}
}

func TestTheHomePageTakesTheUsersWidgetsAndLogo(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	const logo = "\x89PNG\r\n\x00((url))"
	for name, content := range map[string]string{
		"assets/logo.png": logo,
		"widgets/apps/notes.wide.yml": "- type: custom-api\r\n  title: Mine\r\n  url: ${NOTES}/\r\n" +
			"  headers: {X-Key: '${KEY}'}\r\n" +
			"  template: '<p>the key is {{ .JSON.String \"Header.X-Key.0\" }}</p>'\r\n",
		"widgets/cluster-only.yml": "- {type: iframe, title: Elsewhere, source: '${LINK_GRAFANA}'}\n",
	} {
		must(t, os.MkdirAll(filepath.Join(p.Dir, filepath.Dir(name)), 0o755))
		p.Write(name, content)
	}
	const complaint = "widgets/apps/notes.wide.yml:3:8: ${NOTES} is not in Glance's environment"
	if r := p.Try("", "up", "--detach"); r.Code != 2 || !strings.HasPrefix(r.Stderr, complaint) {
		t.Errorf("with no such variable: exit %d, %s", r.Code, r.Stderr)
	}
	p.Edit("", "home: {env: {NOTES: ((apps.notes.url)), KEY: ((secret.KEY))}}\n")
	p.SetSecret("KEY", "open-sesame")
	p.Up()
	awaitPage(p, "apps", "the key is open-sesame")
	if strings.Contains(awaitPage(p, "home", "Health"), "Elsewhere") {
		t.Error("a widget whose source is only in a cluster is there")
	}
	v := p.SignedIn("guest")
	contains(t, v.Expect(http.StatusOK, p.URL("glance")).Body, `src="/assets/logo.png"`)
	must(t, differs(logo, v.Expect(http.StatusOK, p.URL("glance")+"/assets/logo.png").Body))
	v.Expect(http.StatusNotFound, p.URL("glance")+"/assets/glance.yml")
}

func TestTitlesAndNamesShowAsTheyAreWritten(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("  notes:\n", "  notes:\n    title: Café <b>&\n    description: 'Costs \"${KEY}\" \\ {{ x }}'\n")
	p.Edit("  interval: 1s\n", "  interval: 1s\n  endpoints: [{name: Büro, url: ((apps.notes.url))}]\n")
	p.Edit("", "home: {env: {KEY: filled-in}}\n")
	contains(t, p.Up(), "Café <b>&")
	awaitPage(p, "home", ">Café &lt;b&gt;&amp;<", `>Costs &#34;${KEY}&#34; \ {{ x }}<`)
	awaitPage(p, "network", ">Büro<")
}
