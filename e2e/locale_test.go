package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARenderKeepsTheLocaleOfEachDatabase(t *testing.T) {
	t.Parallel()
	p := firstFormats(t)
	manifest := func(app string) string {
		return p.Read("nodes/core.k8s/" + app + "/database/database-" + app + ".yaml")
	}
	hasNoLocale := func(text string) {
		t.Helper()
		must(t, differs(false, strings.Contains(text, "locale") || strings.Contains(text, "template")))
	}
	p.Croft("render")
	hasNoLocale(manifest("notes"))
	hasNoLocale(p.Read("infra/gatus/database/database-gatus.yaml"))

	// The app old was removed by that render, and comes back.
	const added = "  old: {image: old:1, node: core, database: true}\n" +
		"  fresh: {image: fresh:1, node: core, database: true}\n" +
		"  german: {image: german:1, node: core, database: {locale: de_DE.UTF-8}}\n"
	p.Edit("\napps:\n", "\napps:\n"+added)
	p.Croft("render")
	hasNoLocale(manifest("old"))
	contains(t, manifest("fresh"), "template: template0", "encoding: UTF8",
		"localeCollate: C\n", "localeCType: C.UTF-8")
	german := manifest("german")
	contains(t, german, "localeCollate: de_DE.UTF-8", "localeCType: de_DE.UTF-8")

	// A merge has left a conflict in the record, while the apps are away and so have no manifests.
	p.Edit(added, "")
	p.Croft("render")
	before, removed, _ := strings.Cut(p.Read("croft.owned.yaml"), "removed:\n")
	p.Write("croft.owned.yaml", before+"removed:\n<<<<<<< ours\n=======\n"+removed+">>>>>>> theirs\n")
	p.Edit("\napps:\n", "\napps:\n"+strings.Replace(added, "{locale: de_DE.UTF-8}", "true", 1))
	p.Croft("render")
	hasNoLocale(manifest("old"))
	must(t, differs(german, manifest("german")))

	must(t, os.Remove(filepath.Join(p.Dir, "croft.owned.yaml")))
	p.Croft("render", "--force")
	hasNoLocale(manifest("old"))
	must(t, differs(german, manifest("german")))

	p.Edit("old:1, node: core, database: true", "old:1, node: core, database: {locale: C}")
	p.Croft("render", "--check")
	p.Refused("render --new-locale old", `changes no database.locale of "old"`)
	p.Edit("{locale: C}", "{locale: C.UTF-8}")
	p.Refused("render --force", "apps.old.database.locale: the database has the locale C,", "--new-locale old")
	hasNoLocale(manifest("old"))
	p.Croft("render", "--new-locale", "old")
	contains(t, manifest("old"), "localeCType: C.UTF-8")
	p.Croft("render", "--check")
}

func TestARenderSaysWhenTheBackupsMove(t *testing.T) {
	t.Parallel()
	p := firstFormats(t)
	warns := func() bool {
		r := p.Try("", "render")
		must(t, differs(0, r.Code))
		return strings.Contains(r.Stderr, "the backups now go to another location")
	}
	const bucket = `endpoint: "https://s3.test", bucket: home`
	p.Edit("\napps:\n", "\nbackup: {"+bucket+", keyID: ((secret.KEY)), key: ((secret.KEY))}\napps:\n")
	must(t, differs(false, warns()))
	p.Edit(bucket, "region: far-away-1, repository: s3:s3.test/home/")
	must(t, differs(false, warns()))
	p.Edit("s3.test/home/", "s3.test/home/croft")
	must(t, differs(true, warns()))
	must(t, differs(false, warns()))
}
