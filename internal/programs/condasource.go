package programs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var micromamba = tool{
	name: "micromamba",
	howToInstall: "install it with your package manager, or as described at " +
		"https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html, and try again",
	registry:    "conda-forge",
	mirror:      "mirrored_channels in ~/.condarc",
	mismatch:    []string{"SHA256 doesn't match", "incorrect SHA256"},
	unreachable: []string{"Download error", "Transfer finalized, status: 5"},
}

// A condaSource installs packages from conda-forge into a prefix of their own.
type condaSource struct {
	// Packages are the NAME==VERSION that the lock was solved from, and that a platform without one solves for.
	Packages []string `yaml:"packages"`
	Command  []string `yaml:"command"`

	// locked lists every package to install on this platform. Without it, the channel's own checksums are trusted.
	locked []condaPackage
	// requirements is a pip requirements file with hashes, for the prefix's Python.
	requirements string
}

// A condaPackage is a line of a lock, or micromamba's record of a package, which adds the URL.
type condaPackage struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Build   string `json:"build"`
	SHA256  string `json:"sha256"`
	URL     string `json:"url"`
}

func (p condaPackage) spec() string { return p.Name + "==" + p.Version + "=" + p.Build }

// load reads this platform's lock and the requirements from a pin's folder. Both are optional.
func (s *condaSource) load(dir fs.FS) error {
	requirements, err := fs.ReadFile(dir, "requirements.txt")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.requirements = string(requirements)

	lock, err := fs.ReadFile(dir, condaPlatform+".lock")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(lock)) {
		f := strings.Fields(line)
		if len(f) != 4 || len(f[3]) != 64 {
			return fmt.Errorf("%s.lock: %q is not NAME VERSION BUILD SHA256", condaPlatform, line)
		}
		s.locked = append(s.locked, condaPackage{Name: f[0], Version: f[1], Build: f[2], SHA256: f[3]})
	}
	return nil
}

// inputs includes the folder of the cache, because a prefix has its own path written into its programs.
func (s *condaSource) inputs(cache string) []string {
	inputs := append([]string{cache, s.requirements}, s.Packages...)
	for _, p := range s.locked {
		inputs = append(inputs, p.SHA256)
	}
	return inputs
}

func (s *condaSource) command() []string { return s.Command }
func (s *condaSource) installer() tool   { return micromamba }

func (s *condaSource) install(ctx context.Context, j *job) error {
	specs := s.Packages
	if s.locked != nil {
		specs = nil
		for _, p := range s.locked {
			specs = append(specs, p.spec())
		}
	}
	packages, err := solve(ctx, j, specs)
	if err != nil {
		return err
	}
	if s.locked != nil {
		if packages, err = s.holdToLock(packages); err != nil {
			return err
		}
	}
	if err := link(ctx, j, packages); err != nil || s.requirements == "" {
		return err
	}
	return installWheels(ctx, j, s.requirements)
}

// holdToLock keeps only the order and the URLs of a solution. Which packages, and their checksums, the lock decides.
func (s *condaSource) holdToLock(solution []condaPackage) ([]condaPackage, error) {
	var packages []condaPackage
	for _, p := range solution {
		if i := slices.IndexFunc(s.locked, func(l condaPackage) bool { return l.spec() == p.spec() }); i >= 0 {
			p.SHA256 = s.locked[i].SHA256
			packages = append(packages, p)
		}
	}
	if len(packages) != len(s.locked) {
		return nil, fmt.Errorf("micromamba found %d of the %d locked packages", len(packages), len(s.locked))
	}
	return packages, nil
}

// solve asks micromamba where the packages are, so that the user's mirrors apply. The channel's index is large, so
// all entries share one copy of it, in turn.
func solve(ctx context.Context, j *job, specs []string) ([]condaPackage, error) {
	index := filepath.Join(j.cache, "conda-index")
	lock, err := acquire(ctx, index, func() {})
	if err != nil {
		return nil, err
	}
	defer lock.release()

	_, statErr := os.Stat(index)
	hadIndex := statErr == nil
	packages, err := solveWith(ctx, j, index, lock, specs)
	if err == nil || !hadIndex || ctx.Err() != nil {
		return packages, err
	}
	// micromamba does not get over a damaged copy by itself.
	if removeErr := os.RemoveAll(index); removeErr != nil {
		return nil, err
	}
	return solveWith(ctx, j, index, lock, specs)
}

func solveWith(ctx context.Context, j *job, index string, lock *lock, specs []string) ([]condaPackage, error) {
	args := []string{"--dry-run", "--json", "--no-pin", "--override-channels", "--channel", "conda-forge"}
	in, err := create(j, index, append(args, specs...))
	if err != nil {
		return nil, err
	}
	in.lock = lock
	stdout, stderr, err := in.run(ctx)

	var report struct {
		Actions struct {
			Link []condaPackage `json:"LINK"`
		} `json:"actions"`
		Log []struct {
			Message string `json:"message"`
		} `json:"log_history"`
	}
	decodeErr := json.Unmarshal([]byte(stdout), &report)
	if err != nil {
		// With --json, newer versions put their errors in the report.
		for _, line := range report.Log {
			stderr += line.Message + "\n"
		}
		return nil, micromamba.explain(err, stderr)
	}
	if decodeErr != nil {
		return nil, fmt.Errorf("read micromamba's solution: %w", decodeErr)
	}
	return report.Actions.Link, share(index)
}

// link creates the prefix. micromamba checks every download against the checksum after its URL before it links any.
// The packages are unpacked in the scratch folder, so that no other install meets what a killed one left.
func link(ctx context.Context, j *job, packages []condaPackage) error {
	lines := []string{"@EXPLICIT"}
	for _, p := range packages {
		if p.SHA256 == "" {
			return fmt.Errorf("conda-forge lists no checksum for %s", p.spec())
		}
		lines = append(lines, p.URL+"#"+p.SHA256)
	}
	list := filepath.Join(j.scratch(), "packages.txt")
	if err := os.WriteFile(list, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	// Compiling Python would start children that do not inherit the lock.
	in, err := create(j, filepath.Join(j.scratch(), "packages"), []string{"--no-pyc", "--file", list})
	if err != nil {
		return err
	}
	_, err = micromamba.run(ctx, in)
	return err
}

// create returns a `micromamba create` of the job's entry that keeps its downloads in the given folder.
func create(j *job, downloads string, args []string) (invocation, error) {
	home := filepath.Join(j.scratch(), "home")
	if j.target != thisPlatform {
		args = append([]string{"--platform", j.target.conda()}, args...)
	}
	return invocation{
		args: append([]string{
			j.installerPath, "create", "--yes", "--no-always-softlink", "--no-allow-softlinks",
			"--root-prefix", filepath.Join(j.scratch(), "root"), "--prefix", j.dir,
		}, args...),
		env:  []string{"HOME=" + home, "XDG_CACHE_HOME=" + home, "CONDA_PKGS_DIRS=" + downloads},
		lock: j.lock,
		dir:  j.scratch(),
	}, borrowSettings(home)
}

// borrowSettings makes a home folder that links to the user's settings and credentials. micromamba gets a home of its
// own because it lists every prefix in ~/.conda/environments.txt, and cannot be told not to.
func borrowSettings(home string) error {
	for _, name := range []string{
		".condarc", ".mambarc", ".netrc", ".config/conda", ".config/mamba",
		".conda/.condarc", ".conda/condarc", ".conda/condarc.d", ".mamba/auth",
	} {
		theirs, ours := filepath.Join(os.Getenv("HOME"), name), filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(ours), 0o700); err != nil {
			return err
		}
		if _, err := os.Stat(theirs); err != nil {
			continue
		}
		if err := os.Symlink(theirs, ours); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
