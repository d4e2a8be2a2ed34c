//go:build linux && (full || release)

package images

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/ntfy"
)

// newServerWithNtfy returns a server that evaluates its alerts, and sends them to the topic "alerts".
func newServerWithNtfy(t *testing.T) (*server, *ntfy.Server) {
	t.Helper()
	s := newServer(t, rootsMachine(t))
	s.Edit("  victoria-metrics: {enabled: false}\n  vmagent: {enabled: false}\n",
		"monitoring:\n  alerts:\n    ntfy: ((secret.NTFY_URL))\n")
	phone := ntfy.Start(t, supplies.Ntfy, ntfy.Options{})
	s.SetSecret("NTFY_URL", phone.URL("alerts"))
	return s, phone
}

func TestFullAServerTestsItsReceivers(t *testing.T) {
	t.Parallel()
	s, phone := newServerWithNtfy(t)
	s.Refused("alerts test --server", "not running")
	s.Edit("  alerts:\n", "  alerts:\n    webhook: ((secret.HOOK))\n")
	s.SetSecret("HOOK", "no URL")
	s.Refused("serve --detach", "monitoring.alerts.webhook: the secret HOOK is not an http:// or https:// URL")

	s.SetSecret("HOOK", strings.Replace(phone.URL("hook"), "tk_0", "tk_x", 1))
	s.serve()
	r := s.Try("", "alerts", "test", "--server")
	must(t, differs(1, r.Code))
	must(t, differs("ntfy sent webhook failed: it answers 401 Unauthorized",
		strings.Join(strings.Fields(r.Stdout), " ")))
	must(t, differs("Test alert on box", phone.Messages("alerts")[0].Title))

	t.Log("A receiver changes with no restart.")
	before := s.PIDs()
	s.Edit("    webhook: ((secret.HOOK))\n", "")
	s.serve()
	must(t, differs(before, s.PIDs()))
	must(t, differs([]string{"ntfy", "sent"}, strings.Fields(s.Croft("alerts", "test", "--server"))))

	t.Log("A server whose backups are another's sends nothing.")
	records := filepath.Join(s.stateDir(), "backups", "records.json")
	must(t, os.MkdirAll(filepath.Dir(records), 0o700))
	must(t, os.WriteFile(records, []byte(`{"current": "a", "locations": {"a": {"notTakenOver": true}}}`), 0o600))
	s.Refused("alerts test --server", "sends no alerts", "backup take-over --server")
	must(t, differs(2, len(phone.Messages("alerts"))))
	must(t, os.Remove(records))

	s.Edit("monitoring:\n  alerts:\n    ntfy: ((secret.NTFY_URL))\n", "")
	s.serve()
	s.Refused("alerts test --server", "the server has no receiver")
}
