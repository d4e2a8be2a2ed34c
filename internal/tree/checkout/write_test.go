package checkout

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var force = Options{Force: true}

func TestCompareListsChangesAndWritesNothing(t *testing.T) {
	dir := rendered(t, []File{
		plain("flux/same", "1"), plain("flux/changed", "1"), plain("flux/edited", "1"), sealed("flux/removed", "1"),
	})
	put(t, dir, "flux/edited", "mine\n")
	put(t, dir, "flux/foreign", "mine\n")
	before := snapshot(t, dir)
	keyless := File{Path: "flux/added", Content: []byte("outline\n"), Inputs: "1"}

	c := compared(t, dir, []File{
		plain("flux/same", "1"), plain("flux/changed", "2"), plain("flux/edited", "1"),
		plain("flux/foreign", "1"), keyless,
	})

	one, two := plain("", "1").Content, plain("", "2").Content
	want := []Change{
		{Path: "flux/added", Kind: Added, New: []byte("outline\n"), Sealed: true},
		{Path: "flux/changed", Kind: Changed, Old: one, New: two},
		{Path: "flux/edited", Kind: Changed, Old: []byte("mine\n"), New: one, Edited: true},
		{Path: "flux/foreign", Kind: Changed, Old: []byte("mine\n"), New: one, Foreign: true},
		{Path: "flux/removed", Kind: Removed, Old: []byte(before["flux/removed"]), Sealed: true},
	}
	if diff := cmp.Diff(want, c.Changes, cmpopts.IgnoreUnexported(Change{})); diff != "" {
		t.Errorf("changes (-want +got):\n%s", diff)
	}
	wantSnapshot(t, dir, before)
}

func TestUnchangedFilesAreNotRewritten(t *testing.T) {
	files := []File{plain("flux/a", "1"), sealed("flux/secret", "1")}
	dir := rendered(t, files)
	for _, again := range []struct {
		files     []File
		untouched []string
	}{
		{files, []string{"flux/a", "flux/secret", RecordName}},
		{append(files, plain("flux/b", "1")), []string{"flux/a", "flux/secret"}},
	} {
		links := t.TempDir()
		for i, name := range again.untouched {
			must(t, os.Link(filepath.Join(dir, name), filepath.Join(links, fmt.Sprint(i))))
		}
		render(t, dir, Options{}, again.files)
		for i, name := range again.untouched {
			before, err := os.Stat(filepath.Join(links, fmt.Sprint(i)))
			must(t, err)
			after, err := os.Stat(filepath.Join(dir, name))
			must(t, err)
			if !os.SameFile(before, after) {
				t.Errorf("%s was replaced", name)
			}
		}
	}
}

func TestSealRunsOnlyWhenNeeded(t *testing.T) {
	for name, test := range map[string]struct {
		inputs  string
		disturb func(file string) error
		calls   int
	}{
		"same inputs": {"1", func(string) error { return nil }, 0},
		"new inputs":  {"2", func(string) error { return nil }, 1},
		"missing":     {"1", os.Remove, 1},
		"edited":      {"1", func(file string) error { return os.Truncate(file, 3) }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := rendered(t, []File{sealed("flux/secret", "1")})
			must(t, test.disturb(filepath.Join(dir, "flux/secret")))
			calls := 0
			render(t, dir, force, []File{{Path: "flux/secret", Inputs: test.inputs, Seal: func() ([]byte, error) {
				calls++
				return []byte("fresh\n"), nil
			}}})
			if fresh := snapshot(t, dir)["flux/secret"] == "fresh\n"; calls != test.calls || fresh != (calls > 0) {
				t.Errorf("%d calls, want %d; file replaced: %v", calls, test.calls, fresh)
			}
		})
	}
}

func TestFailedSealChangesNothing(t *testing.T) {
	dir := rendered(t, []File{plain("flux/a", "1")})
	keyless := File{Path: "flux/z", Inputs: "1", Seal: func() ([]byte, error) { return nil, errors.New("no key") }}
	wantRefusal(t, compared(t, dir, []File{plain("flux/a", "2"), keyless}), Options{}, "encrypt flux/z: no key")
}

func TestHandEditsNeedForce(t *testing.T) {
	dir := rendered(t, []File{plain("flux/a", "1"), plain("flux/gone", "1"), sealed("flux/secret", "1")})
	for _, name := range []string{"flux/a", "flux/gone", "flux/secret"} {
		put(t, dir, name, "mine\n")
	}
	files := []File{plain("flux/a", "1"), sealed("flux/secret", "1")}
	wantRefusal(t, compared(t, dir, files), Options{},
		"flux/a: was edited", "flux/gone: was edited", "flux/secret: was edited", "--force")
	render(t, dir, force, files)
	if slices.Contains(slices.Collect(maps.Values(snapshot(t, dir))), "mine\n") {
		t.Error("an edit survived --force")
	}
}

func TestEditThatMatchesTheRenderOnlyOutdatesTheRecord(t *testing.T) {
	dir := rendered(t, []File{plain("flux/a", "1")})
	next := plain("flux/a", "2")
	put(t, dir, next.Path, string(next.Content))
	if c := compared(t, dir, []File{next}); !c.Stale() || len(c.Changes) > 0 {
		t.Errorf("stale: %v, changes: %+v", c.Stale(), c.Changes)
	}
	render(t, dir, Options{}, []File{next})
}

func TestForeignFiles(t *testing.T) {
	dir := rendered(t, nil)
	put(t, dir, "flux/mine", "mine\n")
	put(t, dir, "flux/copied", generatedMark+"\n")
	wantRefusal(t, compared(t, dir, []File{plain("flux/mine", "1"), plain("flux/copied", "1")}), force,
		"flux/mine: is in the way", "flux/copied: is in the way", "move it away")

	render(t, dir, Options{}, []File{{Path: "flux/mine", Content: []byte("mine\n")}})
	render(t, dir, Options{}, nil)
	if _, ok := snapshot(t, dir)["flux/mine"]; ok {
		t.Error("an identical file was not adopted")
	}
}

func TestLostRecord(t *testing.T) {
	files := []File{plain("flux/a", "1"), sealed("flux/secret", "1")}
	dir := rendered(t, files)
	must(t, os.Remove(filepath.Join(dir, RecordName)))
	put(t, dir, "flux/mine", "mine\n")
	if !compared(t, dir, files[:1]).Stale() {
		t.Error("not stale without a record")
	}
	wantRefusal(t, compared(t, dir, files), Options{}, "flux/secret: looks generated", "--force")
	wantRefusal(t, compared(t, dir, append(files, plain("flux/mine", "1"))), force, "flux/mine: is in the way")
	render(t, dir, force, files)
}

func TestRemovalKeepsWhatIsTheUsers(t *testing.T) {
	dir := rendered(t, []File{plain("flux/a/deep/x", "1"), plain("flux/b/x", "1"), plain("hosts/x", "1")})
	put(t, dir, "flux/b/mine", "mine\n")
	must(t, os.Mkdir(filepath.Join(dir, "flux/empty"), 0o777))
	render(t, dir, Options{}, nil)
	wantSnapshot(t, dir, map[string]string{
		RecordName: string(record{}.encode()),
		"flux":     aFolder, "flux/b": aFolder, "flux/b/mine": "mine\n", "flux/empty": aFolder,
	})
}

func TestFileAndFolderTradePlaces(t *testing.T) {
	dir := rendered(t, []File{plain("config/a/deep/x", "1"), plain("config/b", "1")})
	files := []File{plain("config/a", "1"), plain("config/b/x", "1")}
	wantRefusal(t, compared(t, dir, files), force, "config/a: is a folder where", "config/b: is a file where")
	must(t, os.RemoveAll(filepath.Join(dir, "config")))
	render(t, dir, Options{}, files)
}

func TestReplacementKeepsTheMode(t *testing.T) {
	dir := rendered(t, []File{plain("hosts/install", "1")})
	script := filepath.Join(dir, "hosts/install")
	must(t, os.Chmod(script, 0o700))
	render(t, dir, Options{}, []File{plain("hosts/install", "2")})
	info, err := os.Stat(script)
	must(t, err)
	if info.Mode() != 0o700 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestCRLFCheckout(t *testing.T) {
	files := []File{plain("flux/a", "1"), sealed("flux/secret", "1"), {Path: "config/dos", Content: []byte("a\r\nb\n")}}
	dir := rendered(t, files)
	for name, content := range snapshot(t, dir) {
		if content != aFolder {
			put(t, dir, name, strings.ReplaceAll(content, "\n", "\r\n"))
		}
	}
	if c := compared(t, dir, files); c.Stale() {
		t.Errorf("stale: %+v", c.Changes)
	}
	render(t, dir, Options{}, []File{plain("flux/a", "2")})
}

func TestLinksAreNeverFollowed(t *testing.T) {
	for _, link := range []string{"flux", "flux/app", "flux/app/a"} {
		for _, where := range []string{"inside", "outside"} {
			t.Run(link+" "+where, func(t *testing.T) {
				dir, outside := rendered(t, []File{plain("flux/app/a", "1")}), t.TempDir()
				from, to := filepath.Join(dir, link), filepath.Join(outside, "moved")
				if where == "inside" {
					to = filepath.Join(dir, "moved")
				}
				target, err := filepath.Rel(filepath.Dir(from), to)
				must(t, errors.Join(err, os.Rename(from, to), os.Symlink(target, from)))
				before := snapshot(t, outside)
				for _, files := range [][]File{nil, {plain("flux/app/a", "1")}, {plain("flux/app/a", "2")}} {
					wantRefusal(t, compared(t, dir, files), force, link+": is a symbolic link")
				}
				wantSnapshot(t, outside, before)
			})
		}
	}
	for _, link := range []string{RecordName, stagingDir} {
		dir := t.TempDir()
		must(t, os.Symlink(".", filepath.Join(dir, link)))
		_, err := Compare(dir, nil, nil)
		wantError(t, err, link+": is a symbolic link")
	}
}

func TestOvertakenComparison(t *testing.T) {
	for name, meanwhile := range map[string]func(dir string){
		"hand edit":      func(dir string) { put(t, dir, "flux/a", "mine\n") },
		"new file":       func(dir string) { put(t, dir, "flux/b", "mine\n") },
		"another render": func(dir string) { render(t, dir, Options{}, []File{plain("flux/a", "3")}) },
		"new data location": func(dir string) {
			render(t, dir, Options{}, []File{plain("flux/a", "1")}, DataLocation{Component: "wiki"})
		},
	} {
		dir := rendered(t, []File{plain("flux/a", "1")})
		c := compared(t, dir, []File{plain("flux/a", "2"), plain("flux/b", "2")})
		meanwhile(dir)
		t.Run(name, func(t *testing.T) { wantRefusal(t, c, force, "render again") })
	}
}

func TestRendersAtOnce(t *testing.T) {
	dir := rendered(t, many(40, "start"))
	// Two renders of each version: the winner's twin finds its work done, and the others are overtaken.
	versions := []string{"a", "a", "b", "b", "c", "c"}
	var comparisons []*Comparison
	for _, version := range versions {
		comparisons = append(comparisons, compared(t, dir, many(40, version)))
	}
	errs := make([]error, len(versions))
	var group sync.WaitGroup
	for i, c := range comparisons {
		group.Go(func() { errs[i] = c.Write(Options{}) })
	}
	group.Wait()

	var winners []string
	for i, err := range errs {
		if err == nil {
			winners = append(winners, versions[i])
		} else if !errors.Is(err, errOvertaken) {
			t.Error(err)
		}
	}
	if len(winners) != 2 || winners[0] != winners[1] {
		t.Fatalf("these succeeded: %q", winners)
	}
	wantSnapshot(t, dir, snapshot(t, rendered(t, many(40, winners[0]))))
}

func many(n int, version string) []File {
	files := make([]File, n)
	for i := range files {
		files[i] = plain(fmt.Sprintf("flux/apps/app%d/%d.yaml", i/8, i), strings.Repeat("key: "+version+"\n", 80))
	}
	return files
}

func BenchmarkRender(b *testing.B) {
	for _, n := range []int{400, 4000} {
		files := many(n, "1")
		b.Run(fmt.Sprint("first/", n), func(b *testing.B) {
			for b.Loop() {
				must(b, compared(b, b.TempDir(), files).Write(Options{}))
			}
		})
		b.Run(fmt.Sprint("again/", n), func(b *testing.B) {
			dir := rendered(b, files)
			for b.Loop() {
				must(b, compared(b, dir, files).Write(Options{}))
			}
		})
	}
}
