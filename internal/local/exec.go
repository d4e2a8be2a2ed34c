package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/suggest"
)

// Exec runs a command as a component runs, on this process's standard input and output. For a container it returns the
// command's exit code. Otherwise the command replaces this process.
func (s State) Exec(ctx context.Context, name string, command []string) (code int, err error) {
	p, err := call[supervisor.Process](ctx, s, "process", name)
	if err != nil {
		return 0, err
	}
	if p.Container != nil {
		return s.execInContainer(ctx, *p.Container, command)
	}
	return 0, become(p, command)
}

func (s State) execInContainer(ctx context.Context, container podman.Container, words []string) (int, error) {
	if err := s.checkPlacesOf(ctx, &container); err != nil {
		return 0, err
	}
	command := podman.Command{Container: container, Words: words}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		command.Terminal = cmp.Or(os.Getenv("TERM"), "xterm")
	}
	process, err := s.engine().Exec(command, os.Stdin, os.Stdout, os.Stderr)
	if err != nil {
		return 0, err
	}
	// Podman is not in this terminal's session, so it hears of a new size, or of an interrupt, only from here.
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for {
			select {
			case <-resized:
				process.Signal(syscall.SIGWINCH)
			case <-ctx.Done():
				process.Signal(syscall.SIGTERM)
				return
			}
		}
	}()
	return process.Wait()
}

// become replaces this process with a command that has a program's variables, folder and user. The terminal, the
// signals and the exit code are then the command's own.
func become(p supervisor.Process, command []string) error {
	account, err := programsAccount()
	if err != nil {
		return err
	}
	path, err := account.findCommand(command[0], p.Path, p.Dir)
	if err != nil {
		return err
	}
	env := slices.DeleteFunc(p.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	env = append(env, "PATH="+p.Path)
	if terminal, ok := os.LookupEnv("TERM"); ok {
		env = append(env, "TERM="+terminal)
	}
	if err := errors.Join(os.Chdir(p.Dir), account.become()); err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, command, env))
}

// process returns how one of the desired processes is run.
func (d *daemon) process(_ context.Context, name string) (supervisor.Process, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.desired.Processes {
		if p.Name == name {
			return p, nil
		}
	}
	var names []string
	for _, c := range d.desired.Roster {
		if c.Name == name && d.desired.hasOnlyJobs(name) {
			return supervisor.Process{}, fmt.Errorf("%s has only jobs, and no program that keeps running", name)
		}
		if c.Name == name && d.desired.hasOnlyParts(name) {
			return supervisor.Process{}, fmt.Errorf("%s has no program of its own; name one of these: %s",
				name, strings.Join(d.desired.partsOf(name), ", "))
		}
		if c.Name == name && c.State == health.Ready { // only an upstream is ready with no process
			return supervisor.Process{}, fmt.Errorf("%s is an upstream, so croft runs no program for it", name)
		}
		if c.Name == name {
			return supervisor.Process{}, fmt.Errorf("%s does not run here: %s", name, c.Reason)
		}
		names = append(names, c.Name)
	}
	if names == nil {
		return supervisor.Process{}, ErrNotRunning
	}
	return supervisor.Process{}, fmt.Errorf("there is no component named %q%s", name, suggest.Hint(name, names))
}
