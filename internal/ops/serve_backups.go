package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// backupDuties lists a server's jobs for its backups, at the hours that a cluster has for them.
func backupDuties(s *spec.Spec) []duty {
	if s.Backup == nil {
		return nil
	}
	night := backuplayout.NightIn(s.Timezone)
	at := func(name string, hour int, weekday string) local.Duty {
		// A first backup over a slow line takes most of a day.
		return local.Duty{
			Name: name, Schedule: fmt.Sprintf("0 %d * * %s", hour, weekday), Timeout: 23 * time.Hour, AfterStart: true,
			// They are few, since each may stop apps, and some failures last.
			Retries: []time.Duration{5 * time.Minute, time.Hour, 4 * time.Hour},
		}
	}
	return []duty{
		{at("backup", night.Databases, "*"), whenFree(nightlyBackup)},
		{at("expire", night.Expiry, "*"), whenFree(nightlyExpiry)},
		{at("drill", night.Check, "0"), whenFree(weeklyDrill)},
		{local.Duty{Name: "repository", Schedule: "7-59/15 * * * *", Timeout: 10 * time.Minute}, watchRepository},
	}
}

// whenFree has a duty wait its turn, since all that were missed start at once. On a server that stands down, the duty
// does nothing.
func whenFree(run func(context.Context, *Backups) error) func(context.Context, localTarget) error {
	return func(ctx context.Context, t localTarget) error {
		for {
			b, err := t.Backups(ctx)
			if err != nil {
				return err
			}
			if record := t.state.BackupRecord(); record.NotTakenOver {
				b.say("Nothing is done: %s", t.whyStandingDown(record))
				return nil
			}
			// Each attempt waits a while for the lock.
			if err := run(ctx, b); !errors.Is(err, backup.ErrBusy) {
				return err
			}
		}
	}
}

func (b *Backups) say(format string, args ...any) {
	fmt.Fprintf(b.project.Frontend.Progress, format+"\n", args...)
}

func nightlyBackup(ctx context.Context, b *Backups) error {
	made, err := b.Now(ctx, "")
	if err == nil {
		b.say("Made the set %s", made[0].Set)
	}
	return err
}

func nightlyExpiry(ctx context.Context, b *Backups) error {
	session, err := b.openSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, pending := session.Pending(); pending != nil {
		return errors.New("a restore was cut short, and may need old snapshots; finish it with: " +
			b.project.Croft + " backup restore --server")
	}
	if err := b.engine.Expire(ctx); err != nil {
		return err
	}
	return b.server.storage().ExpireConfigurations(ctx)
}

// weeklyDrill also has restic check both repositories, as a cluster has it check its one.
func weeklyDrill(ctx context.Context, b *Backups) error {
	if b.server.state.BackupRecord().LastBackup.IsZero() && b.engine.Unreadable == nil {
		b.say("There is no backup to drill yet")
		return nil
	}
	outcomes, err := b.drill(ctx, "")
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			b.say("%s would not come back: %v", outcome.Part, outcome.Err)
		}
	}
	if err == nil {
		err = checkRepositories(ctx, b)
	}
	return errors.Join(err, b.server.recordDrill(ctx, err))
}

func checkRepositories(ctx context.Context, b *Backups) error {
	session, err := b.openSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	b.say("Checking the repository")
	if err := b.server.storage().Check(ctx); err != nil {
		return err
	}
	if err := backup.OpenRecovery(b.server.access.Recovery().Run).Check(ctx); err != nil {
		return fmt.Errorf("check the password for the operators: %w; "+
			"delete the repository's folder croft-recovery, and the next backup makes it again", err)
	}
	return nil
}

// watchRepository keeps the record true between backups. What it finds wrong is a problem of the repository's, and no
// failure of its own.
func watchRepository(ctx context.Context, t localTarget) error {
	r, err := t.namedRepository(ctx)
	if err != nil {
		return err
	}
	found, err := r.survey(ctx)
	if obstacle := r.whyReadOnly(found); obstacle != nil {
		t.Frontend.Warn(obstacle.Error())
	}
	return err
}

// A BackupStatus says how a server's backups are doing. It is a part of status --json.
type BackupStatus struct {
	// Location is as croft.yaml has it, and empty if that has no backup.
	Location string `json:"location,omitempty"`
	// LastGood is the last backup of everything in which no part failed.
	LastGood time.Time `json:"lastGood,omitzero"`
	// LastDrill is the last drill of everything, and DrillFailed says how that ended.
	LastDrill    time.Time `json:"lastDrill,omitzero"`
	DrillFailed  bool      `json:"drillFailed"`
	Missing      bool      `json:"missing"`
	NotTakenOver bool      `json:"notTakenOver"`
}

// addBackups adds a server's backups to its status.
func (t localTarget) addBackups(ctx context.Context, g *plan.Graph, status *Status) {
	record := t.freshBackupRecord(ctx, g)
	zone := backup.Backups{Graph: g}.Zone()
	backups := &BackupStatus{
		Location: record.Location, LastGood: record.LastBackup.In(zone), LastDrill: record.LastDrill.In(zone),
		Missing: record.Missing, NotTakenOver: record.NotTakenOver,
	}
	status.Local.Backups = backups

	var problems []string
	if record.Problem != "" {
		problems = append(problems, record.Problem)
	}
	if !record.FailedDrill.IsZero() {
		backups.LastDrill, backups.DrillFailed = record.FailedDrill.In(zone), true
		problems = append(problems, fmt.Sprintf("the drill of %s has failed; to see why, run: %s backup drill --server",
			prose.Time(backups.LastDrill), t.Croft))
	}
	// A spare machine is meant to stand down. One that has made backups may not be.
	switch wasInCharge := !record.LastBackup.IsZero() || len(record.Predecessors) > 0; {
	case g.Site.Backup == nil:
		status.Warnings = append(status.Warnings, noBackupWarning)
	case record.NotTakenOver && wasInCharge:
		problems = append(problems, t.whyStandingDown(record))
	case record.NotTakenOver:
		status.Warnings = append(status.Warnings, t.whyStandingDown(record))
	}
	status.Warnings = append(status.Warnings, t.sameDiskWarnings(g.Site)...)
	status.Problems = append(status.Problems, problems...)
	if problems != nil && status.Verdict == nil {
		status.Verdict = UnhealthyError("")
	}
}

// freshBackupRecord looks at the repository again if it was out of order, or is a folder that has changed.
func (t localTarget) freshBackupRecord(ctx context.Context, g *plan.Graph) local.BackupRecord {
	record := t.state.BackupRecord()
	if !record.Existed {
		return record
	}
	folder := local.RepositoryFolder(g.Site)
	disk, _ := local.RepositoryDisk(ctx, g.Site) // the survey says what is wrong with it
	hasChanged := disk != record.Identity.Disk || folder != "" && local.RepositoryChangedSince(folder, record.Checked)
	if !hasChanged && record.Problem == "" {
		return record
	}
	r, err := t.namedRepository(ctx)
	if err == nil {
		_, err = r.survey(ctx)
	}
	if record = t.state.BackupRecord(); err != nil {
		record.Problem = "look at the backups' repository: " + err.Error()
	}
	return record
}
