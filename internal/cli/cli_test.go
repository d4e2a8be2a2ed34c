package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const site = `version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
users:
  admin: {email: admin@example.com, groups: [administrators]}
apps:
  notes:
    image: example.org/notes:1.0
    port: 8080
    database: true
    local: {command: [notes]}
    env: {KEY: ((secret.API_KEY)), DATABASE_URL: ((database.url))}
    jobs: {tidy: {schedule: "@daily", command: [notes, tidy]}}
`

// A folder is a project on which a test runs croft in its own process.
type folder struct {
	t   *testing.T
	dir string
}

// newFolder returns a project after init. Its state and key are the test's own, and no program can be obtained.
func newFolder(t *testing.T) folder {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"CROFT_STATE", "CROFT_CACHE", "XDG_CONFIG_HOME", "KUBECONFIG", "PATH"} {
		t.Setenv(name, filepath.Join(home, name))
	}
	t.Setenv("SOPS_AGE_KEY", "")
	t.Setenv("SOPS_AGE_KEY_FILE", "")
	f := folder{t, t.TempDir()}
	if err := os.WriteFile(filepath.Join(f.dir, "croft.yaml"), []byte(site), 0o644); err != nil {
		t.Fatal(err)
	}
	f.run("init").expect(exitOK, "kept croft.yaml")
	return f
}

// newRenderedFolder returns a project with a cluster, whose API_KEY is "in-the-cluster", and no local platform.
func newRenderedFolder(t *testing.T) folder {
	t.Helper()
	f := newFolder(t)
	f.pipe("in-the-cluster", "secrets set API_KEY --cluster").expect(exitOK, "is set")
	f.run("render --no-check").expect(exitOK, "Files:")
	return f
}

type result struct {
	t              *testing.T
	line           string
	code           int
	stdout, stderr string
}

func (f folder) run(line string) result { return f.pipe("", line) }

func (f folder) pipe(input, line string) result { return f.runUntil(f.t.Context(), input, line) }

func (f folder) runUntil(ctx context.Context, input, line string) result {
	var stdout, stderr strings.Builder
	args := append([]string{"-C", f.dir}, strings.Fields(line)...)
	code := Main(ctx, args, Streams{In: strings.NewReader(input), Out: &stdout, Err: &stderr})
	return result{f.t, line, code, stdout.String(), stderr.String()}
}

// expect checks the exit code, and that either stream has some text.
func (r result) expect(code int, text string) {
	r.t.Helper()
	if r.code != code || !strings.Contains(r.stdout+r.stderr, text) {
		r.t.Errorf("croft %s: want exit code %d and %q, got %d and:\n%s%s",
			r.line, code, text, r.code, r.stdout, r.stderr)
	}
}

func TestResultsAndErrorsHaveTheirOwnStreams(t *testing.T) {
	f := newFolder(t)
	if r := f.run("version"); !strings.HasPrefix(r.stdout, "croft ") || r.stderr != "" {
		t.Errorf("%+v", r)
	}
	const usage = "croft: unknown flag: --detatch\nRun 'croft up --help' for usage.\n"
	if r := f.run("up --detatch"); r.code != exitCannotRun || r.stdout != "" || r.stderr != usage {
		t.Errorf("%+v", r)
	}
}

func TestArgumentsOfTheProcessAreIgnored(t *testing.T) {
	before := os.Args
	defer func() { os.Args = before }()
	os.Args = []string{"croft", "version"}
	var out strings.Builder
	code := Main(t.Context(), nil, Streams{In: strings.NewReader(""), Out: &out, Err: &out})
	if code != exitOK || !strings.Contains(out.String(), "Available Commands:") {
		t.Errorf("exit code %d, and:\n%s", code, &out)
	}
}

func TestCancellingInterrupts(t *testing.T) {
	f := newRenderedFolder(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f.runUntil(ctx, "", "check").expect(exitCannotRun, "croft: interrupted\n")
}

func TestConfirmationIsNeverReadFromAPipe(t *testing.T) {
	f := newFolder(t)
	f.pipe("hunter2", "secrets set API_KEY --local").expect(exitOK, "is set")
	f.pipe("yes\n", "down --purge").expect(exitCannotRun, "add --yes to go ahead")
	f.run("secrets get API_KEY --local").expect(exitOK, "hunter2")
	f.run("down --purge --yes").expect(exitOK, "is deleted")
	f.run("secrets get API_KEY --local").expect(exitCannotRun, "is not set")
}

func TestStatusAsJSON(t *testing.T) {
	r := newFolder(t).run("status --json")
	state, err := filepath.EvalSymlinks(filepath.Dir(os.Getenv("CROFT_STATE")))
	if err != nil {
		t.Fatal(err)
	}
	r.expect(exitUnhealthy, "{\n  \"version\": 1,\n  \"ca\": \""+state)
	r.expect(exitUnhealthy, fmt.Sprintf("  \"folder\": %q,\n  \"components\": [],\n  \"droppedLogLines\": 0\n}\n",
		filepath.Join(state, "CROFT_STATE")))
}

func TestCommandsRunInParallel(t *testing.T) {
	f := newRenderedFolder(t)
	path, stderr := os.Getenv("PATH"), os.Stderr
	var running sync.WaitGroup
	for range 2 {
		running.Go(func() { f.run("check --format json").expect(exitOK, `"findings"`) })
		running.Go(func() { f.run("graph").expect(exitOK, "Start order") })
		running.Go(func() { f.run("graph --format mermaid").expect(exitOK, "flowchart LR") })
		running.Go(func() { f.run("secrets get API_KEY").expect(exitOK, "in-the-cluster") })
		running.Go(func() { f.run("status --local").expect(exitUnhealthy, "not running") })
	}
	running.Wait()
	if os.Getenv("PATH") != path || os.Stderr != stderr {
		t.Error("check has changed the process that called it")
	}
}
