package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// Backups does the part of a backup or a restore that depends on this target.
type Backups struct {
	state   State
	account account
	blocks  idBlocks
	site    plan.Site
	// env has the database server's variables, and restic's.
	env []string
	// repository is the one that a server's croft.yaml names. Without one, it is in the state folder.
	repository *Repository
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
	b := &Backups{state: s, account: account, blocks: blocks, site: g.Site, env: append(server.Env,
		"PATH="+restic.Bin+":"+server.Path, "TMPDIR="+s.path(backupsDir),
		"RESTIC_REPOSITORY="+s.path(backupsDir, "repository"), "RESTIC_CACHE_DIR="+s.path(backupsDir, "cache"),
		"RESTIC_PASSWORD="+values[plan.BackupPassword.Name],
	)}
	if zone := g.Site.Timezone; zone != "" {
		b.env = append(b.env, "TZ="+zone) // a snapshot records its zone, and restic counts days in that
	}
	if s.Server && g.Site.Backup != nil {
		repository, repositoryErr := s.Repository(g.Site, values, restic)
		b.repository, b.env = &repository, append(b.env, repository.variables(server.Path)...)
		return b, errors.Join(err, repositoryErr)
	}
	_ = b.removeStaleLocks(ctx) // a command that needs the repository says what is wrong with it
	return b, errors.Join(err, makeFolder(s.path(backupsDir), 0o700))
}

// run runs a command. With a block, the command sees files' owners as the container with those ids does.
func (b *Backups) run(
	ctx context.Context, block *podman.Block, dir string, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	// env looks for the program in the PATH that it is given.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.SysProcAttr = dir, b.env, stdout, &syscall.SysProcAttr{}
	_, err := b.runCommand(cmd, block, stdin)
	return err
}

// runCommand returns what the command printed on standard error, which is also in the error of one that fails.
func (b *Backups) runCommand(cmd *exec.Cmd, block *podman.Block, stdin io.Reader) (complaint string, err error) {
	var stderr bytes.Buffer
	// In a group of its own, it is spared the terminal's interrupt, which must not end a swap.
	cmd.Stderr, cmd.SysProcAttr.Setpgid, cmd.WaitDelay = &stderr, true, 10*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	var input commandInput
	if stdin != nil {
		// With cmd.Stdin, a command that has ended would not be waited for until its input did.
		pipe, err := cmd.StdinPipe()
		if err != nil {
			return "", err
		}
		input = feedCommand(pipe, stdin)
	}
	if err := b.start(cmd, block); err != nil {
		return "", err
	}
	err = cmd.Wait()
	if complaint = strings.TrimSpace(stderr.String()); err == nil {
		return complaint, input.failure()
	}
	if b.repository != nil {
		complaint = b.repository.explain(complaint)
	}
	if block != nil && unknownOwner.MatchString(complaint) {
		return complaint, fmt.Errorf("%s (%w); the snapshot has an owner that the app has no id for: "+
			"find it with restic ls --long, name it in a variable of the app whose name ends in UID, "+
			"and run croft %s first", complaint, err, b.state.Command())
	}
	return complaint, fmt.Errorf("%s (%w)", complaint, err)
}

var unknownOwner = regexp.MustCompile(`lchown .*: invalid argument`)

func (b *Backups) start(cmd *exec.Cmd, block *podman.Block) error {
	if block == nil {
		return cmd.Start()
	}
	ids, err := b.state.findIDs(b.account)
	if err != nil {
		return err
	}
	return ids.StartAsApp(cmd, *block)
}

// blockOf returns the ids of a component or a shared folder, or nil if no container has had its files.
func (b *Backups) blockOf(c *plan.Component) *podman.Block {
	key := c.Name
	if folder, isFolder := plan.OwnedFolder(c.Name); isFolder {
		key = folderKey(folder)
	}
	if block, found := b.blocks[key]; found {
		return &block
	}
	return nil
}

// Postgres runs a command that reaches the database server over its socket.
func (b *Backups) Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	return b.run(ctx, nil, "/", stdin, stdout, command...)
}

// Run runs a command with restic's variables.
func (b *Backups) Run(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
	return b.run(ctx, nil, "/", stdin, stdout, command...)
}

// RunAtVolume runs a command with restic's variables, where it can change the component's volumes.
func (b *Backups) RunAtVolume(
	ctx context.Context, c *plan.Component, volume plan.Volume, stdin io.Reader, stdout io.Writer, command ...string,
) error {
	if place := b.placeOf(volume); place != "" {
		// As a mount point, the user's folder is never renamed, and needs nothing of the one around it.
		mounted, err := withMounted(place, place, command)
		if err != nil {
			return err
		}
		return b.run(ctx, b.blockOfPlace(c), "/", stdin, stdout, mounted...)
	}
	return b.run(ctx, b.blockOf(c), "/", stdin, stdout, command...)
}

// Folder returns a volume's folder, which it makes if the component has never run. Of one that is lost it makes only
// the parent, and of a server's folder on the machine nothing.
func (b *Backups) Folder(ctx context.Context, c *plan.Component, volume plan.Volume) (string, error) {
	if place := b.placeOf(volume); place != "" {
		return place, b.state.checkFolder(ctx, place)
	}
	record, err := b.state.dataRecord()
	if err != nil {
		return "", err
	}
	if c.IsFolderOwner() {
		if err := makeFolder(b.state.path(foldersDir), 0o711); err != nil {
			return "", err
		}
		return b.state.sharedFolder(b.account, record, volume.Folder)
	}
	if _, err := b.state.giveFolder(b.account, filepath.Join(dataDir, c.Name)); err != nil {
		return "", err
	}
	return b.state.ownVolumeFolder(b.account, record, c.Name, volume)
}

// Hold stops workloads until the next Hold, even across croft down and up. If some are to run meanwhile, it waits until
// each is ready or has failed.
func (b *Backups) Hold(ctx context.Context, holds []plan.Hold) error {
	for _, hold := range holds {
		// A restore has fetched its volumes and databases by now, but reads a dump as it loads it.
		if err := b.checkMayStop(hold); err != nil && hold.Component.Dumps() {
			return err
		}
	}
	if _, err := call[supervisor.Changes](ctx, b.state, "hold", heldNames(holds...)); err != nil {
		return err
	}
	if !slices.ContainsFunc(holds, func(hold plan.Hold) bool { return hold.Except != nil }) {
		return nil
	}
	_, err := b.state.awaitStarted(ctx, func(Status) {})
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
