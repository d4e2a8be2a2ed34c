package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAlertsTestSendsForAClusterAndNeverForARehearsal(t *testing.T) {
	t.Parallel()
	received := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/revoked") {
			http.Error(w, "no_service", http.StatusNotFound)
			return
		}
		body, _ := io.ReadAll(r.Body) // what is missing fails the test
		received <- string(body)
	}))
	defer receiver.Close()
	p := makePlatform(t, "small")
	p.Croft("init")
	p.Refused("alerts test --cluster", "there is no receiver")
	p.Edit("", "monitoring: {alerts: {discord: ((secret.DISCORD)), slack: ((secret.SLACK))}}\n")
	p.Refused("alerts test --cluster", "monitoring.alerts.slack: the secret SLACK is not set", "secrets set NAME")
	for name, path := range map[string]string{"DISCORD": "/hunter2", "SLACK": "/revoked/hunter2"} {
		must(t, differs(0, p.Try(receiver.URL+path, "secrets", "set", name, "--cluster").Code))
	}

	p.Refused("alerts test", "croft up sends no alerts", "--server or --cluster")
	must(t, differs(0, len(received)))

	r := p.Try("", "alerts", "test", "--cluster")
	must(t, differs(1, r.Code))
	must(t, differs("discord sent slack failed: it answers 404 Not Found: no_service",
		strings.Join(strings.Fields(r.Stdout), " ")))
	contains(t, r.Stderr, "does not exercise Grafana", "the test has failed for slack")
	contains(t, <-received, "Test alert on croft", "Nothing is wrong")
}
