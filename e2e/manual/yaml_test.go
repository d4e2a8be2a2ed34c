package manual

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

func TestYAMLRenders(t *testing.T) {
	t.Parallel()
	for _, p := range readPages(t) {
		if !p.has(fragment, imageFragment, platformFile) {
			continue
		}
		t.Run(path.Base(p.path), func(t *testing.T) {
			r := newReader(t)
			_, err := output(r.croft("platform", "init"))
			must(t, err)
			for _, b := range p.blocks {
				switch b.kind {
				case fragment, imageFragment:
					r.addTo("platform", b)
				case platformFile:
					r.write(b.file, b.text)
				default:
					continue
				}
				if err := r.render(); err != nil {
					t.Fatalf("%s: %v", b.place, err)
				}
			}
		})
	}
}

// render first supplies the secrets that are missing.
func (r reader) render() error {
	list, err := output(r.croft("platform", "secrets", "list"))
	if err != nil {
		return err
	}
	for line := range strings.Lines(list) {
		if row := strings.Fields(line); len(row) > 2 && row[2] == "missing" {
			set := r.croft("platform", "secrets", "set", row[0])
			set.Stdin = strings.NewReader("https://example.com/" + row[0])
			if _, err := output(set); err != nil {
				return err
			}
		}
	}
	_, err = output(r.croft("platform", "render"))
	return err
}

// addTo merges a fragment into the croft.yaml in a folder.
func (r reader) addTo(folder string, b block) {
	r.t.Helper()
	name := path.Join(folder, "croft.yaml")
	content, err := os.ReadFile(r.path(name))
	must(r.t, err)
	var whole, part yaml.Node
	if err := errors.Join(yaml.Unmarshal(content, &whole), yaml.Unmarshal([]byte(b.text), &part)); err != nil {
		r.t.Fatalf("%s: %v", b.place, err)
	}
	merge(whole.Content[0], part.Content[0])
	content, err = yaml.Marshal(&whole)
	must(r.t, err)
	r.write(name, string(content))
}

// merge replaces whatever is not a mapping. It works on nodes so that each value stays as it was typed.
func merge(whole, part *yaml.Node) {
	if whole.Kind != yaml.MappingNode || part.Kind != yaml.MappingNode {
		*whole = *part
		return
	}
	values := map[string]*yaml.Node{}
	for i := 0; i < len(whole.Content); i += 2 {
		values[whole.Content[i].Value] = whole.Content[i+1]
	}
	for i := 0; i < len(part.Content); i += 2 {
		if value, ok := values[part.Content[i].Value]; ok {
			merge(value, part.Content[i+1])
		} else {
			whole.Content = append(whole.Content, part.Content[i:i+2]...)
		}
	}
}

func TestManifestsPassTheCheck(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	placeholders := strings.NewReplacer("APP", "web", "VOLUME", "data")
	before := r.findings()
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if b.kind != fleetFile {
				continue
			}
			r.write(b.file, placeholders.Replace(b.text))
			if diff := cmp.Diff(before, r.findings()); diff != "" {
				t.Fatalf("%s changes the findings (-before +after):\n%s", b.place, diff)
			}
		}
	}
}

type finding struct{ Rule, File, Message string }

func (r reader) findings() []finding {
	r.t.Helper()
	out, exit := output(r.croft("fleet", "check", "--format", "json"))
	var report struct{ Findings []finding }
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		r.t.Fatal(errors.Join(exit, fmt.Errorf("read the report: %w", err)))
	}
	return report.Findings
}
