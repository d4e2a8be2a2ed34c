package supervisor

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/health"
)

// A rig is a supervisor whose processes are shell scripts in one folder.
type rig struct {
	*Supervisor
	t   *testing.T
	dir string

	mu    sync.Mutex
	lines map[string][]string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, dir: dir, lines: map[string][]string{}}
	if r.Supervisor, err = New(Options{Dir: dir, Output: r}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *rig) Capture(name string, output io.Reader) {
	for scanner := bufio.NewScanner(output); scanner.Scan(); {
		r.mu.Lock()
		r.lines[name] = append(r.lines[name], scanner.Text())
		r.mu.Unlock()
	}
}

func (r *rig) Note(string, string, string) {}

func (r *rig) Last(name string, _ time.Time, _ int) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lines[name])
}

func shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// process records in the journal when it starts, when it is set up and when it stops.
func (r *rig) process(name string, needs ...string) Process {
	return Process{
		Name: name, Needs: needs, Dir: r.dir, Folder: filepath.Join(r.dir, name), Path: os.Getenv("PATH"),
		Env:     []string{"NAME=" + name},
		Command: shell(`trap 'echo stop $NAME >>journal; exit' TERM; echo start $NAME >>journal; sleep 600 & wait`),
		Setup:   []Step{{Command: shell("echo ready $NAME >>journal")}},
		Start:   time.Minute, Stop: syscall.SIGTERM, Abort: syscall.SIGKILL,
	}
}

func (r *rig) journal() []string {
	content, _ := os.ReadFile(filepath.Join(r.dir, "journal"))
	return strings.Split(strings.TrimSpace(string(content)), "\n")
}

func (r *rig) awaitState(name string, state health.State) Status {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if status := r.Status()[name]; status.State == state {
			return status
		} else if time.Now().After(deadline) {
			r.t.Fatalf("%s is %+v, want %s", name, status, state)
		}
	}
}

func TestItStartsInDependencyOrderAndStopsInReverse(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	watcher := r.process("watcher")
	watcher.Watcher = true
	r.Apply([]Process{watcher, r.process("c", "b"), r.process("b", "a"), r.process("a")})
	r.awaitState("watcher", health.Ready)
	r.Stop()
	want := []string{
		"start a", "ready a", "start b", "ready b", "start c", "ready c", "start watcher", "ready watcher",
		"stop watcher", "stop c", "stop b", "stop a",
	}
	if diff := cmp.Diff(want, r.journal()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAProcessStartsAfterAnotherAndStopsBeforeIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	app := r.process("app")
	app.After, app.Patience = []string{"service", "removed"}, time.Hour
	r.Apply([]Process{app, r.process("service")})
	r.awaitState("app", health.Ready)
	r.Stop()
	want := []string{"start service", "ready service", "start app", "ready app", "stop app", "stop service"}
	if diff := cmp.Diff(want, r.journal()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAProcessStartsAlthoughAnEarlierOneWaitsForItOrHasFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	app, waiter := r.process("app"), r.process("waiter")
	app.After, app.Patience = []string{"waiter"}, 50*time.Millisecond
	waiter.Init = []Step{{Command: shell("until grep -qs 'start app' journal; do sleep 0.05; done")}}
	patient, broken := r.process("patient"), r.process("broken")
	patient.After, patient.Patience, broken.Command = []string{"broken"}, time.Hour, shell("exit 1")
	r.Apply([]Process{app, waiter, patient, broken})
	r.awaitState("waiter", health.Ready)
	r.awaitState("patient", health.Ready)
}

func TestIndependentProcessesStartTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Neither can become ready until the other has started.
	a, b := r.process("a"), r.process("b")
	a.Setup = []Step{{Command: shell("until grep -q 'start b' journal; do sleep 0.01; done")}}
	b.Setup = []Step{{Command: shell("until grep -q 'start a' journal; do sleep 0.01; done")}}
	r.Apply([]Process{a, b})
	r.awaitState("a", health.Ready)
	r.awaitState("b", health.Ready)
}

func TestAFailureIsTheFirstCauseOfWhatWaitsOnItAndHealsByItself(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	db := r.process("db")
	db.Init = []Step{{Command: shell("test -e disk || { echo 'FATAL: no disk'; echo 'failed to start'; exit 7; }")}}
	r.Apply([]Process{db, r.process("login", "db"), r.process("app", "login")})
	if got := r.awaitState("db", health.Failed).Reason; got != "sh exited with status 7: FATAL: no disk" {
		t.Errorf("db's reason is %q", got)
	}
	if got := r.awaitState("app", health.Failed).Reason; got != "waiting for db, which has failed" {
		t.Errorf("app's reason is %q", got)
	}
	if err := os.WriteFile(filepath.Join(r.dir, "disk"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	r.awaitState("app", health.Ready)
}

func TestAProgramThatNeverAnswersFails(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.process("mute")
	p.Probe, p.Start = Probe{Address: "127.0.0.1:0"}, 50*time.Millisecond
	r.Apply([]Process{p})
	got := r.awaitState("mute", health.Failed).Reason
	if !strings.Contains(got, "nothing accepts connections at 127.0.0.1:0") {
		t.Errorf("the reason is %q", got)
	}
}

func TestAStepThatHangsFails(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.process("stuck")
	p.Init, p.Start = []Step{{Command: shell("sleep 600")}}, 50*time.Millisecond
	r.Apply([]Process{p})
	if got := r.awaitState("stuck", health.Failed).Reason; !strings.Contains(got, "sh did not finish") {
		t.Errorf("the reason is %q", got)
	}
}

func TestACorrectedProbeTakesOverAndAProgramThatStopsAnsweringIsRestarted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/ok" {
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	p := r.process("web")
	p.Probe, p.Start = Probe{Address: server.Listener.Addr().String(), Path: "/typo"}, time.Hour
	r.Apply([]Process{p})
	r.await(t.Context(), func() bool { return r.units["web"].pid != 0 })
	p.Probe.Path = "/ok"
	r.Apply([]Process{p})
	r.awaitState("web", health.Ready)

	server.Close()
	if diff := cmp.Diff(Changes{Restarted: []string{"web"}}, r.Apply([]Process{p})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestALiveFileAndASetupChangeWithoutARestart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	version := func(live, fixed string) []Process {
		p := r.process("p")
		p.Files = []File{
			{Path: "/etc/live", Content: []byte(live), Live: true},
			{Path: "fixed", Content: []byte(fixed)},
		}
		p.Setup = []Step{{Command: shell("cat p/etc/live - >>journal"), Stdin: " " + live + "\n"}}
		return []Process{p}
	}
	for _, step := range []struct {
		live, fixed string
		want        Changes
	}{
		{"one", "a", Changes{Started: []string{"p"}}},
		{"one", "a", Changes{}},
		{"two", "a", Changes{Reloaded: []string{"p"}}},
		{"two", "b", Changes{Restarted: []string{"p"}}},
	} {
		if diff := cmp.Diff(step.want, r.Apply(version(step.live, step.fixed))); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", step, diff)
		}
		r.awaitState("p", health.Ready)
	}
	journal := []string{"start p", "one one", "two two", "stop p", "start p", "two two"}
	if diff := cmp.Diff(journal, r.journal()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAProgramThatIgnoresItsStopSignalIsKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.process("stubborn")
	p.Command = shell(`trap "" TERM; sleep 600`)
	r.Apply([]Process{p})
	pid := r.awaitState("stubborn", health.Ready).PID
	r.Stop()
	if running(pid) || len(marked(r.dir)) > 0 {
		t.Error("it still runs")
	}
}

func TestBackoffDoublesUpToALimit(t *testing.T) {
	for crashes, want := range map[int]time.Duration{
		1: 100 * time.Millisecond, 4: 800 * time.Millisecond, 10: 30 * time.Second, 9999: 30 * time.Second,
	} {
		if got := backoff(crashes); got != want {
			t.Errorf("after %d crashes it waits %v, want %v", crashes, got, want)
		}
	}
}
