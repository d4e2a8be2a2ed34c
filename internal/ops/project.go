package ops

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
)

// A Project is the folder that an operation works on.
type Project struct {
	Dir string
	// Croft is how messages spell the croft command, so that it works on this folder when pasted.
	Croft    string
	Frontend Frontend

	// forgetsAuthorities is [RenderOptions.ForgetAuthorities], which the plan depends on.
	forgetsAuthorities bool
	// isDryRun leaves the secrets file as it is.
	isDryRun bool
	// hasFilledSecrets says that an earlier pass of this same command has made those that were lacking.
	hasFilledSecrets bool
}

// Path returns the folder's absolute path.
func (p Project) Path() (string, error) { return folderPath(p.Dir) }

func folderPath(dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return filepath.Abs(dir)
}

// checkNewFolder is for an operation that makes the folder if it is missing.
func (p Project) checkNewFolder() error {
	if _, err := os.Stat(p.Dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_, err := p.Path()
	return err
}

// hasFile reports whether the folder has a file, after following any link.
func (p Project) hasFile(name string) bool {
	_, err := os.Stat(filepath.Join(p.Dir, name))
	return err == nil
}

// hasSpecEntry reports whether anything in the folder is named croft.yaml, even a link to nothing.
func (p Project) hasSpecEntry() bool {
	_, err := os.Lstat(filepath.Join(p.Dir, spec.FileName))
	return err == nil
}

func (p Project) warnAll(messages []string) {
	for _, message := range messages {
		p.Frontend.Warn(message)
	}
}

// state returns the state folder of the platform on this machine, which need not exist.
func (p Project) state() (local.State, error) {
	dir, err := p.Path()
	if err != nil {
		return local.State{}, err
	}
	return local.StateFor(dir)
}

// localSpec returns croft.yaml in its local form, or the starter if there is no such file.
func (p Project) localSpec() (s *spec.Spec, isStarter bool, err error) {
	dir, err := p.Path()
	if err != nil {
		return nil, false, err
	}
	s, err = spec.Load(dir, platform.Check)
	isStarter = errors.Is(err, fs.ErrNotExist)
	if isStarter {
		s, err = p.starterSpec(dir)
	}
	if err != nil {
		return nil, false, cmp.Or(repo.CheckConflicts(dir, p.Croft, spec.FileName), err)
	}
	return platform.LocalForm(s), isStarter, nil
}

// starterSpec refuses a folder in which running the starter would look like the user's own file being ignored.
func (p Project) starterSpec(dir string) (*spec.Spec, error) {
	switch {
	case p.hasSpecEntry():
		return nil, fmt.Errorf("%s is a link to nothing", spec.FileName)
	case p.hasFile("croft.yml"):
		return nil, fmt.Errorf("found croft.yml; rename it to %s", spec.FileName)
	}
	return spec.Parse(spec.Starter(), dir, platform.Check)
}

// A repository is a project that has been loaded and planned for a cluster.
type repository struct {
	Project
	spec *spec.Spec
	plan *plan.Plan
	tree repo.Repository
}

// loadRepository reads croft.yaml, which must also pass the given checks, and plans it for a cluster.
func (p Project) loadRepository(checks ...spec.Check) (repository, error) {
	dir, err := p.Path()
	if err != nil {
		return repository{}, err
	}
	s, err := spec.Load(dir, append(checks, platform.Check)...)
	if errors.Is(err, fs.ErrNotExist) {
		return repository{}, fmt.Errorf("there is no %s here; write one with: %s init", spec.FileName, p.Croft)
	}
	if err != nil {
		return repository{}, cmp.Or(repo.CheckConflicts(dir, p.Croft, spec.FileName), err)
	}
	production := platform.Production(s)
	production.Site.Locales = repo.Locales(dir)
	production.Site.Authority = p.followAuthority(dir, s, production.Site.Authority)
	planned, err := production.Plan(plan.Cluster)
	if err != nil {
		return repository{}, err
	}
	return repository{
		Project: p,
		spec:    s,
		plan:    planned,
		tree: repo.Repository{
			Cluster: repo.Describe(planned), Dir: dir, Croft: p.Croft,
			Users: s.UserOrder, People: peopleOf(s), Progress: p.Frontend.Progress,
		},
	}, nil
}

// locate gives a mistake in a patch or an address its line and column. It returns any other error as it is.
func (r repository) locate(err error) error {
	if address, ok := errors.AsType[*tree.AddressError](err); ok {
		_, located := spec.Load(r.Dir, func(_ *spec.Spec, report func(spec.Path, string)) {
			report(address.At, address.Obstacle)
		})
		return cmp.Or(located, err)
	}
	mistake, ok := errors.AsType[*tree.PatchError](err)
	if !ok {
		return err
	}
	_, located := spec.Load(r.Dir, func(_ *spec.Spec, report func(spec.Path, string)) {
		report(spec.Path{"patches", mistake.Component, strconv.Itoa(mistake.Index)}, mistake.Err.Error())
	})
	return cmp.Or(located, err)
}

// staleness says why the tree is not what croft.yaml would render, or returns "".
func (r repository) staleness() string {
	comparison, err := r.tree.Compare()
	switch {
	case err != nil:
		return r.locate(err).Error()
	case comparison.Stale():
		return "the tree is stale; run " + r.Croft + " render, then commit and push"
	}
	return ""
}
