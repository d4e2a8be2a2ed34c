package rendered

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"
)

var update = flag.Bool("update", false, "rewrite the golden trees")

// The golden trees show each Secret as its outline, since no two encryptions are alike.
func TestGoldenTrees(t *testing.T) {
	for name, source := range map[string]string{"one-node": oneNode(t), "two-nodes": twoNodes()} {
		t.Run(name, func(t *testing.T) {
			files, err := renderFiles(source, nil)
			check(t, err)
			archive := txtar.Archive{Comment: []byte("Rewrite with: go test ./e2e/rendered -run Golden -update\n")}
			for _, file := range files {
				// The dashboards are long, and nearly the same in both.
				if name == "one-node" && strings.Contains(file.Path, "configmap-dashboard-") {
					continue
				}
				archive.Files = append(archive.Files, txtar.File{Name: file.Path, Data: file.Content})
			}
			slices.SortFunc(archive.Files, func(a, b txtar.File) int { return strings.Compare(a.Name, b.Name) })
			path, got := "testdata/"+name+".txtar", txtar.Format(&archive)
			if *update {
				check(t, os.WriteFile(path, got, 0o666))
			}
			want, err := os.ReadFile(path)
			check(t, err)
			if changes := diff.Diff(path, want, "rendered", got); changes != nil {
				t.Errorf("if this is intended, run: go test ./e2e/rendered -run Golden -update\n%s", changes)
			}
		})
	}
}

// deployed keeps the two golden clusters, which most tests only read.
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
