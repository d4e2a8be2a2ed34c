package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// ownRules has one that always fires, one with a mistake in its query, and one that only Grafana can evaluate.
const ownRules = `apiVersion: 1
groups:
  - name: own
    folder: Own
    interval: 10s
    rules:
      - uid: always
        title: Always
        condition: A
        annotations: {summary: "<b>bold</b> ((url))"}
        data: [{refId: A, datasourceUid: victoriametrics, model: {expr: vector(1), instant: true}}]
      - uid: torn
        title: Torn
        noDataState: OK
        condition: A
        data: [{refId: A, datasourceUid: victoriametrics, model: {expr: "up{", instant: true}}]
      - uid: logs
        title: Logs
        condition: A
        data: [{refId: A, datasourceUid: victorialogs, model: {expr: error}}]
`

// awaitAlerts waits until croft status lists exactly some alerts, each as "NAME: SUMMARY".
func awaitAlerts(p *platform, want ...string) {
	p.TB.Helper()
	eventually(p.TB, "the alerts", func() error {
		var status struct {
			Alerts []struct{ Name, Summary string }
		}
		must(p.TB, json.Unmarshal([]byte(p.Try("", "status", "--json").Stdout), &status))
		var got []string
		for _, alert := range status.Alerts {
			// The machine that runs the tests may well be short of something.
			if !strings.HasSuffix(alert.Name, "running out") {
				got = append(got, alert.Name+": "+alert.Summary)
			}
		}
		return differs(want, got)
	})
}

func awaitSeries(p *platform, query string) {
	p.TB.Helper()
	eventually(p.TB, query, func() error { return differs(1, len(p.QueryMetrics(query))) })
}

func TestAlertsAreShownOutlastARestartAndEnd(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("", "    jobs:\n      tidy: {schedule: \"0 0 29 2 *\", local: {command: [test, -e, tidied]}}\n")
	must(t, os.Mkdir(filepath.Join(p.Dir, "alerts"), 0o755))
	p.Write("alerts/own.yaml", ownRules)
	up := p.Try("", "up", "--detach")
	contains(t, up.Stderr, `alerts/own.yaml:17:9: this alert is not evaluated here: it queries "victorialogs"`)

	must(t, differs(1, p.Try("", "run", "notes", "tidy").Code))
	app := p.Component("notes").PID
	must(t, syscall.Kill(app, syscall.SIGSTOP))
	const pending = `ALERTS_FOR_STATE{alertname="App down",app="notes"}`
	awaitSeries(p, pending)

	// The store is told that this began an hour ago, and the next vmalert takes it from there.
	evaluator := p.Component("vmalert").PID
	must(t, syscall.Kill(evaluator, syscall.SIGSTOP))
	var labels []string
	for name, value := range p.QueryMetrics(pending + " + 0")[0].Metric {
		labels = append(labels, fmt.Sprintf("%s=%q", name, value))
	}
	began := time.Now().Add(-time.Hour).Unix()
	p.Visitor().Send(http.MethodPost, p.Direct("victoria-metrics", "http")+"/api/v1/import/prometheus",
		fmt.Sprintf("ALERTS_FOR_STATE{%s} %d\n", strings.Join(labels, ","), began))
	awaitSeries(p, fmt.Sprintf("%s == %d and time() - timestamp(%[1]s) > 7", pending, began))
	must(t, syscall.Kill(evaluator, syscall.SIGKILL))

	const always = "Always: <b>bold</b> ((url))"
	awaitAlerts(p, always, "App down: notes is down", "Job failed: The job notes.tidy has failed")
	contains(t, p.Try("", "status").Stdout, "\nAlerts:\n", "since "+time.Unix(began, 0).Format("2006-01-02 15:04"))
	awaitPage(p, "home", "notes is down", "croft logs notes --local", "&lt;b&gt;bold&lt;/b&gt; ((url))",
		"1 of the rules cannot be evaluated")
	page := p.SignedIn("admin").Expect(http.StatusOK, p.URL("victoria-metrics")+"/vmalert/api/v1/alerts")
	contains(t, page.Body, "notes is down")

	must(t, syscall.Kill(app, syscall.SIGCONT))
	p.Write("tidied", "")
	p.Croft("run", "notes", "tidy")
	awaitAlerts(p, always)
	// Neither an alert nor a rule that fails changes the exit code.
	contains(t, p.Croft("status"), `warning: the alert "Torn" cannot be evaluated: `)

	must(t, os.Remove(filepath.Join(p.Dir, "alerts", "own.yaml")))
	contains(t, p.Up(), "Restarted vmalert.")
	awaitAlerts(p)
}
