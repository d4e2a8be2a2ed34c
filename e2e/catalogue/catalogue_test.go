// Package catalogue adds each app of the catalogue to a croft.yaml, and checks the file and its tree. It starts no
// program; e2e/images runs those that it can.
package catalogue

import (
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/ops"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

var must, differs = testbed.Must, testbed.Differs

// A project is a folder with a croft.yaml.
type project struct {
	ops.Project
	t *testing.T
}

func newProject(t *testing.T, content string) project {
	t.Helper()
	t.Setenv("CROFT_STATE", t.TempDir())
	p := project{ops.Project{Dir: t.TempDir(), Croft: "croft"}, t}
	p.write(content)
	return p
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func (p project) read() string { return readFile(p.t, filepath.Join(p.Dir, spec.FileName)) }

func (p project) write(content string) {
	must(p.t, os.WriteFile(filepath.Join(p.Dir, spec.FileName), []byte(content), 0o644))
}

func (p project) add(entry, name string) ops.AddResult {
	p.t.Helper()
	result, err := p.Add(ops.AddOptions{Entry: entry, Name: name})
	must(p.t, err)
	return result
}

func (p project) load(checks ...spec.Check) *spec.Spec {
	p.t.Helper()
	s, err := spec.Load(p.Dir, append(checks, platform.Check)...)
	must(p.t, err)
	return s
}

// commentedKey matches a key inside an app that is commented out. No sentence there starts with a word and a colon.
var commentedKey = regexp.MustCompile(`(?m)^( {4,})# (\w+: )`)

func (p project) turnEverythingOn() {
	p.t.Helper()
	content := p.read()
	must(p.t, differs(true, commentedKey.MatchString(content)))
	p.write(commentedKey.ReplaceAllString(content, "$1$2"))
}

func entryNames(t *testing.T) (names []string) {
	t.Helper()
	entries, err := ops.Catalogue()
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

// A target is a starter file, and what its command demands of a file and makes of it.
type target struct {
	starter  string
	checks   []spec.Check
	platform func(*spec.Spec) plan.Platform
	isLocal  bool
}

func targets(t *testing.T) map[string]target {
	t.Helper()
	server, err := spec.ServerStarter{
		Domain: "example.com", Email: "o'neil@example.com",
		Address: netip.MustParseAddr("192.168.1.10"), Private: []string{"192.168.1.48/28"},
	}.Text()
	must(t, err)
	rehearsal := func(s *spec.Spec) plan.Platform { return platform.Rehearsal(platform.LocalForm(s)) }
	return map[string]target{
		"up":     {string(spec.Starter()), nil, rehearsal, true},
		"serve":  {string(server), []spec.Check{platform.CheckServer}, platform.Server, true},
		"render": {string(spec.Starter()), []spec.Check{platform.CheckCluster}, platform.Production, false},
	}
}

// accept demands that the target can plan a project, and returns its warnings.
func (target target) accept(p project) []string {
	p.t.Helper()
	s := p.load(target.checks...)
	wanted, warnings, build := target.platform(s), platform.Warnings(s), plan.Cluster
	if target.isLocal {
		warnings, build = append(warnings, platform.LocalWarnings(wanted)...), plan.Local
	}
	_, err := wanted.Plan(build)
	must(p.t, err)
	return warnings
}

func TestEveryTargetTakesEachEntryAndAllOfThemTwice(t *testing.T) {
	for command, target := range targets(t) {
		t.Run(command, func(t *testing.T) {
			all := newProject(t, target.starter)
			for _, name := range entryNames(t) {
				all.add(name, "")
				all.add(name, "second-"+name)
				t.Run(name, func(t *testing.T) {
					p := newProject(t, target.starter)
					p.add(name, "")
					must(t, differs([]string(nil), target.accept(p)))
					p.turnEverythingOn()
					target.accept(p)
				})
			}
			must(t, differs([]string(nil), target.accept(all)))
		})
	}
}

func TestTheWholeCatalogueRendersAsAdded(t *testing.T) {
	p := newProject(t, string(spec.Starter()))
	for _, name := range entryNames(t) {
		p.add(name, "")
	}
	must(t, differs([]string(nil), render(t, p.Dir).Warnings()))
}

func TestNoEntryWidensAccessAsAdded(t *testing.T) {
	for _, name := range entryNames(t) {
		p := newProject(t, string(spec.Starter()))
		p.add(name, "")
		app := p.load().Apps[name]
		found := map[string]bool{"expose: edge": app.Expose == plan.Edge, "open": len(app.Open) > 0}
		for m := range app.Members() {
			found[m.At.String()+" privileges"] = len(m.Devices) > 0 || len(m.Capabilities) > 0 || m.Network != ""
			for key, volume := range m.Volumes {
				found["the volume "+key] = volume.Host != "" || volume.Folder != ""
			}
		}
		for key, port := range app.Ports {
			found["the port "+key] = port.Expose == plan.Edge || port.Expose == plan.Internal
		}
		for what, widens := range found {
			if widens {
				t.Errorf("%s widens access by %s", name, what)
			}
		}
	}
}

func TestEachEntrySaysWhetherItsProgramHasRun(t *testing.T) {
	entries, err := ops.Catalogue()
	must(t, err)
	for _, entry := range entries {
		added := newProject(t, string(spec.Starter())).add(entry.Name, "mine")
		saysNever := strings.Contains(added.Notes, "croft's tests have never run its program.")
		if saysNever == entry.Tested || entry.Description == "" {
			t.Errorf("%s lacks a description, or does not say once whether it has run:\n%s", entry.Name, added.Notes)
		}
		if word := regexp.MustCompile(`(APP|ADMIN)-[A-Z]+`).FindString(added.Text + added.Notes); word != "" {
			t.Errorf("%s still has %s", entry.Name, word)
		}
	}
}

func TestJellyfinLeavesTheLoginAndReadsANASAsItsCommentsSay(t *testing.T) {
	p := newProject(t, readFile(t, "testdata/platform.yaml"))
	p.add("jellyfin", "")
	must(t, differs([]string{spec.Administrators}, p.load().Apps["jellyfin"].Groups))
	p.turnEverythingOn()
	p.write(strings.NewReplacer(
		"{memory: 2Gi}\n    groups: [administrators]", "{memory: 2Gi}\n    login: none",
		"host: /srv/media", "folder: films",
		"\napps:", "\nfolders:\n  films: {nfs: \"192.168.1.20:/volume1/films\"}\napps:",
	).Replace(p.read()))
	r := render(t, p.Dir)
	r.equal("route", r.route("jellyfin", "internal"), route{Host: "jellyfin.${INTERNAL}.${DOMAIN}", Port: 8096})
	r.equal("its media", r.Spec.Apps["jellyfin"].Volumes["media"].Folder, "films")
}
