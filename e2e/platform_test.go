package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// A platform is a folder with a croft.yaml, and a state of its own.
type platform struct {
	tb         testing.TB
	dir, state string
	env        []string
	// user runs croft, if not the tests' own.
	user *syscall.Credential
}

// newPlatform makes a platform from a file in testdata/platforms, or with no croft.yaml if the name is empty.
func newPlatform(tb testing.TB, name string) *platform {
	tb.Helper()
	p := makePlatform(tb, name)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Log(p.try("", "status").stdout, p.try("", "logs", "-n", "60").stdout)
		}
		p.croft("down", "--purge", "--yes")
	})
	return p
}

func makePlatform(tb testing.TB, name string) *platform {
	tb.Helper()
	root, err := newFolder()
	must(tb, err)
	p := &platform{tb: tb, dir: filepath.Join(root, "my platform"), state: filepath.Join(root, "it's state")}
	must(tb, os.Mkdir(p.dir, 0o755))
	if name != "" {
		content, err := os.ReadFile(filepath.Join("testdata", "platforms", name+".yaml"))
		must(tb, err)
		p.write("croft.yaml", string(content))
	}
	return p
}

// The shared platform's supplied secrets.
const (
	oddSecret   = `s3cret $X ${X} $$ {{ x }} "double" 'single' back\slash ((url)) #hash: é`
	tokenSecret = "token-%{HOME}-$HOME"
)

var (
	sharedOnce     sync.Once
	sharedPlatform *platform
)

// shared returns the platform of testdata/platforms/shared.yaml, running.
func shared(t *testing.T) *platform {
	t.Helper()
	sharedOnce.Do(func() {
		p := makePlatform(t, "shared")
		atExit = append(atExit, func() { _ = p.command("down", "--purge", "--yes").Run() })
		p.setSecret("ODD", oddSecret)
		p.setSecret("TOKEN", tokenSecret)
		p.env = []string{"INHERITED=from the shell"}
		p.up()
		sharedPlatform = p
	})
	if sharedPlatform == nil {
		t.Fatal("the shared platform did not start")
	}
	p := *sharedPlatform
	p.tb = t
	return &p
}

func (p *platform) write(name, content string) {
	p.tb.Helper()
	must(p.tb, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o644))
}

// edit replaces text in croft.yaml, or appends to it if old is empty.
func (p *platform) edit(old, replacement string) {
	p.tb.Helper()
	content, err := os.ReadFile(filepath.Join(p.dir, "croft.yaml"))
	must(p.tb, err)
	if old == "" {
		p.write("croft.yaml", string(content)+replacement)
		return
	}
	if !bytes.Contains(content, []byte(old)) {
		p.tb.Fatalf("croft.yaml has no %q", old)
	}
	p.write("croft.yaml", strings.Replace(string(content), old, replacement, 1))
}

func (p *platform) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary("croft"), args...)
	cmd.Dir = p.dir
	cmd.Env = slices.Concat(os.Environ(), []string{"CROFT_STATE=" + p.state, "CROFT_CACHE=" + cache, "SOPS_AGE_KEY_FILE=" + p.dir + ".key"}, p.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.user}
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

// try runs croft, whatever its exit code.
func (p *platform) try(stdin string, args ...string) result {
	p.tb.Helper()
	var stdout, stderr strings.Builder
	cmd := p.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			p.tb.Fatal(err)
		}
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// croft runs a command that must succeed, and returns its output.
func (p *platform) croft(args ...string) string {
	p.tb.Helper()
	r := p.try("", args...)
	if r.code != 0 {
		p.tb.Fatalf("croft %s: exit %d\n%s%s", strings.Join(args, " "), r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

// refused demands that a command cannot run, and says all that is wanted.
func (p *platform) refused(command string, wanted ...string) {
	p.tb.Helper()
	r := p.try(strings.Repeat("x", 32), strings.Fields(command)...) // a value that fits a database's password
	if r.code != 2 {
		p.tb.Errorf("croft %s: exit %d, want 2\n%s%s", command, r.code, r.stdout, r.stderr)
	}
	contains(p.tb, r.stderr, wanted...)
}

func (p *platform) up() string {
	p.tb.Helper()
	return p.croft("up", "--detach")
}

func (p *platform) secret(name string) string {
	p.tb.Helper()
	return strings.TrimSuffix(p.croft("secrets", "get", name, "--local"), "\n")
}

func (p *platform) setSecret(name, value string) {
	p.tb.Helper()
	if r := p.try(value, "secrets", "set", name, "--local"); r.code != 0 {
		p.tb.Fatalf("set %s: %s", name, r.stderr)
	}
}

// These types spell out status --json apart from croft's own, so that a change to the format fails here.
type status struct {
	Version    int         `json:"version"`
	CA         string      `json:"ca"`
	PID        int         `json:"pid"`
	Components []component `json:"components"`
}

type component struct {
	Name   string         `json:"name"`
	State  string         `json:"state"`
	URL    string         `json:"url"`
	PID    int            `json:"pid"`
	Ports  map[string]int `json:"ports"`
	Reason string         `json:"reason"`
}

func (p *platform) status() status {
	p.tb.Helper()
	r := p.try("", "status", "--json")
	var s status
	if err := json.Unmarshal([]byte(r.stdout), &s); err != nil || s.Version != 1 {
		p.tb.Fatalf("status --json: %v\n%s%s", err, r.stdout, r.stderr)
	}
	return s
}

func (p *platform) component(name string) component {
	p.tb.Helper()
	for _, c := range p.status().Components {
		if c.Name == name {
			return c
		}
	}
	p.tb.Fatalf("status has no component %q", name)
	return component{}
}

func (p *platform) url(name string) string {
	p.tb.Helper()
	return p.component(name).URL
}

// direct returns the URL of a component's port, bypassing the ingress.
func (p *platform) direct(name, port string) string {
	p.tb.Helper()
	return fmt.Sprintf("http://127.0.0.1:%d", p.component(name).Ports[port])
}

// pids returns the process id of each component that has one.
func (p *platform) pids() map[string]int {
	p.tb.Helper()
	pids := map[string]int{}
	for _, c := range p.status().Components {
		if c.PID != 0 {
			pids[c.Name] = c.PID
		}
	}
	return pids
}

func (p *platform) awaitHealthy() {
	p.tb.Helper()
	eventually(p.tb, "the platform is ready", func() error {
		if r := p.try("", "status"); r.code != 0 {
			return errors.New(r.stdout + r.stderr)
		}
		return nil
	})
}

func contains(tb testing.TB, text string, wanted ...string) {
	tb.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			tb.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
