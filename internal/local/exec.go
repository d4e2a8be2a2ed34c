package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/suggest"
)

// Exec replaces this process with a command that has a component's variables, folder and user. The terminal, the
// signals and the exit code are then the command's own.
func (s State) Exec(ctx context.Context, name string, command []string) error {
	p, err := call[supervisor.Process](ctx, s, "process", name)
	if err != nil {
		return err
	}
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

// process returns how one of the order's processes is run.
func (d *daemon) process(_ context.Context, name string) (supervisor.Process, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if i := slices.IndexFunc(d.order.Processes, func(p supervisor.Process) bool { return p.Name == name }); i >= 0 {
		return d.order.Processes[i], nil
	}
	var names []string
	for _, c := range d.order.Roster {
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
