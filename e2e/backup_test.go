package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/e2e/backups"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// upWithBackups starts a small platform with the app that the tests of backups need.
func (p *platform) upWithBackups() backups.Target {
	p.TB.Helper()
	p.Edit("", backups.App+"    local: {command: [croft-echo]}\n")
	p.Up()
	return p.backupTarget("ledger")
}

// backupTarget describes the running platform. Its shell starts in an app's volume.
func (p *platform) backupTarget(app string) backups.Target {
	p.TB.Helper()
	restic, postgres := plan.Program{Pin: "restic"}, plan.Program{Pin: "postgres"}
	obtained := programs.Cache{Dir: workspace.Cache}.Obtain(p.TB.Context(), []plan.Program{restic, postgres}, nil)
	must(p.TB, obtained[restic].Err)
	content, err := os.ReadFile(filepath.Join(p.State, "data", "postgres", "data", "cluster", "postmaster.pid"))
	must(p.TB, err)
	lock := strings.Split(string(content), "\n")
	repository := filepath.Join(p.State, "backups", "repository")
	env := append(os.Environ(),
		"PATH="+obtained[restic].Bin+":"+obtained[postgres].Bin+":"+os.Getenv("PATH"),
		"PGPORT="+lock[3],
		"PGHOST="+lock[4],
		"PGUSER=postgres",
		"RESTIC_REPOSITORY="+repository,
		"RESTIC_CACHE_DIR="+p.Dir+".cache",
		"RESTIC_PASSWORD="+p.Secret("backup/password"),
	)
	command := func(ctx context.Context, dir, name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir, cmd.Env = dir, env
		return cmd
	}
	in := func(t *testing.T) *platform {
		t.Helper()
		own := *p
		own.TB = t
		return &own
	}
	return backups.Target{
		Neighbour:  "notes",
		Repository: repository,
		Signal:     (*os.Process).Signal,
		Croft: func(ctx context.Context, args ...string) *exec.Cmd {
			cmd := command(ctx, p.Dir, workspace.Binary("croft"), args...)
			cmd.Env = p.Command().Env
			return cmd
		},
		Psql: func(ctx context.Context, args ...string) *exec.Cmd {
			return command(ctx, "/", filepath.Join(obtained[postgres].Bin, "psql"), args...)
		},
		Shell: func(ctx context.Context, script string) *exec.Cmd {
			return command(ctx, filepath.Join(p.State, "data", app, "data"), "sh", "-c", script)
		},
		Instances: func(t *testing.T) map[string]string {
			t.Helper()
			instances := map[string]string{}
			for name, pid := range in(t).PIDs() {
				instances[name] = strconv.Itoa(pid)
			}
			return instances
		},
		URL: func(t *testing.T, component string) string {
			t.Helper()
			return in(t).URL(component)
		},
		SignIn: func(t *testing.T, url string) *http.Client {
			t.Helper()
			v := in(t).Visitor()
			if r := in(t).SignIn(v, "admin", url); r.Status != http.StatusOK {
				t.Fatalf("signing in at %s ended in %d: %s", url, r.Status, r.Body)
			}
			return &http.Client{Jar: v.Jar, Transport: v.Transport}
		},
		Deploy: func(t *testing.T) {
			t.Helper()
			in(t).AwaitHealthy()
		},
		Expire: func(t *testing.T, _ string) {
			t.Helper()
			in(t).Croft("backup", "now")
		},
	}
}

func TestBackupsRestoreAndSecretsRotate(t *testing.T) {
	t.Parallel()
	backups.Run(t, newPlatform(t, "small").upWithBackups())
}

// BenchmarkRestore loads a database of 1 GB by turns with croft, and with restic dump | psql.
func BenchmarkRestore(b *testing.B) {
	p := newPlatform(b, "small")
	target := p.upWithBackups()
	run := func(cmd *exec.Cmd) (seconds float64) {
		began := b.Elapsed()
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %v\n%s", cmd.Args, err, out)
		}
		return (b.Elapsed() - began).Seconds()
	}
	shell := func(script string) float64 { return run(target.Shell(b.Context(), script)) }
	shell(`psql notes -c "
		CREATE TABLE bulk AS SELECT n, repeat(md5(n::text), 8) AS text FROM generate_series(1, 3500000) n;
		ALTER TABLE bulk ADD PRIMARY KEY (n)"`)
	database := connect(b, p.Report("notes").Env["DATABASE_URL"])
	b.Log("the database has", queryText(b, database, "SELECT pg_size_pretty(pg_database_size('notes'))"))
	p.Croft("backup", "now", "notes")
	// The baseline has a snapshot of this database alone, which it need not pick out of the others.
	shell("restic backup --host baseline --stdin-from-command -- pg_dump notes")

	var baseline, own, peak float64
	for b.Loop() {
		shell("psql -c CHECKPOINT")
		baseline += shell("createdb baseline && restic dump --host baseline latest stdin | psql --quiet baseline")
		shell("dropdb baseline && psql -c CHECKPOINT")
		began := b.Elapsed()
		restore := p.Command("backup", "restore", "notes", "--yes")
		must(b, restore.Start())
		ended := make(chan error, 1)
		go func() { ended <- restore.Wait() }()
		// The kernel's account of a process that has ended includes its children.
		for len(ended) == 0 {
			var kilobytes float64
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", restore.Process.Pid))
			_, rest, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(rest, &kilobytes)
			peak = max(peak, kilobytes*1024/1e6)
			time.Sleep(50 * time.Millisecond)
		}
		must(b, <-ended)
		own += (b.Elapsed() - began).Seconds()
		p.Croft("backup", "discard", "--yes")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(own/float64(b.N), "restore-s")
	b.ReportMetric(own/baseline, "x-baseline")
	b.ReportMetric(peak, "croft-peak-MB")
}
