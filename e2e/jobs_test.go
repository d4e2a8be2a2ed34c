package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/croft/croft/e2e/procfs"
)

// jobApps has jobs that are due only on a leap day. A run of work notes its start and its end in a volume, goes on
// while the file hold exists, and fails if the file fail does.
const jobApps = `    jobs:
      greet: {schedule: "0 3 29 2 *", command: [sh, -c, 'echo "$GREETING in $TZ at $DATABASE_URL"; echo aside >&2']}
      hang: {schedule: "0 3 29 2 *", command: [sleep, "600"], timeout: 1s}
  chores:
    backup: {stop: true}
    jobs:
      work:
        schedule: "0 3 29 2 *"
        local: {command: [sh, work.sh]}
        volumes: {data: {path: /data}}
`

const workScript = `echo "start $$" >>"$DATA/runs"
while [ -e "$SWITCHES/hold" ]; do sleep 0.1; done
if [ -e "$SWITCHES/fail" ]; then echo "error: no luck"; exit 3; fi
echo "end $VERSION" >>"$DATA/runs"
`

// A jobStatus spells out a job in status --json apart from croft's own types.
type jobStatus struct {
	App, Name, Schedule, Timezone, State, Reason string
	Next                                         time.Time
	Last                                         struct{ Result, Reason string }
}

// chores is a platform with jobApps.
type chores struct{ *platform }

func (p chores) job(name string) jobStatus {
	p.TB.Helper()
	var status struct{ Jobs []jobStatus }
	must(p.TB, json.Unmarshal([]byte(p.Try("", "status", "--json").Stdout), &status))
	for _, job := range status.Jobs {
		if job.App+"."+job.Name == name {
			return job
		}
	}
	return jobStatus{}
}

// await waits until work has a state and a last result, and returns the reason for that result.
func (p chores) await(state, result string) (reason string) {
	p.TB.Helper()
	eventually(p.TB, "the job is "+state+" after a run that "+result, func() error {
		job := p.job("chores.work")
		reason = job.Last.Reason
		return differs([]string{state, result}, []string{job.State, job.Last.Result})
	})
	return reason
}

func (p chores) clear(name string) {
	p.TB.Helper()
	must(p.TB, os.Remove(filepath.Join(p.Dir, name)))
}

func (p chores) volume() string { return filepath.Join(p.State, "data", "chores", "data") }

func (p chores) runs() string {
	text, _ := os.ReadFile(filepath.Join(p.volume(), "runs")) // there is none before the first run
	return string(text)
}

// startHeld starts a run that lasts until the file hold is cleared, and returns its shell's process too.
func (p chores) startHeld() (run *running, shell []int) {
	p.TB.Helper()
	p.Write("hold", "")
	before, pid := p.runs(), 0
	run = p.start("", "run chores work")
	eventually(p.TB, "the run has started", func() error {
		_, err := fmt.Sscanf(strings.TrimPrefix(p.runs(), before), "start %d\n", &pid)
		return err
	})
	return run, []int{pid}
}

// ends demands a command's exit code, and a part of its message.
func (p chores) ends(r *running, code int, message string) {
	p.TB.Helper()
	_ = r.Wait() // the code says as much
	must(p.TB, differs(code, r.ProcessState.ExitCode()))
	contains(p.TB, r.stderr.String(), message)
}

func TestJobsThroughEditsStopsAndRestores(t *testing.T) {
	t.Parallel()
	p := chores{newPlatform(t, "small")}
	p.Edit("apps:\n", "timezone: Asia/Tokyo\napps:\n")
	p.Write("work.sh", workScript)
	p.Edit("", jobApps+fmt.Sprintf("        env: {VERSION: one, DATA: ((volumes.data)), SWITCHES: %q}\n", p.Dir))
	p.Refused("run chores work", "not running", "up --detach")
	p.Up()
	// Each step goes on from where the last has left the platform.
	for _, step := range []func(chores){
		runsOnDemand, showsAFailureUntilASuccess, neverOverlaps, yieldsToBackups, outlastsDown, staysOffLostData,
		followsEdits,
	} {
		if step(p); t.Failed() {
			return
		}
	}
}

func runsOnDemand(p chores) {
	job := p.job("chores.work")
	must(p.TB, differs("scheduled in Asia/Tokyo for 02-29 03:00 +09",
		job.State+" in "+job.Timezone+" for "+job.Next.Format("01-02 15:04 -07")))
	must(p.TB, differs("ready 0", fmt.Sprint(p.Component("chores").State, " ", p.Component("chores").PID)))
	contains(p.TB, p.Croft("status"), "chores.work", "not run yet", "-02-29 03:00 JST")

	output := p.Croft("run", "notes", "greet")
	contains(p.TB, output, "hello in Asia/Tokyo at postgres", "[redacted]", "aside\n")
	eventually(p.TB, "the logs have the output", func() error {
		return differs(true, strings.Contains(p.Croft("logs", "notes.greet"), output))
	})
	p.Refused("run chore work", `did you mean "chores"`)
	p.Refused("run notes nothing", "choose from greet, hang")
	p.Refused("run chores", "usage")
}

func showsAFailureUntilASuccess(p chores) {
	p.Write("fail", "")
	p.ends(p.start("", "run chores work"), 1, "chores.work has failed: exited with status 3: error: no luck")
	p.ends(p.start("", "run notes hang"), 1, "timeout of 1s")
	p.ends(p.start("", "status"), 1, "not every job works")
	p.Up()
	awaitPage(p.platform, "network", "chores</span>: job failed")
	must(p.TB, differs("ready", p.Component("notes").State))

	p.clear("fail")
	p.Edit(`[sleep, "600"], timeout: 1s`, `["true"]`)
	contains(p.TB, p.Up(), "Scheduled notes.hang.")
	p.Croft("run", "chores", "work")
	p.Croft("run", "notes", "hang")
	p.Croft("status")
	awaitPage(p.platform, "home", "Everything is up")
}

func neverOverlaps(p chores) {
	run, shell := p.startHeld()
	p.Refused("run chores work", "running already")
	contains(p.TB, p.Croft("status"), "running since")
	must(p.TB, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
	p.ends(run, 2, "interrupted")
	contains(p.TB, p.await("scheduled", "interrupted"), "croft run was interrupted")
	must(p.TB, procfs.AllGone(shell))
}

func yieldsToBackups(p chores) {
	run, _ := p.startHeld()
	backup := p.start("", "backup now chores")
	eventually(p.TB, "the backup waits", func() error {
		return differs(true, strings.Contains(p.Croft("logs", "chores.work"), "a backup waits"))
	})
	p.clear("hold")
	p.ends(run, 0, "has succeeded")
	backup.finish(p.TB)
	saved := p.runs()
	contains(p.TB, p.Croft("backup", "list"), " JST")

	run, shell := p.startHeld()
	p.Croft("backup", "restore", "chores", "--yes")
	p.ends(run, 1, "was interrupted: a restore has stopped its app")
	must(p.TB, procfs.AllGone(shell))
	must(p.TB, differs(saved, p.runs()))
}

var doneUntil = regexp.MustCompile(`"doneUntil": "\d+`)

func outlastsDown(p chores) {
	run, shell := p.startHeld()
	p.Croft("down")
	p.ends(run, 1, "was interrupted: the platform was stopped")
	must(p.TB, procfs.AllGone(shell))

	// It has been down for years, so a run is due.
	file := filepath.Join(p.State, "croft-jobs.json")
	records, err := os.ReadFile(file)
	must(p.TB, err)
	must(p.TB, os.WriteFile(file, doneUntil.ReplaceAll(records, []byte(`"doneUntil": "2000`)), 0o600))
	before := p.runs()
	p.Up()
	contains(p.TB, p.await("running", "interrupted"), "the platform was stopped")
	p.Refused("run chores work", "running already")
	p.clear("hold")
	p.await("scheduled", "succeeded")
	must(p.TB, differs(1, strings.Count(strings.TrimPrefix(p.runs(), before), "start")))
}

func staysOffLostData(p chores) {
	must(p.TB, os.RemoveAll(p.volume()))
	p.ends(p.start("", "run chores work"), 1, "is gone, so it is not started")
	p.Croft("backup", "restore", "chores", "--yes")
	p.Croft("run", "chores", "work")
}

func followsEdits(p chores) {
	run, _ := p.startHeld()
	p.Edit("VERSION: one", "VERSION: two")
	contains(p.TB, p.Up(), "Scheduled chores.work.")
	p.clear("hold")
	p.ends(run, 0, "has succeeded")
	must(p.TB, differs(true, strings.HasSuffix(p.runs(), "end one\n")))
	p.Croft("run", "chores", "work")
	must(p.TB, differs(true, strings.HasSuffix(p.runs(), "end two\n")))
	contains(p.TB, p.Up(), "Nothing has changed.")

	run, shell := p.startHeld()
	p.Edit("      work:", "      labour:")
	p.Refused("run chores labour", "run croft up first")
	contains(p.TB, p.Up(), "Scheduled chores.labour. Stopped chores.work.")
	p.ends(run, 1, "croft up has removed it")
	must(p.TB, procfs.AllGone(shell))
	must(p.TB, differs("", p.job("chores.work").State))
}
