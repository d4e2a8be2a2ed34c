package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

// A localTarget is a platform on this machine: a rehearsal, or the server.
type localTarget struct {
	Project
	state local.State
}

// A LocalStatus is what only the platform on this machine has to report.
type LocalStatus struct {
	// StateDir is the state folder, and CA the path of the local authority's certificate.
	StateDir, CA string
	// PID is the daemon's, if it is running.
	PID int
	// DroppedLines counts the log lines that could not be stored.
	DroppedLines uint64
	// Backups is set for a server that is running.
	Backups *BackupStatus
}

func (t localTarget) Kind() TargetKind { return kindOf(t.state) }

// spec returns croft.yaml as the target runs it. A server has a copy of its own.
func (t localTarget) spec() (s *spec.Spec, err error) {
	if t.state.Server {
		s, _, err = servedSpec(t.state)
		return s, err
	}
	if s, _, err = t.localSpec(); err != nil {
		return nil, err
	}
	s.Up.Images = s.Up.Images || t.state.LastChoice().Images
	return s, nil
}

// plan plans every app that can run on the target. A rehearsal has images if the last up was asked to run them.
func (t localTarget) plan() (*plan.Plan, error) {
	s, err := t.spec()
	if err != nil {
		return nil, err
	}
	if t.state.Server {
		return platform.Server(s).Plan(plan.Local)
	}
	return platform.Rehearsal(s).Plan(plan.Local)
}

func (t localTarget) Status(ctx context.Context) (Status, error) {
	found, err := t.state.Status(ctx)
	status := Status{
		Components: found.Components,
		Jobs:       found.Jobs,
		Alerts:     found.Alerts,
		Problems:   found.Problems,
		Warnings:   found.Warnings,
		Local: &LocalStatus{
			StateDir:     t.state.Dir,
			CA:           t.state.CA(),
			PID:          found.PID,
			DroppedLines: found.DroppedLines,
		},
	}
	switch {
	case found.StartFailure != "":
		status.Problems = append(status.Problems, "the server could not start: "+found.StartFailure)
		status.Verdict = UnhealthyError("its service keeps trying; if the cause lasts, run " + t.Croft + " serve")
	case errors.Is(err, local.ErrNotRunning):
		status.Verdict = UnhealthyError(
			"the platform is not running; start it with " + t.Croft + " " + t.state.Command() + t.serverHint())
	case errors.Is(err, local.ErrStopping):
		status.Verdict = UnhealthyError(err.Error())
	case err != nil:
		return Status{}, err
	case !found.Components.Healthy():
		status.Verdict = UnhealthyError("not everything is ready; " + t.logsHint(t.Kind()))
	case !found.Jobs.Healthy():
		status.Verdict = UnhealthyError(
			fmt.Sprintf("not every job works; %s logs APP.JOB %s says more", t.Croft, t.state.Flag()))
	case !found.Healthy():
		status.Verdict = UnhealthyError("")
	}
	if failed := t.state.FailedUpgrades(found.Components); failed != nil {
		status.Verdict = UnhealthyError(t.describeFailedUpgrades(failed))
	}
	t.addData(ctx, &status)
	// A mistake in croft.yaml is for the next up to report.
	if planned, err := t.plan(); err == nil && status.Components != nil {
		files := t.state.SQLiteFiles(planned.Graph)
		status.Warnings = append(status.Warnings, sqliteWarnings(planned.Graph, files)...)
		if t.state.Server {
			t.addBackups(ctx, planned.Graph, &status)
		}
	}
	return status, nil
}

func (t localTarget) Logs() (Logs, error) {
	if !t.state.Exists() {
		return Logs{}, fmt.Errorf(
			"there are no logs, since this platform has not run here; start it with %s %s", t.Croft, t.state.Command())
	}
	dir := t.state.LogsDir()
	names, err := logs.Names(dir)
	if err != nil {
		return Logs{}, err
	}
	read := func(ctx context.Context, options LogOptions, each func(Line) error) error {
		return logs.Read(ctx, dir, options.Components, options.Last, options.Follow, func(line logs.Line) error {
			return each(Line{Component: line.Name, Text: line.Text})
		})
	}
	return Logs{Components: names, read: read}, nil
}

func (t localTarget) Secrets() (Secrets, error) {
	if t.state.Server {
		return serverSecrets{t}.open()
	}
	return Secrets{project: t.Project, target: t, store: t.state.Secrets()}, nil
}

func (t localTarget) inventory() (inventory, error) {
	planned, err := t.plan()
	if err != nil {
		return inventory{}, err
	}
	all := local.WithLoginSecrets(local.SecretsOf(planned), planned.Site)
	return inventory{plan: planned, all: all, loginUsers: local.LoginUsers(planned)}, nil
}

func (t localTarget) Backups(ctx context.Context) (*Backups, error) {
	planned, err := t.plan()
	if err != nil {
		return nil, err
	}
	if !t.state.Exists() {
		// Obtaining restic may take minutes, and would be for nothing.
		return nil, t.withStartHint(local.ErrNotRunning)
	}
	restic, err := t.obtain(ctx, "restic")
	if err != nil {
		return nil, err
	}
	access, err := t.state.Backups(ctx, planned.Graph, restic)
	if err != nil {
		return nil, t.withLostSecretsHint(t.withStartHint(err))
	}
	backups := &Backups{
		Target:  t.Kind(),
		Place:   "the platform on this machine",
		project: t.Project,
		engine: backup.Backups{
			Graph: planned.Graph, Units: planned.Units, Target: access,
			Progress: t.Frontend.Progress, Warn: t.Frontend.Warn,
		},
		// A snapshot from the middle of a swap would hold half of each side, and expiring old snapshots may delete
		// what a restore reads.
		snapshotsNeedSession: true,
		makeRepository:       access.MakeRepository,
		state:                &t.state,
	}
	if t.state.Server {
		backups.engine.NeverStarted, err = t.state.NeverStarted(planned.Graph)
		return backups, errors.Join(err, t.attachRepository(ctx, backups), t.keepRollbackSets(backups))
	}
	return backups, nil
}

// serverHint is for someone who has asked for a rehearsal that does not exist, on a machine that has a server.
func (t localTarget) serverHint() string {
	if server, err := serverState(); err != nil || !server.Exists() || t.state.Server || t.state.Exists() {
		return ""
	}
	return "\nFor this machine's server, add --server"
}

// logsHint says how to learn more of a component on this machine.
func (p Project) logsHint(target TargetKind) string {
	return fmt.Sprintf("%s logs NAME %s says more", p.Croft, target.Flag())
}

// withStartHint adds the remedy to an error that says that the platform on this machine is not running.
func (t localTarget) withStartHint(err error) error {
	if errors.Is(err, local.ErrNotRunning) {
		return fmt.Errorf("%w; start it with: %s %s --detach", err, t.Croft, t.state.Command())
	}
	return err
}
