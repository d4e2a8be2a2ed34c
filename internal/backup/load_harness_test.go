//go:build linux

package backup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// A loadBench is a target with the pinned PostgreSQL under the platform's own rules of access, and one app, notes,
// that is never started. It has no repository.
type loadBench struct {
	Target
	t   *testing.T
	dir string
	env []string
	// warnings, if set, collects those of the sessions.
	warnings *[]string
}

const nobody = 65534

func newLoadBench(t *testing.T) loadBench {
	t.Helper()
	if testing.Short() {
		t.Skip("needs PostgreSQL")
	}
	cache, err := programs.DefaultDir()
	must(t, err)
	pin := plan.Program{Pin: "postgres"}
	postgres := programs.Cache{Dir: cache}.Obtain(t.Context(), []plan.Program{pin}, nil)[pin]
	must(t, postgres.Err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	dir, err := os.MkdirTemp("", "croft-load-") //nolint:usetesting // the user nobody has to reach it
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o777))
	rules, err := os.ReadFile("../platform/postgres/pg_hba.conf")
	must(t, err)
	rules = bytes.Replace(rules, []byte("peer map=operator"), []byte("trust"), 1)
	must(t, os.WriteFile(dir+"/pg_hba.conf", rules, 0o644))

	b := loadBench{t: t, dir: dir, env: []string{
		"PATH=" + postgres.Bin + ":" + os.Getenv("PATH"), "PGDATA=" + dir + "/cluster", "PGHOST=" + dir,
		"PGUSER=postgres", fmt.Sprint("PGPORT=", listener.Addr().(*net.TCPAddr).Port),
	}}
	asServer := func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = dir, b.env
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	asServer(`initdb --no-sync --username=postgres --encoding=UTF8 --locale=C
		pg_ctl start --wait --log=log -o "-k $PWD -h 127.0.0.1 --fsync=off --hba_file=$PWD/pg_hba.conf"`)
	t.Cleanup(func() { asServer("pg_ctl stop --mode=immediate") })
	b.sql("postgres", "CREATE ROLE notes; CREATE DATABASE notes OWNER notes TEMPLATE template0 LC_CTYPE 'C.UTF-8';")
	b.sh("mkdir data; echo live >data/marker")
	return b
}

func (b loadBench) Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	if command[0] == "sh" {
		command[2] = "sync() { :; }\n" + command[2]
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.dir, b.env, stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if stdin != nil {
		pipe, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(pipe, stdin)
			pipe.Close()
		}()
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(stderr.String()), err)
	}
	return nil
}

func (b loadBench) RunAtVolume(
	ctx context.Context, _ *plan.Component, _ plan.Volume, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	return b.Postgres(ctx, stdin, stdout, command...)
}

func (b loadBench) RunInApp(
	ctx context.Context, _ *plan.Component, _ string, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	return b.Postgres(ctx, stdin, stdout, command...)
}

func (b loadBench) Folder(context.Context, *plan.Component, plan.Volume) (string, error) {
	return filepath.Join(b.dir, "data"), nil
}

func (loadBench) Hold(context.Context, []plan.Hold) error                   { return nil }
func (loadBench) Release(context.Context) error                             { return nil }
func (loadBench) AwaitReady(context.Context, *plan.Component, string) error { return nil }

func (b loadBench) run(input string, command ...string) string {
	b.t.Helper()
	var out strings.Builder
	must(b.t, b.Postgres(b.t.Context(), strings.NewReader(input), &out, command...))
	return out.String()
}

func (b loadBench) sh(script string) string {
	b.t.Helper()
	return b.run("", "sh", "-ec", script)
}

func (b loadBench) sql(database, script string) string {
	b.t.Helper()
	return strings.TrimSpace(b.run(script, psql("--quiet", "--dbname="+database)...))
}

// session returns one without the lock, whose stamp is long past and no other's.
func (b loadBench) session(extensions ...string) *Session {
	b.t.Helper()
	server := plan.Definition{Component: plan.Component{Name: "postgres", Role: plan.DatabaseServer}}
	graph, problems := plan.NewGraph([]plan.Definition{server, {Component: plan.Component{
		Name: "notes", App: true, Database: &plan.Database{Extensions: extensions},
		Volumes: []plan.Volume{{Name: "data", Size: "1Gi"}},
		Consistency: []plan.Consistency{{
			Workload: "db", Dump: []string{"cat", "rows"}, Load: []string{"sh", "-c", "cat >rows; ! grep -q bad rows"},
		}},
	}}})
	if problems != nil {
		b.t.Fatal(problems)
	}
	sessionCount++
	return &Session{stamp: fmt.Sprintf("200101%02d%02d00", sessionCount/60, sessionCount%60), Backups: Backups{
		Graph: graph, Target: b, Progress: io.Discard, Warn: b.warn, ReadOnly: ErrNone,
	}}
}

func (b loadBench) warn(message string) {
	if b.t.Log(message); b.warnings != nil {
		*b.warnings = append(*b.warnings, message)
	}
}

var sessionCount int

// loadSQL loads a file into the app's database, and discards what that replaces.
func (b loadBench) loadSQL(text, database string, extensions ...string) (Outcome, error) {
	b.t.Helper()
	s := b.session(extensions...)
	input := Input{Part: Part{Component: "notes"}, Name: "dump.sql", File: strings.NewReader(text), Database: database}
	outcomes, err := s.Load(b.t.Context(), "load", []Input{input})
	if err != nil {
		return Outcome{}, err
	}
	return outcomes[0], s.dropDatabases(b.t.Context(), replaced)
}

// holds demands an error with some words.
func holds(t *testing.T, err error, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// withoutRoot reads files as nobody, if this process is root's.
func withoutRoot(read func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = syscall.Setfsuid(nobody)
	defer syscall.Setfsuid(os.Geteuid()) //nolint:errcheck // it never reports a failure
	return read()
}
