package programs

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/plan"
)

func TestInstallThenReuse(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		first, phases := r.obtain(program)
		wantOutput(t, first, "hello")
		want := []Phase{Queued, Downloading, Building, Done}
		if program == condaPin {
			want = []Phase{Queued, Downloading, Done}
		}
		if diff := cmp.Diff(want, phases); diff != "" {
			t.Errorf("phases (-want +got):\n%s", diff)
		}
		if filepath.Dir(first.Command[0]) != first.Bin {
			t.Errorf("%s is not in %s", first.Command[0], first.Bin)
		}
		if home := listTree(t, filepath.Join(r.root, "home")); slices.Contains(home, ".conda") {
			t.Errorf("the user's home was edited: %q", home)
		}

		// With no tools and no lock file, starting the one or taking the other would show.
		t.Setenv("PATH", "")
		must(t, os.Remove(r.entry(program).dir+".lock"))
		before := listTree(t, r.cache.Dir)
		second, phases := r.obtain(program)
		if !cmp.Equal(first, second) || phases != nil {
			t.Errorf("from the cache: %+v after %q, want %+v and no events", second, phases, first)
		}
		if diff := cmp.Diff(before, listTree(t, r.cache.Dir)); diff != "" {
			t.Errorf("the cache was written to:\n%s", diff)
		}
	})
}

func TestCacheIsOpenToAllWhateverTheUmask(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		defer syscall.Umask(syscall.Umask(0o077))
		result, _ := r.obtain(program)
		must(t, result.Err)
		parent := filepath.Dir(r.cache.Dir)
		for _, name := range listTree(t, parent) {
			info, err := os.Stat(filepath.Join(parent, name))
			must(t, err)
			if mode := info.Mode().Perm(); mode != 0o755 && (mode != 0o644 || info.IsDir()) {
				t.Errorf("%s has mode %v", name, mode)
			}
		}
	})
}

func TestDamagedEntryIsMadeAgain(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		result, _ := r.obtain(program)
		must(t, result.Err)
		e := r.entry(program)
		for name, damage := range map[string]func() error{
			"no marker":      func() error { return os.Remove(e.marker()) },
			"no executable":  func() error { return os.Remove(e.executable()) },
			"truncated":      func() error { return os.Truncate(e.executable(), 4) },
			"not executable": func() error { return os.Chmod(e.executable(), 0o644) },
			"a bad marker":   func() error { return os.WriteFile(e.marker(), []byte("\x00{"), 0o644) },
			"a bad list":     func() error { return os.WriteFile(e.contents(), []byte("\x00{"), 0o644) },
			"altered": func() error {
				content, err := os.ReadFile(e.executable())
				must(t, err)
				content[len(content)/2] ^= 1
				return os.WriteFile(e.executable(), content, 0o755)
			},
		} {
			must(t, damage())
			result, phases := r.obtain(program)
			wantOutput(t, result, "hello")
			if !slices.Contains(phases, Downloading) {
				t.Errorf("%s: phases %q, want an install", name, phases)
			}
		}
	})
}

func TestEveryFileCountsButNotItsTime(t *testing.T) {
	r := newRegistry(t)
	result, _ := r.obtain(condaPin)
	must(t, result.Err)
	other := filepath.Join(r.entry(condaPin).dir, "conda-meta", "hello-1.0-0.json")
	must(t, os.Chtimes(other, time.Time{}, time.Unix(1, 0)))
	must(t, os.Chmod(other, 0o444))
	if _, phases := r.obtain(condaPin); phases != nil {
		t.Errorf("a read-only copy went through %q", phases)
	}

	must(t, os.Remove(other))
	// The channel's index is damaged too.
	index := filepath.Join(r.cache.Dir, "conda-index")
	for _, name := range listTree(t, index) {
		if info, err := os.Stat(filepath.Join(index, name)); err == nil && !info.IsDir() {
			must(t, os.WriteFile(filepath.Join(index, name), []byte("\x00{"), 0o644))
		}
	}
	result, _ = r.obtain(condaPin)
	wantOutput(t, result, "hello")
	_, err := os.Stat(other)
	must(t, err)
}

func TestChangedPackageIsRefused(t *testing.T) {
	r := newRegistry(t)
	// The channel's index agrees with the new package, so only the pin can tell.
	r.publishPackage("changed")
	r.publishModule("v2.0.0", "changed")
	for _, program := range []plan.Program{goPin, condaPin} {
		result, _ := r.obtain(program)
		wantFailure(t, result, "checksum mismatch: ", "not installed")
		for _, dir := range []string{r.entry(program).dir, r.entry(program).scratch()} {
			if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s was left behind", dir)
			}
		}
	}
}

func TestPlatformWithoutLockTrustsTheChannel(t *testing.T) {
	r := newRegistry(t)
	must(t, os.Remove(filepath.Join(r.root, "pins", condaPin.Pin, condaPlatform+".lock")))
	r.publishPackage("rebuilt")
	result, _ := r.obtain(condaPin)
	wantOutput(t, result, "rebuilt")
}

func TestUnreachableRegistry(t *testing.T) {
	eachSource(t, func(r *registry, program plan.Program) {
		t := r.t
		r.moveTo(closedPort(t))
		result, _ := r.obtain(program)
		wantFailure(t, result, "cannot reach", r.entry(program).source.installer().mirror, "127.0.0.1")
	})
}

func TestMissingVersion(t *testing.T) {
	r := newRegistry(t)
	r.write("pins/hello-conda/"+condaPlatform+".lock", "hello 9.9 0 "+strings.Repeat("0", 64)+"\n")
	result, _ := r.obtain(condaPin)
	wantFailure(t, result, "micromamba failed", "9.9")
	result, _ = r.obtain(plan.Program{Go: helloModule + "@v2.9.9"})
	wantFailure(t, result, "go failed", "404")
}

func TestMissingToolFailsOnlyItsPrograms(t *testing.T) {
	r := newRegistry(t)
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)

	t.Setenv("PATH", "")
	result, _ := r.obtain(goPin)
	wantFailure(t, result, "go is not on PATH; install Go")

	t.Setenv("PATH", filepath.Join(strings.TrimSpace(string(goRoot)), "bin"))
	var failed []Event
	results := r.cache.obtain(t.Context(), r.pins(), []plan.Program{condaPin, goPin}, func(e Event) {
		if e.Phase == Failed {
			failed = append(failed, e)
		}
	})
	wantFailure(t, results[condaPin], "obtain hello-conda: micromamba is not on PATH; install it")
	wantOutput(t, results[goPin], "hello")
	if len(failed) != 1 || failed[0].Wanted != condaPin || !errors.Is(failed[0].Err, results[condaPin].Err) {
		t.Errorf("failures reported: %+v, want that of %v", failed, condaPin)
	}
}

func TestUnwritableCache(t *testing.T) {
	r := newRegistry(t)
	r.write("a folder", "is a file")
	result, _ := r.obtain(goPin)
	wantFailure(t, result, "set CROFT_CACHE")
}

func TestAppThatEqualsAPinSharesItsBuild(t *testing.T) {
	r := newRegistry(t)
	app := plan.Program{Go: helloModule + "@v2.0.0", Image: "hello:2"}
	var builds []plan.Program
	results := r.cache.obtain(t.Context(), r.pins(), []plan.Program{goPin, app, app}, func(e Event) {
		if e.Phase == Building {
			builds = append(builds, e.Wanted)
		}
	})
	wantOutput(t, results[app], "hello v2.0.0") // only the pin is stamped
	if !cmp.Equal(results[goPin], results[app]) || !slices.Equal(builds, []plan.Program{goPin, app}) {
		t.Errorf("results %+v after builds %+v, want one entry and one event each", results, builds)
	}
}

func TestBadPrograms(t *testing.T) {
	r := newRegistry(t)
	for program, want := range map[plan.Program]string{
		{Pin: "hello-og"}:                 `did you mean "hello-go"?`,
		{}:                                "write PACKAGE@VERSION",
		{Go: "-x@v1.0.0"}:                 "write PACKAGE@VERSION",
		{Go: helloModule}:                 "not exact",
		{Go: helloModule + "@latest"}:     "not exact",
		{Go: helloModule + "@v2.1"}:       "not exact",
		{Go: helloModule + "/lib@v2.1.0"}: "is a library",
	} {
		result, phases := r.obtain(program)
		wantFailure(t, result, want)
		if phases[len(phases)-1] != Failed {
			t.Errorf("%+v: phases %q, want the last to be a failure", program, phases)
		}
	}
}

func TestUsersGoSettingsCannotBreakTheBuild(t *testing.T) {
	r := newRegistry(t)
	r.write("go.env", "GOFLAGS=-mod=vendor\nGOOS=plan9\nGOEXPERIMENT=retired\nGO111MODULE=off\n")
	t.Setenv("GOENV", filepath.Join(r.root, "go.env"))
	t.Setenv("GOWORK", filepath.Join(r.root, "missing.work"))
	t.Setenv("GOARCH", "wasm")
	for _, program := range []plan.Program{goPin, unpinned} {
		result, _ := r.obtain(program)
		wantOutput(t, result, "hello")
	}
}

func TestDefaultDir(t *testing.T) {
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	must(t, err)
	usual := "/var/cache"
	if os.Geteuid() != 0 {
		usual, err = os.UserCacheDir()
		must(t, err)
	}
	for env, want := range map[string]string{
		"relative": filepath.Join(here, "relative"),
		"":         filepath.Join(usual, "croft"),
	} {
		t.Setenv("CROFT_CACHE", env)
		if got, err := DefaultDir(); got != want || err != nil {
			t.Errorf("with CROFT_CACHE=%q: %q, %v; want %q", env, got, err, want)
		}
	}
}

func listTree(t *testing.T, root string) []string {
	t.Helper()
	var names []string
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}
