//go:build linux && (full || release)

package images

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

func TestFullAServerReportsWhatItsRulesRead(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	repository := filepath.Join(t.TempDir(), "backups")
	s.Edit("  victoria-metrics: {enabled: false}\n  vmagent: {enabled: false}\napps:\n",
		"backup: {repository: "+repository+"}\n")
	s.serve()
	store, alice := s.URL("victoria-metrics"), s.Visitor()
	s.SignIn(alice, "alice", store)
	awaitSeries := func(query string) {
		t.Helper()
		eventually(t, query, func() error {
			reply := alice.Get(store + "/api/v1/query?query=" + url.QueryEscape(query))
			return differs(1, len(testbed.Decode[struct{ Data struct{ Result []any } }](t, reply).Data.Result))
		})
	}

	s.Croft("run", "--server", "croft", "backup")
	awaitSeries(`time() - croft_backup_last_good_timestamp_seconds < 1h`)
	awaitSeries(`croft_job_failed{component="croft",name="backup"} == 0`)
	awaitSeries(`croft_certificate_valid{host="metrics.in.example.com"} == 1`)
	awaitSeries(`min(croft_certificate_expiry_timestamp_seconds) - time() > 100d`)
	awaitSeries(`min(croft_component_up) == 1`)
	if output := s.Croft("status", "--server"); strings.Contains(output, "Alerts:") {
		t.Errorf("a new server has alerts:\n%s", output)
	}

	must(t, os.Rename(repository, repository+".unplugged"))
	s.Try("", "run", "--server", "croft", "backup")
	awaitSeries(`ALERTS{alertname="Backup failed",alertstate="firing"}`)
	awaitSeries(`count(ALERTS{alertname="Backup repository gone"})`)
	contains(t, s.Try("", "status", "--server").Stdout, "The nightly backup has failed")
}
