//go:build linux

package backup

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/croft/croft/internal/plan"
)

// A rootApp is a cluster whose app, as it starts, deletes all in its folder that it does not know.
type rootApp struct {
	Target
	mountPoint
}

// Folder ends in a dot so that, as at a mount point, nothing beside the folder is found.
func (a rootApp) Folder(context.Context, *plan.Component, plan.Volume) (string, error) {
	return filepath.Join(a.dir, live) + "/.", nil
}

func (a rootApp) RunAtVolume(
	ctx context.Context, _ *plan.Component, _ plan.Volume, _ io.Reader, stdout io.Writer, command ...string,
) error {
	return runInFolder(ctx, "", a.dir, stdout, command...)
}

func (rootApp) Postgres(context.Context, io.Reader, io.Writer, ...string) error { return nil }

func (rootApp) Hold(context.Context, []plan.Hold) error { return nil }

func (a rootApp) Release(context.Context) error {
	a.sh("rm -rf live/.croft-*")
	return nil
}

func runInFolder(ctx context.Context, _, folder string, stdout io.Writer, command ...string) error {
	command[2] = "sync() { :; }\n" + command[2]
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout = folder, stdout
	return cmd.Run()
}

var shelf = Part{Component: "app", Volume: "shelf"}

func (m mountPoint) backups(volumes ...plan.Volume) Backups {
	m.t.Helper()
	volumes[0].Name = shelf.Volume
	g, mistakes := plan.NewGraph([]plan.Definition{
		{Component: plan.Component{Name: shelf.Component, App: true, Volumes: volumes}},
	})
	equal(m.t, "mistakes", mistakes, nil)
	return Backups{
		Graph: g, Target: rootApp{mountPoint: m}, RunInNodeFolder: runInFolder,
		Progress: io.Discard, Warn: func(warning string) { m.t.Error(warning) },
	}
}

func TestWhatARestoreReplacesLeavesANodesFolderBeforeItsAppStarts(t *testing.T) {
	m, ctx := newMountPoint(t), t.Context()
	s := &Session{Backups: m.backups(plan.Volume{Host: filepath.Join(m.dir, live)}), began: true}
	folder, err := s.folder(ctx, shelf)
	must(t, err)
	w := swap{Part: shelf, Live: folder, Copy: itsCopy, Entries: true}
	w.Replaced = w.scratchFolder(replaced, "1")
	s.journal = &journal{Swaps: []swap{w}}
	must(t, s.Finish(ctx))
	equal(t, "the folder", m.files(live), newFiles)
	equal(t, "what is kept", m.files("live.croft-old-1/files"), oldFiles)

	m.sh("mkdir live/.croft-old-0 other.croft-old-1") // an earlier croft left its copy inside
	kept, err := s.replacedFolders(ctx, shelf)
	must(t, err)
	equal(t, "what a discard lists", kept, []string{folder + "/.croft-old-0", m.dir + "/live.croft-old-1"})
	must(t, s.removeReplacedFolders(ctx, []Part{shelf}))
	equal(t, "what it leaves", m.sh("find . -name '*croft*'"), "./other.croft-old-1\n")
}

func TestItIsKnownBeforeARestoreWhetherTheOldFilesStayInside(t *testing.T) {
	m := newMountPoint(t)
	m.sh("ln -s live link")
	plain := plan.Volume{Host: filepath.Join(m.dir, live)}
	for name, test := range map[string]struct {
		volumes []plan.Volume
		inside  bool
	}{
		"a plain folder":              {[]plan.Volume{plain}, false},
		"a link":                      {[]plan.Volume{{Host: filepath.Join(m.dir, "link")}}, true},
		"a mount point":               {[]plan.Volume{{Host: "/dev/shm"}}, true},
		"a folder at the node's top":  {[]plan.Volume{{Host: "/shelf"}}, true},
		"an export":                   {[]plan.Volume{{NFS: "nas.test:/shelf"}}, true},
		"a folder in another volume":  {[]plan.Volume{plain, {Name: "all", Host: m.dir}}, true},
		"a claim of the node's class": {[]plan.Volume{{Size: "1Gi"}}, false},
	} {
		equal(t, name, m.backups(test.volumes...).KeepsReplacedInside(t.Context(), shelf), test.inside)
	}
}
