package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAddListsTheCatalogue(t *testing.T) {
	f := folder{t, t.TempDir()}
	rows := strings.Join(strings.Fields(f.run("add").stdout), " ")
	for _, want := range []string{"miniflux A feed reader run by the tests", "of scanned documents never run"} {
		if !strings.Contains(rows, want) {
			t.Errorf("no %q in: %s", want, rows)
		}
	}
	f.run("add").expect(exitOK, "never a project's own image")
}

func TestAddWritesWhatItPrintsAndRemoveUndoesIt(t *testing.T) {
	f := newFolder(t)
	printed := f.run("add ntfy --name push --print")
	printed.expect(exitOK, "\npush:\n  title: ntfy\n")
	printed.expect(exitOK, `ADMIN_NAME: "admin"`)
	f.expectSpec(site)

	added := f.run("add ntfy --name push")
	added.expect(exitOK, "Added push to croft.yaml")
	added.expect(exitOK, " secrets get random/push/ADMIN_PASSWORD --local\n")
	added.expect(exitOK, " up -d --images\n")
	var indented strings.Builder
	for line := range strings.Lines(printed.stdout) {
		if line != "\n" {
			indented.WriteString("  ")
		}
		indented.WriteString(line)
	}
	f.expectSpec(site + "\n" + indented.String())

	f.run("add ntfy --name push").expect(exitCannotRun, "give this one another name with --name")
	f.run("add ntfy --name push --print").expect(exitOK, printed.stdout)
	f.run("remove push").expect(exitOK, "Took push out")
	f.expectSpec(site)
}

func TestAddNamesTheNextCommandOfThePlatformThatExists(t *testing.T) {
	f := newFolder(t)
	f.saveSpec(site + "up: {images: true}\n")
	f.run("add miniflux").expect(exitOK, " up -d\n")
	added := newRenderedFolder(t).run("add ntfy")
	added.expect(exitOK, " render, then commit and push\n")
	added.expect(exitOK, " secrets get random/ntfy/ADMIN_PASSWORD --cluster\n")
	added.expect(exitOK, "kubectl -n ntfy exec -it deploy/ntfy -- ntfy user add NAME")
}

func TestAddChangesNothingWhenItRefuses(t *testing.T) {
	f := newFolder(t)
	crowded := site + "    host: gitea\n"
	f.saveSpec(crowded)
	for line, want := range map[string]string{
		"add imich":                `no app named "imich" (did you mean "immich"?)`,
		"add ../entries/ntfy":      "no app named",
		"add ntfy --name My_App":   "--name: expected a name of up to 40",
		"add ntfy --name postgres": "postgres is a part of the platform",
		"add ntfy --name notes":    "already has an app named notes",
		"add gitea":                "gitea was not added, since croft.yaml would then have mistakes",
		"add --print":              "go with the NAME",
		"add ntfy gitea":           "usage: croft add [NAME]",
	} {
		f.run(line).expect(exitCannotRun, want)
		f.expectSpec(crowded)
	}
}

func TestAddStartsAFileWhereThereIsNone(t *testing.T) {
	f := newFolder(t)
	if err := os.Remove(filepath.Join(f.dir, "croft.yaml")); err != nil {
		t.Fatal(err)
	}
	f.run("add gitea --print").expect(exitOK, `ADMIN_EMAIL: "admin@example.com"`)
	f.run("add gitea").expect(exitOK, "Wrote a starter croft.yaml")
	f.run("add gitea").expect(exitCannotRun, "already has an app named gitea")
}
