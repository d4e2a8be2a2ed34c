package rules

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/croft/croft/internal/fluxbuild"

	"github.com/croft/croft/internal/check"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// utf16 is what a redirection in Windows PowerShell writes.
func utf16(text string) string {
	encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	encoded, _ := encoder.String(crlf(text)) // the fixtures are UTF-8
	return encoded
}

// Every fixture must give the same report when its files are saved in another way.
func TestHowFilesAreSavedChangesNoFinding(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*/*.txtar")
	for _, archive := range archives {
		text, err := os.ReadFile(archive)
		if err != nil {
			t.Fatal(err)
		}
		f := parseFixture(string(text))
		if f.hasCharts() {
			continue // helm reads a chart's files
		}
		wanted := f.expectations()
		for name, save := range map[string]func(text string, manifest bool) string{
			"with CRLF and a BOM": func(text string, manifest bool) string {
				if manifest {
					text = "\ufeff" + text
				}
				return crlf(text)
			},
			"as UTF-16": func(text string, manifest bool) string {
				if manifest && !strings.Contains(text, "\n---") {
					return utf16(text)
				}
				return text
			},
		} {
			t.Run(filepath.Base(archive)+" "+name, func(t *testing.T) {
				t.Parallel()
				saved := fixture{files: fstest.MapFS{}}
				for name, file := range f.files {
					// A program's own file reaches it byte for byte, and what it makes of a BOM is its own affair.
					text := string(file.Data)
					isKubernetes := strings.Contains(text, "\nkind:") || strings.HasSuffix(name, "/kustomization.yaml")
					manifest := name == check.ConfigName || fluxbuild.IsYAML(name) && isKubernetes
					saved.files[name] = &fstest.MapFile{Data: []byte(save(text, manifest)), Mode: file.Mode}
				}
				saved.check(t, append([]expectation(nil), wanted...))
			})
		}
	}
}

// lockedFS has a folder that cannot be listed, whoever runs the test.
type lockedFS struct{ fstest.MapFS }

func (f lockedFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if strings.HasSuffix(name, "/locked") {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return f.MapFS.ReadDir(name)
}

func TestWhatIsOddAboutAFileIsNamed(t *testing.T) {
	const (
		in     = "clusters/test/"
		sync   = in + "flux-system/gotk-sync.yaml"
		first  = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n"
		second = "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: b\n"
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: default}\nstringData:\n"
	)
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"UTF-16 with two documents": {map[string]string{in + "a.yaml": utf16("---\n" + first + second)},
			"a.yaml:7: warning: the file is UTF-16, " +
				"so Flux applies only its first document and drops the rest from here on | apiVersion: v1"},
		"bare CRs": {map[string]string{in + "a.yaml": strings.ReplaceAll(first+second, "\n", "\r")},
			"a.yaml:6: warning: the file has a bare CR at the end of each line, " +
				"so Flux applies only its first document and drops the rest from here on | apiVersion: v1"},
		"a sync file in UTF-16": {map[string]string{sync: utf16(syncFile)},
			"flux-system/gotk-sync.yaml:6: warning: the file is UTF-16, " +
				"so Flux applies only its first document and drops the rest from here on | apiVersion: " +
				"kustomize.toolkit.fluxcd.io/v1"},
		"a broken Secret in UTF-16, whose line is not shown": {
			map[string]string{in + "a.yaml": utf16(secret + "  password: a: hunter2\n")},
			"a.yaml:5: error: the YAML cannot be read: mapping values are not allowed in this context | ",
		},
		"UTF-16 with no mark": {map[string]string{in + "a.yaml": utf16(secret)[2:]},
			"a.yaml:1: error: the YAML cannot be read: this is not UTF-8; save the file as UTF-8 | "},
		"Latin-1": {map[string]string{in + "a.yaml": first + "# caf\xe9 noir\n"},
			"a.yaml:5: error: the YAML cannot be read: this is not UTF-8; save the file as UTF-8 | "},
		"a tab": {map[string]string{in + "a.yaml": strings.Replace(first, "  ", "\t", 1)},
			"a.yaml:4: error: the YAML cannot be read: " +
				"the line is indented with a tab, and YAML takes only spaces | \tname: a"},
		"a name with a space, commented out": {
			map[string]string{
				in + "kustomization.yaml": "resources:\n  - flux-system/gotk-sync.yaml\n  # - my app.yaml\n",
				in + "my app.yaml":        first,
			},
			"",
		},
		"a folder that cannot be listed": {
			map[string]string{in + "locked/a.yaml": first},
			"skipped: ./locked cannot be read: open clusters/test/locked: permission denied",
		},
		"links in a loop": {
			map[string]string{in + "a -> b": "", in + "b -> a": "", in + "up -> ..": ""},
			"",
		},
		"a link for the configuration": {
			map[string]string{check.ConfigName + " -> shared": ""},
			".croftcheck is a symbolic link, and croft follows none; put the file itself there",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := maps.Clone(parseFixture("").files)
			for name, content := range c.files {
				files[name] = &fstest.MapFile{Data: []byte(content)}
				if link, target, isLink := strings.Cut(name, " -> "); isLink {
					delete(files, name)
					files[link] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
				}
			}
			var got []string
			report, err := check.Run(t.Context(), lockedFS{files}, All, check.Options{})
			if err != nil {
				got, report = []string{err.Error()}, new(check.Report)
			}
			for _, f := range report.Findings {
				file := strings.TrimPrefix(f.File, in)
				got = append(got, fmt.Sprintf("%s:%d: %s: %s | %s", file, f.Line, f.Severity, f.Message, f.Source))
			}
			for _, s := range report.Skipped {
				if len(report.Findings) == 0 {
					got = append(got, "skipped: "+s.Reason)
				}
			}
			if diff := cmp.Diff(c.want, strings.Join(got, "\n")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
