package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

// A running is a croft that has been started, in a process group of its own as under a shell.
type running struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func (p *platform) start(stdin, command string) *running {
	p.TB.Helper()
	r := &running{Cmd: p.Command(strings.Fields(command)...)}
	r.Stdin, r.Stdout, r.Stderr, r.SysProcAttr.Setpgid = strings.NewReader(stdin), &r.stdout, &r.stderr, true
	must(p.TB, r.Start())
	return r
}

// finish waits for the command. It must succeed, or exit 2 with one of the excuses.
func (r *running) finish(tb testing.TB, excuses ...string) (succeeded bool) {
	tb.Helper()
	hung := time.AfterFunc(testbed.Patience, func() { _ = r.Process.Kill() })
	err := r.Wait()
	hung.Stop()
	wasGiven := func(excuse string) bool { return strings.Contains(r.stderr.String(), excuse) }
	excused := r.ProcessState.ExitCode() == 2 && slices.ContainsFunc(excuses, wasGiven)
	// A signal that comes before main ends croft there and then.
	early := r.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGINT
	if err != nil && !excused && !early {
		tb.Fatalf("croft %s: %v\n%s%s", strings.Join(r.Args[1:], " "), err, &r.stdout, &r.stderr)
	}
	return err == nil
}

// interrupt presses Ctrl-C some time after a command has started, and reports whether it succeeded all the same.
func (p *platform) interrupt(after time.Duration, stdin, command string) (succeeded bool) {
	p.TB.Helper()
	r := p.start(stdin, command)
	time.Sleep(after)
	must(p.TB, syscall.Kill(-r.Process.Pid, syscall.SIGINT))
	return r.finish(p.TB, "croft: interrupted")
}

// moments runs a command, and returns n times spread over how long it took. A test must pass wherever they fall.
func (p *platform) moments(n int, stdin, command string) (moments []time.Duration) {
	p.TB.Helper()
	began := time.Now()
	p.start(stdin, command).finish(p.TB)
	took := time.Since(began)
	for i := range n {
		moments = append(moments, took*time.Duration(2*i+1)/time.Duration(2*n))
	}
	return moments
}

// leftovers says which process of the platform still runs.
func (p *platform) leftovers() error {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		environment, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ"))
		if pid, err := strconv.Atoi(entry.Name()); err == nil && bytes.Contains(environment, []byte(p.State)) {
			pids = append(pids, pid)
		}
	}
	return procfs.AllGone(pids)
}

func TestUpAndDownCanBeInterruptedOrMeetAtAnyMoment(t *testing.T) {
	t.Parallel()
	shared(t) // obtains the programs, which takes longer than a test waits
	p := newPlatform(t, "small")
	starting := p.moments(4, "", "up --detach")
	if p.leftovers() == nil {
		t.Fatal("the platform's processes cannot be told from others")
	}
	stopping := p.moments(2, "", "down --purge --yes")

	// The first of these find no state, and the rest what an interrupted start has left of one.
	for i, moment := range slices.Concat([]time.Duration{starting[0] / 2}, starting) {
		if command := []string{"up --detach", "up"}[i%2]; p.interrupt(moment, "", command) && command != "up" {
			p.Croft("down")
		}
		eventually(t, "nothing is left", p.leftovers)
	}
	p.Up()
	storeNote(t, p)
	for _, moment := range stopping {
		p.interrupt(moment, "", "down")
		p.Up()
	}

	const overtaken = "stopped before it was ready"
	p.Croft("down")
	for _, moment := range []time.Duration{0, starting[0]} {
		up := p.start("", "up --detach")
		time.Sleep(moment)
		p.Croft("down")
		up.finish(t, overtaken)
	}
	p.Up()
	checkNote(t, p)

	purge, up := p.start("", "down --purge --yes"), p.start("", "up --detach")
	up.finish(t, overtaken)
	purge.finish(t)
	p.Up()
	p.SignedIn("admin")
}

func TestBackupsCanBeInterruptedOrMeetARestore(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Up()
	storeNote(t, p)
	p.Croft("backup", "list") // obtains restic
	for _, moment := range p.moments(3, "", "backup now notes") {
		// Each is the first, which also makes the repository.
		must(t, os.RemoveAll(filepath.Join(p.State, "backups", "repository")))
		p.interrupt(moment, "", "backup now notes")
		p.Croft("backup", "list")
	}
	p.Croft("backup", "now", "notes")

	const busy = "another backup, restore or drill is running"
	backup, restore := p.start("", "backup now notes"), p.start("", "backup restore notes --yes")
	if backedUp, restored := backup.finish(t, busy), restore.finish(t, busy); !backedUp && !restored {
		t.Error("each gave way to the other")
	}
	checkNote(t, p)
	contains(t, p.Croft("backup", "drill", "notes"), "1 table, 1 row")
}

// newCheckout returns a folder that has been rendered, and whose app reads the secret KEY.
func newCheckout(t *testing.T) *platform {
	t.Helper()
	p := makePlatform(t, "")
	p.Croft("init")
	p.Edit("", "      KEY: ((secret.KEY))\n")
	p.start("first", "secrets set KEY").finish(t)
	p.Croft("render")
	return p
}

func TestInitRenderAndSecretsSetCanBeInterruptedAtAnyMoment(t *testing.T) {
	t.Parallel()
	for _, moment := range makePlatform(t, "").moments(4, "", "init") {
		p := makePlatform(t, "")
		p.interrupt(moment, "", "init")
		p.Croft("init")
		p.Croft("render", "--no-check")
	}

	p := newCheckout(t)
	value := "second"
	for i, moment := range p.moments(4, value, "secrets set KEY") {
		if next := fmt.Sprint("value ", i); p.interrupt(moment, next, "secrets set KEY") {
			value = next
		}
		must(t, differs(value+"\n", p.Croft("secrets", "get", "KEY")))
	}
	for i, moment := range p.moments(4, "", "render") {
		p.Edit("", fmt.Sprintf("      NEW_%d: ((random.NEW_%[1]d))\n", i))
		before := snapshot(t, p.Dir)
		if p.interrupt(moment, "", "render") {
			p.Croft("render", "--check")
		} else {
			must(t, differs(before, snapshot(t, p.Dir)))
		}
	}
}

func TestRendersAndSecretsSetAtOnceLoseNothing(t *testing.T) {
	t.Parallel()
	p := newCheckout(t)
	for i := range 3 {
		p.Edit("", fmt.Sprintf("      NEW_%d: ((random.NEW_%[1]d))\n", i))
		value := fmt.Sprint("value ", i)
		renders, set := []*running{p.start("", "render"), p.start("", "render")}, p.start(value, "secrets set KEY")
		set.finish(t)
		for _, render := range renders {
			render.finish(t, "render again")
		}
		must(t, differs(value+"\n", p.Croft("secrets", "get", "KEY")))
		p.Croft("render", "--no-check")
		p.Croft("render", "--check")
	}
}

// snapshot returns the content of each file under dir.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path] = string(content)
		return err
	}))
	return files
}
