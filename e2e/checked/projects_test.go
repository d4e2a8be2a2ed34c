package checked

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/mod/semver"

	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
)

// crdFolder returns a folder in the module that a go.mod pins, which must be of the project's built-in release.
func crdFolder(t *testing.T, group, pinnedIn, module, folder string) fs.FS {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", module)
	cmd.Dir = pinnedIn
	out, err := cmd.Output()
	must(t, err)
	var downloaded struct{ Dir, Version string }
	must(t, json.Unmarshal(out, &downloaded))
	if release := schema.Projects[group].Release; !strings.HasPrefix(downloaded.Version, "v"+release+".") {
		t.Errorf("%s is at %s, but its project is said to be at %s", module, downloaded.Version, release)
	}
	return os.DirFS(filepath.Join(downloaded.Dir, folder))
}

// The built-in schemas must refuse nothing that the projects' own CRDs accept. No light module has the CRDs of External
// Secrets or of the Prometheus Operator, so those are compared only if CROFT_TEST_CRDS has them.
func TestBuiltInSchemasAgreeWithTheirCRDs(t *testing.T) {
	folders := []fs.FS{
		crdFolder(t, "gateway.networking.k8s.io", ".", "sigs.k8s.io/gateway-api", "config/crd/experimental"),
		crdFolder(t, "cert-manager.io", ".", "github.com/cert-manager/cert-manager", "deploy/crds"),
		crdFolder(t, "postgresql.cnpg.io", "../lab/fixtures", "github.com/cloudnative-pg/cloudnative-pg",
			"config/crd/bases"),
	}
	crdFolder(t, "monitoring.coreos.com", ".",
		"github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring", ".")
	if folder := os.Getenv("CROFT_TEST_CRDS"); folder != "" {
		folders = append(folders, os.DirFS(folder))
	}
	definitions, err := schema.Load(folders)
	must(t, err)
	var manifests []string
	for _, definition := range definitions {
		if schema.Projects[definition.Get("spec", "group").Text()] != nil {
			manifests = append(manifests, examplesOf(definition, len(manifests))...)
		}
	}
	if validated := validateWithoutCRDs(t, manifests); len(validated) < 16 {
		t.Errorf("only these kinds were validated: %v", validated)
	}
}

// Each API version that the pinned Flux serves is in the table, and no other is said to be served.
func TestFluxKindsAgreeWithTheirCRDs(t *testing.T) {
	compared := 0
	for _, definition := range fluxCRDs(t) {
		var served, tabulated []string
		for _, version := range definition.Select("spec.versions.*") {
			if version.Get("served").True() {
				served = append(served, version.Get("name").Text())
			}
		}
		kind := schema.FluxKinds[schema.TypeOf(definition)]
		release := definition.Get("metadata", "labels", "app.kubernetes.io/version").Text()
		for _, version := range kind.Versions {
			hasCome := version.Came == "" || semver.Compare(release, "v"+version.Came) >= 0
			if hasCome && (version.Removed == "" || semver.Compare(release, "v"+version.Removed) < 0) {
				tabulated = append(tabulated, version.Name)
			}
		}
		controller := definition.Get("metadata", "labels", "app.kubernetes.io/component").Text()
		slices.Sort(served)
		slices.Sort(tabulated)
		if !slices.Equal(served, tabulated) || controller != kind.Controller {
			t.Errorf("%s serves %s as %v, but the table has %v", controller, schema.TypeOf(definition), served, kind)
		}
		compared++
	}
	if compared != len(schema.FluxKinds) {
		t.Errorf("Flux has %d kinds, and the table %d", compared, len(schema.FluxKinds))
	}
}

func fluxCRDs(t *testing.T) []fluxbuild.Value {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), obtain(t, "flux"), "install", "--export",
		"--components-extra", "image-reflector-controller,image-automation-controller,source-watcher").Output()
	must(t, err)
	return slices.DeleteFunc(parse(t, out), func(v fluxbuild.Value) bool {
		return v.Get("kind").Text() != "CustomResourceDefinition"
	})
}

// examplesOf writes objects that a CRD accepts, and numbers them from first.
func examplesOf(definition fluxbuild.Value, first int) []string {
	var manifests []string
	for _, version := range definition.Select("spec.versions.*") {
		spec := version.Get("schema", "openAPIV3Schema", "properties", "spec")
		var specs []string
		for variant := range longestChoice(spec) {
			specs = append(specs, example(spec, variant, false), example(spec, variant, true))
		}
		for _, text := range slices.Compact(slices.Sorted(slices.Values(specs))) {
			manifests = append(manifests, fmt.Sprintf(
				`{apiVersion: %s/%s, kind: %s, metadata: {name: n%d, namespace: default}, spec: %s}`,
				definition.Get("spec", "group").Text(), version.Get("name").Text(),
				definition.Get("spec", "names", "kind").Text(), first+len(manifests), text))
		}
	}
	return manifests
}

func longestChoice(s fluxbuild.Value) int {
	longest := max(1, len(s.Get("enum").Items()))
	for _, inner := range append(s.Select("properties.*"), s.Select("items")...) {
		longest = max(longest, longestChoice(inner))
	}
	return longest
}

// validateWithoutCRDs fails on any violation of a built-in schema, and returns the kinds that have one.
func validateWithoutCRDs(t *testing.T, manifests []string) map[string]bool {
	t.Helper()
	checkout, err := fluxbuild.Open(fstest.MapFS{"all.yaml": {Data: []byte(strings.Join(manifests, "\n---\n"))}})
	must(t, err)
	repository, err := fluxbuild.Build(checkout, fluxbuild.Options{Entries: []string{"."}})
	must(t, err)
	cluster, validated, reported := repository.Clusters[0], map[string]bool{}, map[string]bool{}
	set := schema.NewSet(cluster, nil)
	for _, o := range cluster.Objects {
		violations, described := set.Validate(o)
		for _, v := range violations {
			if message := fmt.Sprintf("%s %s: %s %s", o.Type, o.Version, v.At.Path(), v.Message); !reported[message] {
				reported[message] = true
				t.Error(message)
			}
		}
		if described {
			validated[o.Kind] = true
		}
	}
	return validated
}
