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
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// Backups does the part of a backup or a restore that depends on this target. Its repository is in the state folder.
type Backups struct {
	state     State
	account   account
	retention plan.Retention
	blocks    idBlocks
	// env has the database server's variables, and restic's.
	env []string
}

// SecretsOf lists a plan's secrets, and the password of the backups, which no component here reads.
func SecretsOf(p *plan.Plan) []plan.Secret {
	return append([]plan.Secret{plan.BackupPassword}, p.Secrets()...)
}

// Backups needs the platform to be running, and restic.
func (s State) Backups(ctx context.Context, g *plan.Graph, restic programs.Result) (*Backups, error) {
	server, err := call[supervisor.Process](ctx, s, "process", g.Performer(plan.DatabaseServer).Name)
	if err != nil {
		return nil, err
	}
	values, err := s.Secrets().withBackupPassword()
	if err != nil {
		return nil, err
	}
	blocks, err := s.idBlocks()
	if err != nil {
		return nil, err
	}
	account, err := programsAccount()
	return &Backups{s, account, g.Site.Retention, blocks, append(server.Env,
		"PATH="+restic.Bin+":"+server.Path, "TMPDIR="+s.path(backupsDir),
		"RESTIC_REPOSITORY="+s.path(backupsDir, "repository"), "RESTIC_CACHE_DIR="+s.path(backupsDir, "cache"),
		"RESTIC_PASSWORD="+values[plan.BackupPassword.Name],
	)}, errors.Join(err, makeFolder(s.path(backupsDir), 0o700))
}

// run runs a command. With a block, the command sees files' owners as the container with those ids does.
func (b *Backups) run(
	ctx context.Context, block *podman.Block, dir string, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	// env looks for the program in the PATH that it is given.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, b.env, stdout, &stderr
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
	if err := b.start(cmd, block); err != nil {
		return err
	}
	err := cmd.Wait()
	if err == nil {
		return nil
	}
	complaint := strings.TrimSpace(stderr.String())
	if block != nil && unknownOwner.MatchString(complaint) {
		return fmt.Errorf("%s (%w); the snapshot has an owner that the app has no id for: "+
			"find it with restic ls --long, name it in a variable of the app whose name ends in UID, "+
			"and run croft up first", complaint, err)
	}
	return fmt.Errorf("%s (%w)", complaint, err)
}

var unknownOwner = regexp.MustCompile(`lchown .*: invalid argument`)

func (b *Backups) start(cmd *exec.Cmd, block *podman.Block) error {
	if block == nil {
		return cmd.Start()
	}
	ids, err := podman.FindIDs(b.account.user())
	if err != nil {
		return err
	}
	return ids.StartAsApp(cmd, *block)
}

// blockOf returns the component's ids, or nil if it has never been a container.
func (b *Backups) blockOf(c *plan.Component) *podman.Block {
	if block, found := b.blocks[c.Name]; found {
		return &block
	}
	return nil
}

// Postgres runs a command that reaches the database server over its socket.
func (b *Backups) Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	return b.run(ctx, nil, "/", stdin, stdout, command...)
}

// Run runs a command with restic's variables, where it can change the component's volumes.
func (b *Backups) Run(ctx context.Context, c *plan.Component, stdout io.Writer, command ...string) error {
	return b.run(ctx, b.blockOf(c), "/", nil, stdout, command...)
}

// Folder returns a volume's folder, which it makes if the component has never run. Of one that is lost it makes only
// the parent.
func (b *Backups) Folder(_ context.Context, c *plan.Component, volume plan.Volume) (string, error) {
	record, err := b.state.dataRecord()
	if err != nil {
		return "", err
	}
	if _, err := b.state.giveFolder(b.account, filepath.Join(dataDir, c.Name)); err != nil {
		return "", err
	}
	return b.state.ownVolumeFolder(b.account, record, c.Name, volume)
}

// makeRepository makes it beside its place, since restic can neither open nor finish one that was left half made.
func (b *Backups) makeRepository(ctx context.Context) error {
	if b.state.has(filepath.Join(backupsDir, "repository", "config")) {
		return nil
	}
	repository := b.state.path(backupsDir, "repository")
	if left, _ := os.ReadDir(repository); len(left) > 0 {
		return fmt.Errorf("%s has lost its file config, and no snapshot in it opens; "+
			"put that back, or move the folder away", repository)
	}
	if err := os.RemoveAll(repository + ".new"); err != nil {
		return err
	}
	if err := b.run(ctx, nil, "/", nil, nil, "restic", "init", "--repo", repository+".new"); err != nil {
		return err
	}
	return syscall.Rename(repository+".new", repository) // unlike os.Rename, it replaces an empty folder
}

// Snapshot lays its snapshots out as K8up does, and then expires the component's old ones.
func (b *Backups) Snapshot(ctx context.Context, c *plan.Component) error {
	if err := b.state.CheckIntact(ctx, c); err != nil {
		return err
	}
	// From here, a volume has the path data/NAME.
	view := b.state.path(backupsDir, "views", c.Name)
	if err := os.MkdirAll(view, 0o700); err != nil {
		return err
	}
	err := os.Symlink(filepath.Join("..", "..", "..", dataDir, c.Name), filepath.Join(view, "data"))
	if err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := b.makeRepository(ctx); err != nil {
		return err
	}
	commands := [][]string{{"unlock"}}
	backup := []string{"backup", "--host", c.Namespace}
	if c.Role == plan.DatabaseServer {
		fromDump := []string{"--stdin-filename", backuplayout.DumpPath(c), "--stdin-from-command", "--"}
		commands = append(commands, slices.Concat(backup, fromDump, backuplayout.DumpCommand()))
	}
	// A snapshot has the owners that the app sees. Those of a process are the machine's.
	var block *podman.Block
	for _, volume := range c.BackedUpVolumes() {
		folder, err := b.Folder(ctx, c, volume)
		if err != nil {
			return err
		}
		if info, err := os.Stat(folder); err == nil && ownerOf(info) != b.account.user().UID {
			block = b.blockOf(c)
		}
		command := append(slices.Clone(backup), "data/"+volume.Name)
		for _, pattern := range backuplayout.Excludes(volume, filepath.Join(view, "data", volume.Name)) {
			command = append(command, "--exclude="+pattern)
		}
		commands = append(commands, command)
	}
	commands = append(commands, []string{
		"forget", "--prune", "--host", c.Namespace, fmt.Sprint("--keep-last=", backuplayout.KeepLast),
		fmt.Sprint("--keep-daily=", b.retention.Daily), fmt.Sprint("--keep-weekly=", b.retention.Weekly),
		fmt.Sprint("--keep-monthly=", b.retention.Monthly),
	})
	for _, command := range commands {
		// PWD has restic see its folder by this path, even if a link leads there.
		command = append([]string{"PWD=" + view, "restic", "--quiet", "--retry-lock=5m"}, command...)
		if err := b.run(ctx, block, view, nil, nil, command...); err != nil {
			return err
		}
	}
	return nil
}

// Hold stops components until Release, even across croft down and up.
func (b *Backups) Hold(ctx context.Context, components []*plan.Component) error {
	names := []string{}
	for _, c := range components {
		names = append(names, c.Name)
	}
	_, err := call[supervisor.Changes](ctx, b.state, "hold", names)
	return err
}

// Release starts them again, and waits until each is ready or has failed.
func (b *Backups) Release(ctx context.Context) error {
	if err := b.Hold(ctx, nil); err != nil {
		return err
	}
	_, err := b.state.awaitStarted(ctx, func(Status) {})
	return err
}
