// Package checked holds croft check against the flux command: for the objects that both build, and for time.
package checked

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func obtain(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := programs.DefaultDir()
	must(tb, err)
	pin := plan.Program{Pin: name}
	result := programs.Cache{Dir: dir}.Obtain(tb.Context(), []plan.Program{pin}, nil)[pin]
	must(tb, result.Err)
	return result.Command[0]
}

// repositories returns copies of the folders in CROFT_TEST_REPOSITORIES, by name. flux build writes to what it builds.
func repositories(tb testing.TB) map[string]string {
	tb.Helper()
	copies := map[string]string{}
	if parent := os.Getenv("CROFT_TEST_REPOSITORIES"); parent != "" {
		entries, err := os.ReadDir(parent)
		must(tb, err)
		for _, entry := range entries {
			copies[entry.Name()] = tb.TempDir()
			must(tb, os.CopyFS(copies[entry.Name()], os.DirFS(filepath.Join(parent, entry.Name()))))
		}
	}
	return copies
}

// A buildOf is a Kustomization, and the folder that is the top of its source.
type buildOf struct {
	*fluxbuild.Kustomization
	top string
}

// buildable returns the Kustomizations of a checkout that the flux command can build too.
func buildable(tb testing.TB, dir string) []buildOf {
	tb.Helper()
	repository, err := check.Build(context.Background(), os.DirFS(dir), nil)
	must(tb, err)
	var found []buildOf
	for _, c := range repository.Clusters {
		top := filepath.Join(dir, strings.TrimSuffix(c.Entry, filepath.Clean(c.Root().Get("spec", "path").Text())))
		for _, k := range c.Kustomizations {
			// Complete also means that flux has nothing to download.
			if k.Complete && k.Get("spec", "sourceRef", "kind").Text() != "ExternalArtifact" {
				found = append(found, buildOf{k, top})
			}
		}
	}
	return found
}

// opaque is the value that flux is given for a variable that croft cannot know.
const opaque = "opaque"

// fluxBuild prepares the command that builds a Kustomization. A dry run reads no substituteFrom, so its variables go
// inline.
func fluxBuild(tb testing.TB, flux string, k buildOf) *exec.Cmd {
	tb.Helper()
	spec := map[string]any{}
	for key, value := range k.Spec().Fields() {
		spec[key] = value.Data()
	}
	variables := map[string]string{}
	for name, value := range k.Variables.Values {
		variables[name] = value
		if !fluxbuild.Known(value) {
			variables[name] = opaque
		}
	}
	spec["postBuild"] = map[string]any{"substitute": variables}
	manifest, err := json.Marshal(map[string]any{
		"apiVersion": "kustomize.toolkit.fluxcd.io/v1",
		"kind":       "Kustomization",
		"metadata":   map[string]string{"name": "built", "namespace": "flux-system"},
		"spec":       spec,
	})
	must(tb, err)
	file := filepath.Join(tb.TempDir(), "kustomization.json")
	must(tb, os.WriteFile(file, manifest, 0o600))
	cmd := exec.CommandContext(tb.Context(), flux, "build", "kustomization", "built", "--dry-run",
		"--kustomization-file", file,
		"--path", "./"+strings.TrimPrefix(k.Get("spec", "path").Text(), "/"))
	cmd.Dir, cmd.Stderr = k.top, new(bytes.Buffer)
	cmd.Env = []string{"HOME=" + tb.TempDir(), "KUBECONFIG=" + os.DevNull}
	return cmd
}
