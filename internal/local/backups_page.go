package local

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// backupsPath is where the daemon tells the home page how the backups are doing.
const backupsPath = "/backups"

// How old the last backup and the last drill may be, with time for the next to finish.
const (
	backupOverdue = 26 * time.Hour
	drillOverdue  = 8 * 24 * time.Hour
)

// A backupRow is a line on the home page. Every user reads it, so it has neither the location nor restic's words.
type backupRow struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Wrong bool   `json:"wrong"`
}

func (d *daemon) serveBackups(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(d.state.BackupRecord().rows(time.Now())) // the client has gone
}

func (r BackupRecord) rows(now time.Time) []backupRow {
	row := func(name string, last time.Time, overdue time.Duration) backupRow {
		if last.IsZero() {
			return backupRow{name, "none yet", now.Sub(r.Since) > overdue}
		}
		return backupRow{name, describeAge(now.Sub(last)), now.Sub(last) > overdue}
	}
	backup, drill := row("Last good", r.LastBackup, backupOverdue), row("Last drill", r.LastDrill, drillOverdue)
	if !r.FailedDrill.IsZero() {
		drill.Value, drill.Wrong = "failed "+describeAge(now.Sub(r.FailedDrill)), true
	}
	var condition string
	switch {
	case r.Missing:
		condition = "missing"
	case r.Problem != "":
		condition = "out of order"
	case r.NotTakenOver:
		condition = "not taken over"
	case r.Location == "":
		condition = "not set up"
	default:
		return []backupRow{backup, drill}
	}
	return []backupRow{{"Repository", condition, true}, backup, drill}
}

func describeAge(age time.Duration) string {
	switch hours := int(age.Hours()); {
	case hours < 1:
		return "within the hour"
	case hours < 48:
		return fmt.Sprintf("%d h ago", hours)
	default:
		return fmt.Sprintf("%d days ago", hours/24)
	}
}
