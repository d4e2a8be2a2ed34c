package local

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

func TestARecordBelongsToItsLocation(t *testing.T) {
	t.Parallel()
	state := State{Dir: t.TempDir(), Server: true}
	use := func(location plan.Text, host string) plan.Site {
		t.Helper()
		site := plan.Site{Backup: &plan.BackupRepository{Location: location}}
		if err := state.useBackupLocation(t.Context(), site, secrets.Values{"HOST": host}); err != nil {
			t.Fatal(err)
		}
		return site
	}
	site := use("rest:https://((secret.HOST))/box", "one")
	_, err := state.UpdateBackupRecord(t.Context(), site, secrets.Values{"HOST": "one"},
		func(record *BackupRecord) { record.Existed = true })
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		location plan.Text
		host     string
		existed  bool
	}{
		{"rest:https://((secret.HOST))/box", "two", false},
		{"rest:https://((secret.HOST))/box/", "one", true},
		{"/mnt/usb", "one", false},
		{"rest:https://one/box", "two", true},
	} {
		use(step.location, step.host)
		if got := state.BackupRecord(); got.Existed != step.existed || got.Location != string(step.location) {
			t.Errorf("at %s with %s, the record is %+v", step.location, step.host, got)
		}
	}
}

func TestADiskThatIsNotMountedIsNoticed(t *testing.T) {
	t.Parallel()
	const table = "UUID=1 / ext4 defaults 0 1\n#UUID=2 /mnt/old ext4 defaults\n" +
		"UUID=3 /mnt/my\\040disk/ ext4 nofail 0 2\nUUID=4 /mnt/usb ext4 nofail 0 2\n"
	const mounts = "/dev/sda1 / ext4 rw 0 0\n/dev/sdb1 /mnt/usb ext4 rw 0 0\n"
	for folder, want := range map[string]string{
		"/mnt/my disk/backups/box": "/mnt/my disk", "/mnt/my disk": "/mnt/my disk",
		"/mnt/usb/backups": "", "/mnt/old/backups": "", "/srv/backups": "",
	} {
		if got := absentMount(folder, table, mounts); got != want {
			t.Errorf("%s lacks %q, want %q", folder, got, want)
		}
	}
}

func TestTheHomePageSaysWhatIsWrongWithBackups(t *testing.T) {
	t.Parallel()
	now := time.Now()
	ago := func(hours int) time.Time { return now.Add(-time.Duration(hours) * time.Hour) }
	for name, test := range map[string]struct {
		record BackupRecord
		want   []backupRow
	}{
		"well": {
			BackupRecord{Location: "/b", LastBackup: ago(5), LastDrill: ago(100)},
			[]backupRow{{"Last good", "5 h ago", false}, {"Last drill", "4 days ago", false}},
		},
		"never backed up": {
			BackupRecord{Location: "/b", Since: ago(30)},
			[]backupRow{{"Last good", "none yet", true}, {"Last drill", "none yet", false}},
		},
		"unplugged": {
			BackupRecord{Location: "/b", Missing: true, LastBackup: ago(27), LastDrill: ago(170), FailedDrill: ago(2)},
			[]backupRow{
				{"Repository", "missing", true},
				{"Last good", "27 h ago", true},
				{"Last drill", "failed 2 h ago", true},
			},
		},
	} {
		if diff := cmp.Diff(test.want, test.record.rows(now)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
