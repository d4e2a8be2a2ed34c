package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

// A Keeper does for backups what only this target knows how to. Its repository is in the state folder.
type Keeper struct {
	state   State
	account account
	keep    spec.Keep
	// env has the database server's variables, and restic's.
	env []string
}

// SecretsOf lists a plan's, and the password of the backups, which no component here reads.
func SecretsOf(p *plan.Plan) []plan.Secret {
	return append([]plan.Secret{plan.BackupPassword}, p.Secrets()...)
}

// Keeper needs the platform to be running, and restic.
func (s State) Keeper(ctx context.Context, g *plan.Graph, restic programs.Result, keep spec.Keep) (*Keeper, error) {
	server, err := call[supervisor.Process](ctx, s, "process", g.Performer(plan.DatabaseServer).Name)
	if err != nil {
		return nil, err
	}
	values, err := s.Secrets().Update(func(values secrets.Values) error { return values.Fill([]plan.Secret{plan.BackupPassword}) })
	if err != nil {
		return nil, err
	}
	account, err := programsAccount()
	return &Keeper{s, account, keep, append(server.Env,
		"PATH="+restic.Bin+":"+server.Path, "TMPDIR="+s.path(backupsDir),
		"RESTIC_REPOSITORY="+s.path(backupsDir, "repository"), "RESTIC_CACHE_DIR="+s.path(backupsDir, "cache"),
		"RESTIC_PASSWORD="+values[plan.BackupPassword.Name],
	)}, errors.Join(err, makeFolder(s.path(backupsDir), 0o700))
}

func (k *Keeper) run(ctx context.Context, dir string, stdin io.Reader, stdout io.Writer, command ...string) error {
	// env looks for the program in the PATH that it is given.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, k.env, stdout, &stderr
	// In a group of its own, it is spared the terminal's interrupt, which must not end a swap.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	if stdin != nil {
		// With cmd.Stdin, a command that has ended would not be waited for until its input did.
		pipe, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(pipe, stdin) // a command that stops reading says why
			pipe.Close()
		}()
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(stderr.String()), err)
	}
	return nil
}

// Postgres runs a command that reaches the database server over its socket.
func (k *Keeper) Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	return k.run(ctx, "/", stdin, stdout, command...)
}

// Run runs a command with restic's variables.
func (k *Keeper) Run(ctx context.Context, _ *plan.Component, stdout io.Writer, command ...string) error {
	return k.run(ctx, "/", nil, stdout, command...)
}

// Folder returns a volume's, which it makes if the component has never run.
func (k *Keeper) Folder(_ context.Context, c *plan.Component, volume plan.Volume) (string, error) {
	return k.account.give(k.state.path(dataDir), filepath.Join(c.Name, volume.Name))
}

// makeRepository makes it beside its place, since restic can neither open nor finish one that was left half made.
func (k *Keeper) makeRepository(ctx context.Context) error {
	if k.state.has(filepath.Join(backupsDir, "repository", "config")) {
		return nil
	}
	repository := k.state.path(backupsDir, "repository")
	if left, _ := os.ReadDir(repository); len(left) > 0 {
		return fmt.Errorf("%s has lost its file config, and no snapshot in it opens; put that back, or move the folder away", repository)
	}
	if err := os.RemoveAll(repository + ".new"); err != nil {
		return err
	}
	if err := k.run(ctx, "/", nil, nil, "restic", "init", "--repo", repository+".new"); err != nil {
		return err
	}
	return syscall.Rename(repository+".new", repository) // unlike os.Rename, it replaces an empty folder
}

// Snapshot lays its snapshots out as K8up does, and then expires the component's old ones.
func (k *Keeper) Snapshot(ctx context.Context, c *plan.Component) error {
	// From here, a volume has the path data/NAME.
	view := k.state.path(backupsDir, "views", c.Name)
	if err := os.MkdirAll(view, 0o700); err != nil {
		return err
	}
	if err := os.Symlink(filepath.Join("..", "..", "..", dataDir, c.Name), filepath.Join(view, "data")); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := k.makeRepository(ctx); err != nil {
		return err
	}
	commands := [][]string{{"unlock"}}
	backup := []string{"backup", "--host", c.Namespace}
	if c.Role == plan.DatabaseServer {
		commands = append(commands, slices.Concat(backup, []string{"--stdin-filename", c.DumpPath(), "--stdin-from-command", "--"}, plan.DumpCommand()))
	}
	for _, volume := range c.Kept() {
		if _, err := k.Folder(ctx, c, volume); err != nil {
			return err
		}
		command := append(slices.Clone(backup), "data/"+volume.Name)
		for _, pattern := range volume.Excludes(filepath.Join(view, "data", volume.Name)) {
			command = append(command, "--exclude="+pattern)
		}
		commands = append(commands, command)
	}
	commands = append(commands, []string{
		"forget", "--prune", "--host", c.Namespace, fmt.Sprint("--keep-last=", plan.KeepLast),
		fmt.Sprint("--keep-daily=", k.keep.Daily), fmt.Sprint("--keep-weekly=", k.keep.Weekly), fmt.Sprint("--keep-monthly=", k.keep.Monthly),
	})
	for _, command := range commands {
		// PWD has restic see its folder by this path, even if a link leads there.
		if err := k.run(ctx, view, nil, nil, append([]string{"PWD=" + view, "restic", "--quiet", "--retry-lock=5m"}, command...)...); err != nil {
			return err
		}
	}
	return nil
}

// Hold stops components until Release, even across croft down and up.
func (k *Keeper) Hold(ctx context.Context, components []*plan.Component) error {
	names := []string{}
	for _, c := range components {
		names = append(names, c.Name)
	}
	_, err := call[supervisor.Changes](ctx, k.state, "hold", names)
	return err
}

// Release starts them again, and waits until they have settled.
func (k *Keeper) Release(ctx context.Context) error {
	if err := k.Hold(ctx, nil); err != nil {
		return err
	}
	_, err := k.state.settle(ctx, func(Status) {})
	return err
}
