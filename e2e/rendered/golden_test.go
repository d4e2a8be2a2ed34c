package rendered

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
)

var publicRoots = regexp.MustCompile(`(PUBLIC_ROOTS: ).+`)

var update = flag.Bool("update", false, "rewrite the golden trees")

// The tree of two nodes is stored whole, and the tree of one node as its difference from that. Both show each Secret
// as its outline, since no two encryptions are alike.
func TestGoldenTrees(t *testing.T) {
	base, variant := goldenTree(t, twoNodes()), goldenTree(t, oneNode(t))
	t.Run("two-nodes", func(t *testing.T) {
		checkGolden(t, "testdata/golden/two-nodes", base)
	})
	t.Run("one-node", func(t *testing.T) {
		stored := difference(withoutDashboards(base), withoutDashboards(variant))
		checkGolden(t, "testdata/golden/one-node", stored)
	})
}

func goldenTree(t *testing.T, source string) repository {
	t.Helper()
	files, err := renderFiles(source, nil)
	check(t, err)
	rendered := repository{}
	for _, file := range files {
		if _, found := rendered[file.Path]; found {
			t.Fatalf("%s is rendered twice", file.Path)
		}
		if strings.Contains("/"+file.Path, "/.") {
			t.Fatalf("%s cannot be stored under its own name: git or SOPS might obey a hidden file", file.Path)
		}
		// The public roots are long, and change with their library.
		rendered[file.Path] = publicRoots.ReplaceAll(file.Content, []byte("$1(the public roots)"))
	}
	return rendered
}

// withoutDashboards leaves out the dashboards, which are long, and nearly the same in both trees.
func withoutDashboards(files repository) repository {
	rest := maps.Clone(files)
	maps.DeleteFunc(rest, func(path string, _ []byte) bool { return strings.Contains(path, "configmap-dashboard-") })
	return rest
}

// difference returns the files that describe variant to someone who has base: each added file whole, a unified diff
// in PATH.diff for each changed file, and the paths of the removed files in removed.txt.
func difference(base, variant repository) repository {
	stored := repository{}
	for path, content := range variant {
		original, inBase := base[path]
		if !inBase {
			stored[path] = content
		} else if changes := diff.Diff("two-nodes/"+path, original, "one-node/"+path, content); changes != nil {
			stored[path+".diff"] = changes
		}
	}
	for _, path := range slices.Sorted(maps.Keys(base)) {
		if _, inVariant := variant[path]; !inVariant {
			stored["removed.txt"] = append(stored["removed.txt"], path+"\n"...)
		}
	}
	return stored
}

// checkGolden compares a folder with the files that it should hold. With -update, it rewrites the folder first.
func checkGolden(t *testing.T, folder string, rendered repository) {
	t.Helper()
	if *update {
		check(t, os.RemoveAll(folder))
		for path, content := range rendered {
			name := filepath.Join(folder, path)
			check(t, os.MkdirAll(filepath.Dir(name), 0o777))
			check(t, os.WriteFile(name, content, 0o666))
		}
	}
	stored := readFolder(t, folder, ".")
	for _, path := range slices.Sorted(maps.Keys(rendered)) {
		name := filepath.Join(folder, path)
		content, isStored := stored[path]
		if !isStored {
			t.Errorf("%s is missing", name)
		} else if changes := diff.Diff("stored", content, "rendered", rendered[path]); changes != nil {
			t.Errorf("%s has changed:\n%s", name, changes)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(stored)) {
		if _, isRendered := rendered[path]; !isRendered {
			t.Errorf("%s is stale: nothing renders it", filepath.Join(folder, path))
		}
	}
	if t.Failed() {
		t.Log("if this is intended, run: go test ./e2e/rendered -run Golden -update")
	}
}

// deployed caches the two golden clusters, which most tests only read.
var deployed = map[string]cluster{}

func shared(t *testing.T, source string) *cluster {
	t.Helper()
	c, found := deployed[source]
	if !found {
		c = *deploy(t, source)
		deployed[source] = c
	}
	c.t = t
	return &c
}

func starter(t *testing.T) *cluster {
	t.Helper()
	return shared(t, twoNodes())
}

func household(t *testing.T) *cluster {
	t.Helper()
	return shared(t, oneNode(t))
}

func TestTheStarterIsSound(t *testing.T) {
	c := starter(t)
	c.checkSound()
	c.checkCalls(call{fromIngress, "reader", 8080}, call{"gatus", "reader", 8080}, call{"reader", "postgres", 5432})
	c.files.checkHidden(t, hush, "example.com", "100.64.0.1", "203.0.113.10")
}

func TestAPlatformWithMostKeysIsSound(t *testing.T) {
	c := household(t)
	c.checkSound()
	c.files.checkHidden(t, hush, "example.com", ".lan.", "100.64.0.11", "203.0.113.10", "192.168.1.10")
}
