package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// A project is the folder that a command works on.
type project struct {
	dir string
}

// path returns the folder's absolute path.
func (p *project) path() (string, error) {
	if info, err := os.Stat(p.dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", p.dir)
	}
	return filepath.Abs(p.dir)
}

// within returns the folder that a command's argument names, if it has one.
func (p *project) within(args []string) *project {
	switch {
	case len(args) == 0:
		return p
	case filepath.IsAbs(args[0]):
		return &project{args[0]}
	}
	return &project{filepath.Join(p.dir, args[0])}
}

// croft spells the command so that it works on this folder when pasted.
func (p *project) croft() string {
	if p.dir == "." {
		return "croft"
	}
	return "croft -C " + shellWord(p.dir)
}

// logsHint says how to learn more of a component on this machine.
func (p *project) logsHint() string { return p.croft() + " logs NAME --local says more" }

// localSpec returns croft.yaml in its local form, or the starter if there is no such file.
func (p *project) localSpec() (s *spec.Spec, starter bool, err error) {
	dir, err := p.path()
	if err != nil {
		return nil, false, err
	}
	if s, err = spec.Load(dir, platform.Check); errors.Is(err, fs.ErrNotExist) {
		// Running the starter in place of either would look like the file being ignored.
		if _, err := os.Lstat(filepath.Join(dir, spec.FileName)); err == nil {
			return nil, false, fmt.Errorf("%s is a link to nothing", spec.FileName)
		}
		if _, err := os.Stat(filepath.Join(dir, "croft.yml")); err == nil {
			return nil, false, fmt.Errorf("found croft.yml; rename it to %s", spec.FileName)
		}
		starter = true
		s, err = spec.Parse(spec.Starter(), dir, platform.Check)
	}
	if err != nil {
		return nil, false, err
	}
	return platform.LocalForm(s), starter, nil
}

func (p *project) state() (local.State, error) {
	dir, err := p.path()
	if err != nil {
		return local.State{}, err
	}
	return local.StateFor(dir)
}

func (p *project) localPlan() (*plan.Plan, error) {
	s, _, err := p.localSpec()
	if err != nil {
		return nil, err
	}
	return plan.New(platform.Definitions(s), plan.Local)
}

// repository returns the folder as the cluster's repository.
func (p *project) repository(checks ...spec.Check) (tree.Repository, error) {
	dir, err := p.path()
	if err != nil {
		return tree.Repository{}, err
	}
	s, err := spec.Load(dir, append(checks, platform.Check)...)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no %s here; write one with: %s init", spec.FileName, p.croft())
	}
	if err != nil {
		return tree.Repository{}, err
	}
	planned, err := plan.New(platform.Definitions(s), plan.Cluster)
	return tree.Repository{Cluster: tree.Cluster{Spec: s, Plan: planned}, Dir: dir, Croft: p.croft()}, err
}

// locate gives a mistake in a patch its line and column.
func (p *project) locate(err error) error {
	mistake, ok := errors.AsType[*tree.PatchError](err)
	if !ok {
		return err
	}
	_, located := spec.Load(p.dir, func(_ *spec.Spec, report func(spec.Path, string)) { report(mistake.At, mistake.Err.Error()) })
	return cmp.Or(located, err)
}
