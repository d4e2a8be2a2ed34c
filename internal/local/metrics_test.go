package local

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/supervisor"
)

func TestAPlannedStopIsNoVerdictOnAComponent(t *testing.T) {
	d := &daemon{
		state: State{Dir: t.TempDir()}, supervisor: new(supervisor.Supervisor), life: t.Context(),
		held: []string{"restored"}, paused: []string{"paused.db"},
		desired: desiredState{
			Apps: []string{"works", "unset"},
			Roster: health.Components{
				{Name: "works", State: health.Ready}, {Name: "unset", State: health.Unavailable},
				{Name: "starts"}, {Name: "restored"}, {Name: "paused", State: health.Failed}, {Name: "paused.db"},
				{Name: "unchosen", State: health.Stopped}, {Name: "chart", State: health.ClusterOnly},
			},
		},
	}
	answer := httptest.NewRecorder()
	d.serveMetrics(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, metricsPath, nil))
	var got strings.Builder
	for line := range strings.Lines(answer.Body.String()) {
		if !strings.Contains(line, "restarts") {
			got.WriteString(line)
		}
	}
	const want = `croft_component_waiting{component="works",app="works"} 0
croft_component_up{component="works",app="works"} 1
croft_component_waiting{component="unset",app="unset"} 0
croft_component_up{component="unset",app="unset"} 0
croft_component_waiting{component="starts"} 1
croft_component_waiting{component="restored"} 1
croft_component_waiting{component="paused"} 1
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestOnlyAServerThatOwesBackupsReportsThem(t *testing.T) {
	var got strings.Builder
	writeBackups(&got, BackupRecord{})
	writeBackups(&got, BackupRecord{Location: "/mnt/usb", NotTakenOver: true})
	writeBackups(&got, BackupRecord{Location: "/mnt/usb", Since: time.Unix(7, 0), FailedDrill: time.Unix(9, 0)})
	const want = `croft_backup_since_timestamp_seconds{} 7
croft_backup_last_good_timestamp_seconds{} 0
croft_backup_drill_failed{} 1
croft_backup_repository_missing{} 0
croft_backup_repository_unusable{} 0
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}

func TestAProblemOfTheRepositoryIsReportedOnce(t *testing.T) {
	for isMissing, want := range map[bool]string{
		true:  "croft_backup_repository_missing{} 1\ncroft_backup_repository_unusable{} 0\n",
		false: "croft_backup_repository_missing{} 0\ncroft_backup_repository_unusable{} 1\n",
	} {
		var got strings.Builder
		writeBackups(&got, BackupRecord{Location: "/mnt/usb", Problem: "it cannot be read", Missing: isMissing})
		if !strings.HasSuffix(got.String(), want) {
			t.Errorf("got\n%swant it to end with\n%s", &got, want)
		}
	}
}

func TestACertificateOfSeveralHostsExpiresOnce(t *testing.T) {
	var got strings.Builder
	writeCertificates(&got, []shownCertificate{
		{servedHost: servedHost{Name: "home"}, Expires: time.Unix(7, 0)},
		{servedHost: servedHost{Name: "wiki"}, Expires: time.Unix(7, 0)},
		{servedHost: servedHost{Name: "new"}, Refusal: notIssued},
		{servedHost: servedHost{Name: "silent"}},
	})
	const want = `croft_certificate_valid{host="home"} 1
croft_certificate_expiry_timestamp_seconds{host="home"} 7
croft_certificate_valid{host="wiki"} 1
croft_certificate_valid{host="new"} 0
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
