package rules

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/croft/croft/internal/check"
)

// TestInstallers adds each shape in an archive to a repository with one mistake. The files in base/ are that
// repository, and those in seeds/NAME/ and idle/NAME/ are shapes that do and do not put right what it lacks. Those
// in doubts/NAME/ may, and so make a warning of an error. Each is tried again under other names, which must not
// matter.
func TestInstallers(t *testing.T) {
	archives, _ := filepath.Glob("testdata/installers.*.txtar")
	if len(archives) == 0 {
		t.Fatal("no fixtures")
	}
	for _, file := range archives {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		rule := strings.TrimSpace(string(archive.Comment))
		var base []txtar.File
		shapes := map[string][]txtar.File{}
		for _, f := range archive.Files {
			if name, isBase := strings.CutPrefix(f.Name, "base/"); isBase {
				base = append(base, txtar.File{Name: name, Data: f.Data})
				continue
			}
			parts := strings.SplitN(f.Name, "/", 3)
			shape := path.Join(parts[:2]...)
			shapes[shape] = append(shapes[shape], txtar.File{Name: parts[2], Data: f.Data})
		}
		for shape, files := range shapes {
			t.Run(strings.Split(filepath.Base(file), ".")[1]+"/"+shape, func(t *testing.T) {
				var want []string
				if strings.HasPrefix(shape, "idle/") {
					want = []string{rule}
				} else if strings.HasPrefix(shape, "doubts/") {
					want = []string{strings.Replace(rule, "error", "warning", 1)}
				}
				for _, name := range []string{"", "misc", "bootstrap-crds-helmfile"} {
					if got := complaintsOf(t, slices.Concat(base, renamed(files, name))); !slices.Equal(got, want) {
						t.Errorf("with the names %q: got %q, want %q", name, got, want)
					}
				}
			})
		}
	}
}

// renamed gives a new name to the top folder of each file, and to the file itself, and mends what refers to them.
func renamed(files []txtar.File, name string) []txtar.File {
	if name == "" {
		return files
	}
	var pairs []string
	for i, f := range files {
		if folder, _, ok := strings.Cut(f.Name, "/"); ok {
			pairs = append(pairs, folder+"/", name+"/")
		}
		if base := path.Base(f.Name); base != "kustomization.yaml" && base != ".gitmodules" {
			pairs = append(pairs, base, fmt.Sprint(name, i, path.Ext(base)))
		}
	}
	replacer, result := strings.NewReplacer(pairs...), make([]txtar.File, len(files))
	for i, f := range files {
		result[i] = txtar.File{Name: replacer.Replace(f.Name), Data: []byte(replacer.Replace(string(f.Data)))}
	}
	return result
}

// complaintsOf lists the severity and the rule of each error and warning.
func complaintsOf(t *testing.T, files []txtar.File) []string {
	t.Helper()
	f := parseFixture(string(txtar.Format(&txtar.Archive{Files: files})))
	report, err := check.Run(t.Context(), f.files, All, check.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var found []string
	for _, finding := range report.Findings {
		if finding.Severity != check.Note {
			found = append(found, string(finding.Severity)+" "+finding.Rule)
		}
	}
	return found
}
