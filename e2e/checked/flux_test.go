package checked

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/croft/croft/internal/fluxbuild"
)

func parse(t *testing.T, text []byte) []fluxbuild.Value {
	t.Helper()
	checkout, err := fluxbuild.Open(fstest.MapFS{"out.yaml": {Data: text}})
	must(t, err)
	documents, err := checkout.Documents("out.yaml")
	must(t, err)
	return documents
}

func TestObjectsAreThoseOfFluxBuild(t *testing.T) {
	flux, dirs := obtain(t, "flux"), repositories(t)
	archive, err := txtar.ParseFile("testdata/features.txtar")
	must(t, err)
	dirs["features"], dirs["fleet"] = t.TempDir(), fleet(t, 6)
	must(t, txtar.Write(archive, dirs["features"]))
	// Flux takes the first document of such a file, and no more.
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"{apiVersion: v1, kind: Namespace, metadata: {name: kept}}\r\n" +
			"---\r\n{apiVersion: v1, kind: Namespace, metadata: {name: lost}}\r\n")
	must(t, err)
	must(t, os.WriteFile(dirs["features"]+"/scanned/utf-16.yaml", []byte(wide), 0o600))
	for name, dir := range dirs {
		t.Run(name, func(t *testing.T) {
			own, builds, objects := name == "features" || name == "fleet", 0, 0
			for _, k := range buildable(t, dir) {
				cmd := fluxBuild(t, flux, k)
				switch out, err := cmd.Output(); {
				case err != nil && own:
					t.Errorf("%s: %v: %s", k.ID, err, cmd.Stderr)
				case err != nil:
					t.Logf("flux cannot build %s: %s", k.ID, cmd.Stderr)
				default:
					builds, objects = builds+1, objects+len(k.Objects)
					compareObjects(t, k.Kustomization, parse(t, out))
				}
			}
			t.Logf("compared %d objects in %d builds", objects, builds)
			if own && builds < 6 {
				t.Error("too few were built")
			}
		})
	}
}

func compareObjects(t *testing.T, k *fluxbuild.Kustomization, theirs []fluxbuild.Value) {
	t.Helper()
	if len(theirs) != len(k.Objects) {
		t.Errorf("%s: %d objects, and flux has %d", k.ID, len(k.Objects), len(theirs))
		return
	}
	for _, o := range k.Objects {
		var closest []string
		for _, other := range theirs {
			if other.Get("kind").Text() == o.Kind && fluxbuild.MayEqual(o.Name, other.Get("metadata", "name").Text()) {
				if found := differences(o, o.Get(), other); closest == nil || len(found) < len(closest) {
					closest = found
				}
			}
		}
		if closest == nil || len(closest) > 0 {
			t.Errorf("%s: %s differs from what flux builds: %.600q", k.ID, o.ID, closest)
		}
	}
}

// differences never returns nil.
func differences(o *fluxbuild.Object, ours, theirs fluxbuild.Value) []string {
	found, path := []string{}, ours.Path()
	bothMaps := ours.Type() == fluxbuild.Map && theirs.Type() == fluxbuild.Map
	// The command may leave a map empty that the controller leaves out.
	oneMapAbsent := ours.Type() == fluxbuild.Map && !theirs.Exists() || theirs.Type() == fluxbuild.Map && !ours.Exists()
	switch {
	case ours.Equal(theirs), !fluxbuild.Known(ours.Text()), changedByCommand(o, path, theirs):
	case bothMaps, oneMapAbsent:
		for _, key := range slices.Compact(slices.Sorted(slices.Values(append(ours.Keys(), theirs.Keys()...)))) {
			found = append(found, differences(o, ours.Get(key), theirs.Get(key))...)
		}
	case ours.Type() == fluxbuild.List && len(ours.Items()) == len(theirs.Items()):
		for i, item := range ours.Items() {
			found = append(found, differences(o, item, theirs.Index(i))...)
		}
	default:
		found = append(found, fmt.Sprintf("%s: %#v, and flux has %#v", path, ours.Data(), theirs.Data()))
	}
	return found
}

// changedByCommand reports whether a field is one of the owner's labels that flux build adds, or one that it masks
// because it is encrypted.
func changedByCommand(o *fluxbuild.Object, path string, theirs fluxbuild.Value) bool {
	ownersLabel := strings.HasPrefix(path, "metadata.labels.kustomize.toolkit.fluxcd.io/name")
	masked := strings.Contains(theirs.Text(), "**SOPS**") || strings.Contains(theirs.Text(), "KipTT1BTKio=")
	inBody := path != "" && !strings.HasPrefix(path, "metadata")
	encrypted := path == "sops" || o.Encrypted() && o.Kind == "Secret" && inBody
	return ownersLabel || masked || encrypted
}

// What croft adds to Flux's Go types must refuse nothing that Flux's own CRDs accept.
func TestFluxTypesAgreeWithTheirCRDs(t *testing.T) {
	var manifests []string
	for _, definition := range fluxCRDs(t) {
		manifests = append(manifests, examplesOf(definition, len(manifests))...)
	}
	if validated := validateWithoutCRDs(t, manifests); len(validated) < 15 {
		t.Errorf("only these kinds were validated: %v", validated)
	}
}

// example writes a value that a schema accepts, with every field or only the required ones. variant picks among
// choices.
func example(s fluxbuild.Value, variant int, full bool) string {
	if choices := s.Get("enum").Items(); len(choices) > 0 {
		return fmt.Sprintf("%#v", choices[variant%len(choices)].Data())
	}
	switch s.Get("type").Text() {
	case "object":
		var fields []string
		for name, property := range s.Get("properties").Fields() {
			namesIt := func(v fluxbuild.Value) bool { return v.Text() == name }
			required := !property.Get("default").Exists() && slices.ContainsFunc(s.Get("required").Items(), namesIt)
			if full || required {
				fields = append(fields, name+": "+example(property, variant, full))
			}
		}
		return "{" + strings.Join(fields, ", ") + "}"
	case "array":
		return "[" + example(s.Get("items"), variant, full) + "]"
	case "boolean":
		return "true"
	case "integer", "number":
		return "1"
	}
	if s.Get("format").Text() == "byte" {
		return "YQ=="
	}
	if pattern := s.Get("pattern").Text(); strings.Contains(pattern, "^oci") {
		return `"oci://a"`
	} else if strings.Contains(pattern, "http") {
		return `"https://a"`
	}
	return "1m"
}
