package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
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

// croft spells the command so that it works on this folder when pasted.
func (p *project) croft() string {
	if p.dir == "." {
		return "croft"
	}
	return "croft -C " + shellWord(p.dir)
}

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

// addTargetFlags adds the flag that chooses the platform on this machine, which is the only target so far.
func addTargetFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().Bool("local", false, "work on the platform that croft up runs")
}
