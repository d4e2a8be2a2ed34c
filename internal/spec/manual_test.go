package spec

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/prose"
)

const (
	manualPath = "../../docs/croft-yaml.md"
	// What follows this line in the manual is generated.
	manualMarker = "<!-- The rest is generated from internal/spec: go test ./internal/spec -update -->\n"
)

func TestManualListsEveryKey(t *testing.T) {
	page := readFile(t, manualPath)
	written, _, ok := strings.Cut(page, manualMarker)
	if !ok {
		t.Fatalf("%s lacks the line %s", manualPath, manualMarker)
	}
	want := written + manualMarker + keyTables(t)
	if *update {
		writeFile(t, manualPath, want)
	} else if diff := cmp.Diff(want, page); diff != "" {
		t.Errorf("%s is stale; run go test ./internal/spec -update (-want +got):\n%s", manualPath, diff)
	}
}

func TestManualListsEveryReference(t *testing.T) {
	page := readFile(t, manualPath)
	for _, reference := range scopes["app"].references {
		if !strings.Contains(page, "`(("+reference+"))`") {
			t.Errorf("%s does not explain ((%s))", manualPath, reference)
		}
	}
}

func TestManualExampleLoads(t *testing.T) {
	_, rest, _ := strings.Cut(readFile(t, manualPath), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	equal(t, 8080, parse(t, example).Apps["reader"].Port)
}

// keyTables returns a table of the plain keys at the top of the file, and then one for each section.
func keyTables(t *testing.T) string {
	t.Helper()
	const header = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n"
	plain, sections := "\n## Top-level keys\n\n"+header, ""
	for _, k := range specShape().keys {
		prefix, inner := innerKeys(k)
		if len(inner) == 0 {
			plain += keyRows(t, "", k)
			continue
		}
		sections += fmt.Sprintf("\n## %s\n\n%s", k.name, escape(k.doc))
		if k.required {
			sections += " Required."
		}
		if k.names != nil {
			sections += " NAME is " + escape(k.names.what) + "."
		}
		sections += fmt.Sprintf("\n\nUnder `%s`:\n\n%s", prefix, header)
		for _, k := range inner {
			sections += keyRows(t, "", k)
		}
	}
	return plain + sections
}

// innerKeys returns the keys inside k, and the path to them through any lists and maps.
func innerKeys(k *key) (path string, keys []*key) {
	path, sh := k.name, k.shape
	for ; sh.item != nil; sh = sh.item {
		if sh.kind == mapKind {
			path += ".NAME"
		} else {
			path += "[]"
		}
	}
	return path, sh.keys
}

func keyRows(t *testing.T, prefix string, k *key) string {
	t.Helper()
	if k.doc == "" {
		t.Errorf("%s%s has no description", prefix, k.name)
	}
	var fallback string
	if k.required {
		fallback = "required"
	} else if k.fallback != "" {
		fallback = "`" + k.fallback + "`"
	}
	var rows strings.Builder
	fmt.Fprintf(&rows, "| `%s%s` | %s | %s | %s |\n",
		prefix, k.name, escape(describe(k.shape)), fallback, escape(k.doc))
	path, inner := innerKeys(k)
	var shared []string
	for _, innerKey := range inner {
		// A service and a job have many of an app's keys, which the app's table explains.
		if isEmbedded := len(innerKey.index) > 1; isEmbedded {
			shared = append(shared, "`"+innerKey.name+"`")
			continue
		}
		rows.WriteString(keyRows(t, prefix+path+".", innerKey))
	}
	if shared != nil {
		fmt.Fprintf(&rows, "| `%s%s.*` | | | %s, as for the app. |\n", prefix, path, prose.List(shared))
	}
	return rows.String()
}

func describe(sh *shape) string {
	switch {
	case sh.kind == listKind && sh.single:
		return "a list, or one item alone; each item: " + describe(sh.item)
	case sh.kind == listKind:
		return "a list; each item: " + describe(sh.item)
	case sh.kind == mapKind:
		return "a map; each key: " + sh.names.what + "; each value: " + describe(sh.item)
	case sh.kind == structKind && sh.short == nil:
		return "the keys below"
	}
	return sh.what()
}

var escape = strings.NewReplacer("|", `\|`, "_", `\_`, "[", `\[`).Replace
