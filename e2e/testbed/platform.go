package testbed

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A Platform is a folder with a croft.yaml, and a state of its own. Its methods fail TB if they cannot do their work.
type Platform struct {
	TB         testing.TB
	Dir, State string
	// Env is added to croft's environment.
	Env []string
	// User runs croft, if it is not to be the tests' own user.
	User *syscall.Credential
	// Wrapper is a command that runs croft, such as one that enters a namespace first.
	Wrapper []string
	// Server is set for a platform that croft serve runs.
	Server *Server

	workspace Workspace
}

// A Server says what the tests have to know of a platform that croft serve runs.
type Server struct {
	// Name is the platform's.
	Name string
	// Dial reaches it as a private client does, under whichever name.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Command and Root are set for a server on another host. Command returns a croft that runs there, and Root is the
	// folder in which the tests see that host's files.
	Command func(args ...string) *exec.Cmd
	Root    string
}

// flag chooses the platform.
func (p *Platform) flag() string {
	if p.Server != nil {
		return "--server"
	}
	return "--local"
}

// NewPlatform makes a platform from a file in testdata/platforms, or with no croft.yaml if the name is empty.
func (w Workspace) NewPlatform(tb testing.TB, name string) Platform {
	tb.Helper()
	root, err := w.NewFolder()
	Must(tb, err)
	p := Platform{
		TB:        tb,
		Dir:       filepath.Join(root, "my platform"),
		State:     filepath.Join(root, "it's state"),
		workspace: w,
	}
	Must(tb, os.Mkdir(p.Dir, 0o755))
	if name != "" {
		content, err := os.ReadFile(filepath.Join("testdata", "platforms", name+".yaml"))
		Must(tb, err)
		p.Write("croft.yaml", string(content))
	}
	return p
}

// PurgeAfterTest has the platform stopped and deleted when the test ends. A failed test first shows its logs.
func (p *Platform) PurgeAfterTest() {
	p.TB.Cleanup(func() {
		if p.TB.Failed() {
			p.TB.Log(p.Try("", "status", p.flag()).Stdout, p.Try("", "logs", "-n", "60", p.flag()).Stdout)
		}
		if p.Server != nil {
			p.Croft("down", "--server", "--purge", "--yes", p.Server.Name)
		}
		p.Croft("down", "--purge", "--yes")
	})
}

// Read returns a file in the platform's folder.
func (p *Platform) Read(name string) string {
	p.TB.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, name))
	Must(p.TB, err)
	return string(content)
}

// Write writes a file in the platform's folder.
func (p *Platform) Write(name, content string) {
	p.TB.Helper()
	Must(p.TB, os.WriteFile(filepath.Join(p.Dir, name), []byte(content), 0o644))
}

// Edit replaces text in croft.yaml, or appends to it if old is empty.
func (p *Platform) Edit(old, replacement string) {
	p.TB.Helper()
	content := p.Read("croft.yaml")
	if old == "" {
		p.Write("croft.yaml", content+replacement)
		return
	}
	if !strings.Contains(content, old) {
		p.TB.Fatalf("croft.yaml has no %q", old)
	}
	p.Write("croft.yaml", strings.Replace(content, old, replacement, 1))
}

// Command returns a croft for this platform that has not been started.
func (p *Platform) Command(args ...string) *exec.Cmd {
	if p.Server != nil && p.Server.Command != nil {
		return p.Server.Command(args...)
	}
	words := slices.Concat(p.Wrapper, []string{p.workspace.Binary("croft")}, args)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = p.Dir
	places := []string{
		"CROFT_STATE=" + p.State,
		"CROFT_CACHE=" + p.workspace.Cache,
		"SOPS_AGE_KEY_FILE=" + p.Dir + ".key",
	}
	cmd.Env = slices.Concat(os.Environ(), places, p.Env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.User}
	return cmd
}

// A Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Try runs croft, whatever its exit code.
func (p *Platform) Try(stdin string, args ...string) Result {
	p.TB.Helper()
	var stdout, stderr strings.Builder
	cmd := p.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			p.TB.Fatal(err)
		}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Croft runs a command that must succeed, and returns its standard output.
func (p *Platform) Croft(args ...string) string {
	p.TB.Helper()
	r := p.Try("", args...)
	if r.Code != 0 {
		p.TB.Fatalf("croft %s: exit %d\n%s%s", strings.Join(args, " "), r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Refused demands that a command cannot run, and that it says all that is wanted.
func (p *Platform) Refused(command string, wanted ...string) {
	p.TB.Helper()
	r := p.Try(strings.Repeat("x", 32), strings.Fields(command)...) // a value that fits a database's password
	if r.Code != 2 {
		p.TB.Errorf("croft %s: exit %d, want 2\n%s%s", command, r.Code, r.Stdout, r.Stderr)
	}
	Contains(p.TB, r.Stderr, wanted...)
}

// Up runs croft up --detach with any further arguments, and returns its standard output.
func (p *Platform) Up(args ...string) string {
	p.TB.Helper()
	return p.Croft(append([]string{"up", "--detach"}, args...)...)
}

// Secret returns the value of a local secret.
func (p *Platform) Secret(name string) string {
	p.TB.Helper()
	return strings.TrimSuffix(p.Croft("secrets", "get", name, p.flag()), "\n")
}

// Secrets returns every local secret, by name.
func (p *Platform) Secrets() map[string]string {
	p.TB.Helper()
	values := map[string]string{}
	for _, row := range strings.Split(strings.TrimSpace(p.Croft("secrets", "list")), "\n")[1:] {
		name := strings.Fields(row)[0]
		values[name] = p.Secret(name)
	}
	return values
}

// SetSecret sets a local secret.
func (p *Platform) SetSecret(name, value string) {
	p.TB.Helper()
	if r := p.Try(value, "secrets", "set", name, p.flag()); r.Code != 0 {
		p.TB.Fatalf("set %s: %s", name, r.Stderr)
	}
}
