package ops

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

const ownComposeFiles = "../compose/testdata"

// commentedOut matches a line that the user may turn on. A comment in prose has no key at its start.
var commentedOut = regexp.MustCompile(`(?m)^( +)# ([\w."-]+: )`)

// composeFilesIn lists the YAML files in a folder, and those of its folders that have a compose file.
func composeFilesIn(t *testing.T, dir string) (paths []string) {
	t.Helper()
	for _, pattern := range []string{"*.y*ml", "*/compose.y*ml", "*/docker-compose.y*ml"} {
		matches, err := filepath.Glob(filepath.Join(dir, pattern))
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, matches...)
	}
	if len(paths) == 0 {
		t.Fatalf("%s has no compose files", dir)
	}
	return paths
}

func emptyProject(tb testing.TB) Project {
	tb.Helper()
	tb.Setenv("CROFT_STATE", filepath.Join(tb.TempDir(), "state"))
	return Project{Dir: tb.TempDir(), Croft: "croft"}
}

// importedText returns the app of a compose file, with versions filled in.
func importedText(t *testing.T, p Project, path string) (string, error) {
	t.Helper()
	result, err := p.Import(t.Context(), ImportOptions{Files: []string{path}, Print: true, NoResolve: true})
	if err != nil {
		return "", err
	}
	for _, secret := range result.Secrets {
		if len(secret.Value) >= 12 && strings.Contains(fmt.Sprint(result.Text, result.Notes), secret.Value) {
			t.Errorf("%s: the value of %s is shown", path, secret.Name)
		}
	}
	return strings.ReplaceAll(result.Text, spec.UnchosenTag, "1.2.3"), nil
}

// checkApp plans the starter with an app for croft up, and makes the objects of its cluster.
func checkApp(p Project, text string) error {
	d, err := p.draftOrStarter()
	if err != nil {
		return err
	}
	content, err := spec.AddApp(d.Content, text)
	if err != nil {
		return err
	}
	s, err := spec.Parse(content, p.Dir, platform.Check, platform.CheckCluster)
	if err != nil {
		return err
	}
	if _, err := platform.Rehearsal(platform.LocalForm(s)).Plan(plan.Local); err != nil {
		return err
	}
	planned, err := platform.Production(s).Plan(plan.Cluster)
	if err != nil {
		return err
	}
	return repo.Describe(planned).Validate()
}

func TestImportedAppsRenderWithAnyLineTurnedOn(t *testing.T) {
	p, turnedOn := emptyProject(t), 0
	for _, path := range composeFilesIn(t, ownComposeFiles) {
		text, err := importedText(t, p, path)
		if err != nil {
			t.Fatal(err)
		}
		variants := []string{text, commentedOut.ReplaceAllString(text, "$1$2")}
		for _, line := range commentedOut.FindAllStringSubmatchIndex(text, -1) {
			variants, turnedOn = append(variants, text[:line[3]]+text[line[4]:]), turnedOn+1
		}
		for _, variant := range variants {
			if err := checkApp(p, variant); err != nil {
				t.Errorf("%s: %v, in:\n%s", path, err, variant)
			}
		}
	}
	if turnedOn < 10 {
		t.Errorf("only %d lines were commented out", turnedOn)
	}
}

// TestImportOfACollection takes the folders in CROFT_TEST_COMPOSE, or else the project's own files.
func TestImportOfACollection(t *testing.T) {
	p := emptyProject(t)
	dirs := filepath.SplitList(os.Getenv("CROFT_TEST_COMPOSE"))
	if len(dirs) == 0 {
		dirs = []string{ownComposeFiles}
	}
	for _, dir := range dirs {
		paths, passed := composeFilesIn(t, dir), 0
		for _, path := range paths {
			text, err := importedText(t, p, path)
			if err == nil {
				err = checkApp(p, text)
			}
			if err != nil {
				t.Logf("%s: %v", path, err)
				if strings.Contains(err.Error(), "bug in croft") {
					t.Fail()
				}
				continue
			}
			passed++
			if widened := commentedOut.ReplaceAllString(text, "$1$2"); widened != text {
				if err := checkApp(p, widened); err != nil {
					t.Errorf("%s, with every line turned on: %v", path, err)
				}
			}
		}
		t.Logf("%s: %d of %d render", dir, passed, len(paths))
		if passed*100 < len(paths)*85 {
			t.Errorf("%s: fewer than 85%% render", dir)
		}
	}
}

func BenchmarkImport(b *testing.B) {
	p := emptyProject(b)
	options := ImportOptions{Files: []string{filepath.Join(ownComposeFiles, "stores")}, NoResolve: true, Print: true}
	for b.Loop() {
		if _, err := p.Import(b.Context(), options); err != nil {
			b.Fatal(err)
		}
	}
}
