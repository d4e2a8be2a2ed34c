package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// removeStaleLocks removes those that a restic left when it was killed, for which the next would wait in vain.
func (b *Backups) removeStaleLocks(ctx context.Context) error {
	if !hasLocks(b.state.path(backupsDir, "repository")) {
		return nil
	}
	return b.run(ctx, nil, "/", nil, nil, "restic", "--quiet", "unlock")
}

// MakeRepository makes the state's own, if that is the one in use. It does so beside its place, since restic can
// neither open nor finish one that was left half made.
func (b *Backups) MakeRepository(ctx context.Context) error {
	if b.repository != nil || b.state.has(filepath.Join(backupsDir, "repository", "config")) {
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

// Snapshot lays its snapshots out as K8up does.
func (b *Backups) Snapshot(ctx context.Context, c *plan.Component, tags, databases []string) error {
	if err := b.MakeRepository(ctx); err != nil {
		return err
	}
	if c.Role == plan.DatabaseServer {
		return b.snapshotDatabases(ctx, c, tags, databases)
	}
	if err := b.state.CheckIntact(ctx, c); err != nil {
		return err
	}
	var failures []error
	for _, volume := range c.BackedUpVolumes() {
		if err := b.snapshotVolume(ctx, c, volume, tags); err != nil {
			failures = append(failures, fmt.Errorf("the volume %s: %w", volume.Name, err))
		}
	}
	return errors.Join(failures...)
}

func resticCommand(command string, c *plan.Component, tags []string, args ...string) []string {
	return append([]string{
		"restic", "--quiet", "--retry-lock=5m", command, "--host=" + c.Namespace, "--tag=" + strings.Join(tags, ","),
	}, args...)
}

// snapshotDatabases does not fail for a database that could not be dumped, but passes on what was said of it.
func (b *Backups) snapshotDatabases(ctx context.Context, c *plan.Component, tags, databases []string) error {
	// One lost database must not stop the others' backups. No restore takes a dump that lacks it for its newest.
	if data, err := b.state.Data(ctx); err == nil && data.ServerLost {
		return b.state.CheckIntact(ctx, c)
	}
	command := resticCommand("backup", c, tags, "--stdin-filename="+backuplayout.DumpPath(c, ""))
	command = slices.Concat(command, []string{"--stdin-from-command", "--"}, backuplayout.DumpCommand(databases...))
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", b.env, &syscall.SysProcAttr{}
	complaint, err := b.runCommand(cmd, nil, nil)
	if err == nil && complaint != "" {
		return errors.New(strings.ReplaceAll(complaint, "subprocess sh: ", ""))
	}
	return err
}

// blockOfFiles returns the ids under which a volume's files have the owners that the app sees. It is nil for those of
// a process, which are the machine's. A volume that nothing has mounted since its app got new ids still has the old.
func (b *Backups) blockOfFiles(c *plan.Component, folder string) (*podman.Block, error) {
	info, err := os.Stat(folder)
	if err != nil || ownerOf(info) == b.account.user().UID || b.blockOf(c) == nil {
		return nil, err
	}
	ids, err := b.state.findIDs(b.account)
	if err != nil {
		return nil, err
	}
	block := ids.BlockWith(*b.blockOf(c), ownerOf(info))
	last, isKnown := podman.LastKept(folder)
	if wasRestoredAsKept := slices.Contains(block.Kept.Users, ownerOf(info)); isKnown || !wasRestoredAsKept {
		block.Kept = last
	}
	return &block, nil
}

// A view is a folder from which a volume has the path data/NAME.
type view struct {
	dir   string
	block *podman.Block
	// mounted is the folder of the machine that has to be mounted at that path, if no link leads there.
	mounted string
}

func (b *Backups) viewOf(ctx context.Context, c *plan.Component, volume plan.Volume) (view, error) {
	folder, err := b.Folder(ctx, c, volume)
	if err != nil {
		return view{}, err
	}
	if b.placeOf(volume) != "" {
		v := view{b.state.path(backupsDir, "places", c.Name), b.blockOfPlace(c), folder}
		return v, os.MkdirAll(filepath.Join(v.dir, "data", volume.Name), 0o700)
	}
	v := view{dir: b.state.path(backupsDir, "views", c.Name)}
	if err := os.MkdirAll(v.dir, 0o700); err != nil {
		return v, err
	}
	parent := filepath.Join(dataDir, c.Name)
	if c.IsFolderOwner() {
		parent = foldersDir
	}
	err = os.Symlink(filepath.Join("..", "..", "..", parent), filepath.Join(v.dir, "data"))
	if err != nil && !errors.Is(err, os.ErrExist) {
		return v, err
	}
	v.block, err = b.blockOfFiles(c, folder)
	return v, err
}

// snapshotVolume has the snapshot partial until it is known not to be, so that a kill cannot leave it looking whole.
func (b *Backups) snapshotVolume(ctx context.Context, c *plan.Component, volume plan.Volume, tags []string) error {
	v, err := b.viewOf(ctx, c, volume)
	if err != nil {
		return err
	}
	tags, seenAt := append(slices.Clone(tags), backuplayout.PartialTag), filepath.Join(v.dir, "data", volume.Name)
	// PWD has restic see its folder by this path, even if a link leads there.
	backup := append([]string{"PWD=" + v.dir}, resticCommand("backup", c, tags, "data/"+volume.Name)...)
	for _, pattern := range backuplayout.Excludes(volume, seenAt) {
		backup = append(backup, "--exclude="+pattern)
	}
	if v.mounted != "" {
		if backup, err = withMounted(v.mounted, seenAt, backup); err != nil {
			return err
		}
	}
	if err := b.run(ctx, v.block, v.dir, nil, nil, backup...); err != nil {
		return err
	}
	return b.Run(ctx, nil, nil, resticCommand("tag", c, tags, "--path="+seenAt, "--remove="+backuplayout.PartialTag)...)
}
