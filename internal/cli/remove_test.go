package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const photos = `
  # Our pictures.
  photos:
    image: example.org/photos:1.0
    port: 8080
    database: true
    env: {NOTES: ((apps.notes.url))}
    volumes:
      library: {path: /library}
      scans: {path: /scans, host: /srv/scans}
      cache: {path: /cache, scratch: true}
`

func (f folder) saveSpec(text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, "croft.yaml"), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f folder) expectSpec(want string) {
	f.t.Helper()
	if got, err := os.ReadFile(filepath.Join(f.dir, "croft.yaml")); err != nil || string(got) != want {
		f.t.Errorf("croft.yaml is not as expected: %v\n%s", err, got)
	}
}

func TestRemoveSaysWhereTheDataStaysAndCanBeUndone(t *testing.T) {
	f := newRenderedFolder(t)
	f.saveSpec(site + photos)
	f.run("render --no-check").expect(exitOK, "Files:")

	removed := f.run("remove photos")
	for _, text := range []string{
		"The database photos stays on the shared PostgreSQL in the cluster.",
		"copy the lines below apps: to the apps: that the file has",
		"The volume library stays in the cluster, in the namespace photos.",
		"The volume scans is /srv/scans on its node",
		"render, then commit and push",
		"data delete photos --cluster",
	} {
		removed.expect(exitOK, text)
	}
	if strings.Contains(removed.stderr, "cache") {
		t.Errorf("a scratch volume is said to stay:\n%s", removed.stderr)
	}
	f.expectSpec(site)
	f.run("render --no-check").expect(exitOK, "data delete photos")
	f.run("remove photos").expect(exitCannotRun, `no app named "photos"`)

	f.saveSpec(site + strings.TrimPrefix(removed.stdout, "apps:\n"))
	if again := f.run("render --no-check"); again.code != exitOK || strings.Contains(again.stderr, "data delete") {
		t.Errorf("the app has not found its data again: %+v", again)
	}
}

func TestRemoveChangesNothingWhenItRefuses(t *testing.T) {
	f := newFolder(t)
	f.saveSpec(site + photos)
	f.run("remove notes").expect(exitCannotRun, "croft.yaml:21:")
	f.run("remove photo").expect(exitCannotRun, `did you mean "photos"?`)
	f.run("remove glance").expect(exitCannotRun, "components: {glance: {enabled: false}}")
	f.expectSpec(site + photos)
}

func TestOnlyEditsTakeAFileWithAVersionStillToChoose(t *testing.T) {
	f := newFolder(t)
	unfinished := site + "  wiki:\n    image: example.org/wiki:CHOOSE-A-VERSION\n"
	f.saveSpec(unfinished + photos)
	for _, line := range []string{"up -d", "render", "render --check", "diff", "pin", "graph"} {
		f.run(line).expect(exitCannotRun, "croft.yaml:16:5: apps.wiki.image: CHOOSE-A-VERSION is not a version")
	}
	f.run("remove photos").expect(exitOK, "Took photos out")
	f.saveSpec(unfinished + "    prot: 80\n")
	f.run("remove wiki").expect(exitOK, "If it has run elsewhere, its data stays there.")
	f.expectSpec(site)
}

func TestAnEditKeepsTheFilesModeAndItsLink(t *testing.T) {
	f := newFolder(t)
	link, target := filepath.Join(f.dir, "croft.yaml"), filepath.Join(t.TempDir(), "home.yaml")
	for _, err := range []error{
		os.WriteFile(target, []byte(site+photos), 0o600), os.Remove(link), os.Symlink(target, link),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	f.run("remove photos").expect(exitOK, "Took photos out")
	f.expectSpec(site)
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 || info.Size() != int64(len(site)) {
		t.Errorf("the link's file is %+v: %v", info, err)
	}
}

func TestRemoveOfAnAppThatNeverRanNamesNoData(t *testing.T) {
	f := newRenderedFolder(t)
	f.pipe("here", "secrets set API_KEY --local").expect(exitOK, "is set")
	f.saveSpec(site + photos)
	removed := f.run("remove photos")
	removed.expect(exitOK, "No database or volume has been made for it under croft up.")
	removed.expect(exitOK, "No database or volume has been made for it in the cluster.")
	if strings.Contains(removed.stderr, "data delete") || strings.Contains(removed.stderr, "library") {
		t.Errorf("it names data that does not exist:\n%s", removed.stderr)
	}
}
