package manual

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// followed lists the pages whose commands run, in order. Each goes on with the platform in ~/home that the last left.
var followed = []string{"docs/getting-started.md", "README.md", "docs/operations.md"}

// newsFromSource keeps up from pulling the imported app's image. e2e/images runs the same compose file from one.
const newsFromSource = `apps: {news: {local: {go: miniflux.app/v2@v2.3.5}, env: {LISTEN_ADDR: ((listen))}}}`

func TestFollowingThePages(t *testing.T) {
	t.Parallel()
	pages := map[string]page{}
	for _, p := range readPages(t) {
		pages[p.path] = p
		if p.has(shellRun, shellForeground, transcript) != slices.Contains(followed, p.path) {
			t.Fatalf("%s must either have commands to run and be among those followed, or neither", p.path)
		}
	}
	r := newReader(t)
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := output(r.croft("", "logs", "-n", "60"))
			t.Log(logs)
		}
		_, err := output(r.croft("", "down", "--purge", "--yes"))
		must(t, err)
	})
	for _, name := range followed {
		s := &shell{reader: r, dir: checkout}
		for _, b := range pages[name].blocks {
			var err error
			switch b.kind {
			case fragment:
				r.addTo("home", b)
			case composeFile:
				r.write("home/compose.yaml", b.text)
			case shellRun:
				if err = s.run(b.text); err == nil && strings.Contains(b.text, "croft import") {
					r.addTo("home", block{excerpt: excerpt{b.place, newsFromSource}})
				} else if err == nil {
					err = r.awaitReady()
				}
			case shellForeground:
				err = s.interrupt(b.text)
			case transcript:
				err = s.compare(b.text)
			default:
			}
			if err != nil {
				t.Fatalf("%s: %v", b.place, err)
			}
		}
	}
}

// A shell keeps its folder from one block to the next.
type shell struct {
	reader
	dir string
}

func (s *shell) bash(script string) *exec.Cmd {
	return s.command(s.dir, "bash", "-euo", "pipefail", "-c", strings.ReplaceAll(script, "~/", s.home+"/"))
}

func (s *shell) run(script string) error {
	if _, err := output(s.bash(script + "pwd > ~/pwd")); err != nil {
		return err
	}
	dir, err := os.ReadFile(s.path("pwd"))
	s.dir = strings.TrimSpace(string(dir))
	return err
}

// interrupt presses Ctrl-C once the platform is up.
func (s *shell) interrupt(script string) error {
	log, err := os.Create(s.path("foreground.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.bash(script)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	printed := func(text string) error {
		out, err := os.ReadFile(log.Name())
		if err == nil && !strings.Contains(string(out), text) {
			err = fmt.Errorf("%q is missing from:\n%s", text, out)
		}
		return err
	}
	waited := await(func() error {
		if len(ended) > 0 {
			return nil
		}
		return printed("Press Ctrl-C to stop.")
	})
	signalled := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)
	<-ended // go run has an exit code of its own after a signal
	return errors.Join(waited, signalled, printed("The platform is up."), printed("Sign in as"), printed("Stopping."))
}

// compare runs the first line, whatever its exit code, and looks for the others in its output.
func (s *shell) compare(transcript string) error {
	first, shown, _ := strings.Cut(transcript, "\n")
	out, _ := s.bash(strings.TrimPrefix(first, "$ ")).CombinedOutput()
	if shown == "" || !strings.Contains(string(out), shown) {
		return fmt.Errorf("it prints something else:\n%s", out)
	}
	return nil
}

// awaitReady is stricter than up, which succeeds without an app that is unavailable. A platform that is down passes.
func (r reader) awaitReady() error {
	return await(func() error {
		out, exit := output(r.croft("", "status", "--json"))
		var status struct {
			Components []struct{ Name, State, Reason string }
		}
		if err := json.Unmarshal([]byte(out), &status); err != nil {
			return errors.Join(exit, err)
		}
		for _, c := range status.Components {
			// Copyparty comes from PyPI, which these tests do not need.
			if c.State != "ready" && c.Name != "copyparty" {
				return fmt.Errorf("%s is %s: %s", c.Name, c.State, c.Reason)
			}
		}
		return nil
	})
}

// await returns nil once check does. It is patient because machines are busy.
func await(check func() error) error {
	deadline := time.Now().Add(3 * time.Minute)
	for {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
