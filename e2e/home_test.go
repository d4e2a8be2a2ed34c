package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// awaitPage waits until one of Glance's pages has everything that is wanted, and returns it.
func awaitPage(p *platform, name string, wanted ...string) (page string) {
	p.tb.Helper()
	eventually(p.tb, "the "+name+" page", func() (err error) {
		page = p.visitor().expect(http.StatusOK, p.direct("glance", "http")+"/api/pages/"+name+"/content/").body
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
	p.up()
	v := p.signedIn("guest")
	const odd, escaped = `<img src=x onerror='f()'>&`, "&lt;img src=x onerror=&#39;f()&#39;&gt;&amp;"
	v.do(v.request(http.MethodPost, p.direct("victoria-logs", "http")+"/insert/jsonline?_stream_fields=kubernetes.pod_name",
		strings.NewReader(fmt.Sprintf(`{"_msg": "x", "level": "fatal", "kubernetes": {"pod_name": %q}}`, odd))))
	v.do(v.request(http.MethodPost, p.direct("victoria-metrics", "http")+"/api/v1/import/prometheus",
		strings.NewReader(fmt.Sprintf("traefik_service_requests_total{service=%q,code=\"502\"} 3\n", odd+"@file"))))

	pages := awaitPage(p, "network", "requests in 1 h", escaped, `color-negative">3<`) +
		awaitPage(p, "cluster", ">localhost<", "booted ", ">cpu<", ">memory<", ">disk<", escaped, `href="`+p.url("victoria-logs")+"/select/vmui/#/?")
	for _, unwanted := range []string{odd, "No data", "No answer", "widget-error", ">Flux<", ">Pods<", ">Volumes<", ">Certificates<", ">Outside address<"} {
		if strings.Contains(pages, unwanted) {
			t.Errorf("the pages have %q", unwanted)
		}
	}

	for _, store := range []string{"victoria-metrics", "victoria-logs"} {
		pid := p.component(store).PID
		must(t, syscall.Kill(pid, syscall.SIGSTOP))
		defer func() { must(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	}
	if page := awaitPage(p, "cluster", "No answer from VictoriaMetrics", "No answer from VictoriaLogs"); strings.Contains(page, "booted") || strings.Contains(page, escaped) {
		t.Error("it still shows the last answers")
	}
}

func TestTheHomePageTakesTheUsersWidgetsAndLogo(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	const logo = "\x89PNG\r\n\x00((url))"
	for name, content := range map[string]string{
		"assets/logo.png": logo,
		"widgets/apps/notes.wide.yml": "- type: custom-api\r\n  title: Mine\r\n  url: ${NOTES}/\r\n  headers: {X-Key: '${KEY}'}\r\n" +
			"  template: '<p>the key is {{ .JSON.String \"Header.X-Key.0\" }}</p>'\r\n",
		"widgets/cluster-only.yml": "- {type: iframe, title: Elsewhere, source: '${LINK_GRAFANA}'}\n",
	} {
		must(t, os.MkdirAll(filepath.Join(p.dir, filepath.Dir(name)), 0o755))
		p.write(name, content)
	}
	if r := p.try("", "up", "--detach"); r.code != 2 || !strings.HasPrefix(r.stderr, "widgets/apps/notes.wide.yml:3:8: ${NOTES} is not in Glance's environment") {
		t.Errorf("with no such variable: exit %d, %s", r.code, r.stderr)
	}
	p.edit("", "home: {env: {NOTES: ((apps.notes.url)), KEY: ((secret.KEY))}}\n")
	p.setSecret("KEY", "open-sesame")
	p.up()
	awaitPage(p, "apps", "the key is open-sesame")
	if strings.Contains(awaitPage(p, "home", "Health"), "Elsewhere") {
		t.Error("a widget whose source is only in a cluster is there")
	}
	v := p.signedIn("guest")
	contains(t, v.expect(http.StatusOK, p.url("glance")).body, `src="/assets/logo.png"`)
	must(t, differs(logo, v.expect(http.StatusOK, p.url("glance")+"/assets/logo.png").body))
	v.expect(http.StatusNotFound, p.url("glance")+"/assets/glance.yml")
}
