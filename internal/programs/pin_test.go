package programs

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/mod/modfile"

	"github.com/croft/croft/internal/plan"
)

func TestPinsAreExact(t *testing.T) {
	pins, err := loadCatalog(pinFiles)
	must(t, err)
	taggedImage := regexp.MustCompile(`^[a-z]+\.[a-z0-9.]+/[a-z0-9/-]+:v?\d+\.\d+`)
	toolchains := map[string][]string{}
	for name, p := range pins {
		image, err := Image(name)
		needsImage := !slices.Contains([]string{"flux", "helm", "restic", "podman", "vmalert"}, name)
		if err != nil || needsImage && !taggedImage.MatchString(image) {
			t.Errorf("%s: image %q (%v), want a registry and a version", name, image, err)
		}
		if p.ImageOnly {
			continue
		}
		if p.Conda != nil {
			checkCondaPin(t, name, p.Conda)
			continue
		}
		toolchain := checkGoPin(t, name, p.Go)
		toolchains[toolchain] = append(toolchains[toolchain], name)
	}
	if len(toolchains) != 1 {
		t.Errorf("the pins must share one toolchain, and so one build cache: %v", toolchains)
	}
}

func checkGoPin(t *testing.T, name string, s *goSource) (toolchain string) {
	t.Helper()
	mod, err := modfile.Parse(name, []byte(s.mod), nil)
	must(t, err)
	if !slices.ContainsFunc(mod.Require, func(r *modfile.Require) bool {
		return strings.HasPrefix(s.Package+"/", r.Mod.Path+"/") && r.Mod.Version == s.Version
	}) {
		t.Errorf("%s: go.mod.txt does not require %s", name, s.query())
	}
	if s.Stamp != "" && !strings.HasSuffix(s.Stamp, strings.TrimPrefix(s.Version, "v")) {
		t.Errorf("%s: the stamp %s is not of %s", name, s.Stamp, s.Version)
	}
	if strings.Count(mod.Go.Version, ".") != 2 {
		t.Errorf("%s: go %s does not name a toolchain", name, mod.Go.Version)
	}
	return mod.Go.Version
}

func checkCondaPin(t *testing.T, name string, s *condaSource) {
	t.Helper()
	lock, err := fs.ReadFile(pinFiles, "pins/"+name+"/linux-64.lock")
	must(t, err)
	for _, spec := range s.Packages {
		if !strings.Contains("\n"+string(lock), "\n"+strings.Replace(spec, "==", " ", 1)+" ") {
			t.Errorf("%s: linux-64.lock does not hold %s", name, spec)
		}
	}
	if len(s.Packages) == 0 || len(s.Command) == 0 {
		t.Errorf("%s: packages and command are both required", name)
	}
}

func TestImageOfUnknownPin(t *testing.T) {
	if _, err := Image("trafik"); err == nil || !strings.Contains(err.Error(), `did you mean "traefik"?`) {
		t.Errorf("got %v, want a suggestion", err)
	}
}

func TestAnImageAloneCannotBeObtained(t *testing.T) {
	program := plan.Program{Pin: "pocket-id"}
	results := Cache{Dir: t.TempDir()}.Obtain(t.Context(), []plan.Program{program}, nil)
	wantFailure(t, results[program], "only a cluster can run it")
}

func TestBrokenPinIsRefused(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"field imgae not found": {"pin.yaml": "imgae: x"},
		"either go or conda":    {"pin.yaml": "image: x"},
		"neither go nor conda":  {"pin.yaml": "{image: x, imageOnly: true, go: {}}"},
		"go.sum.txt":            {"pin.yaml": "go: {}", "go.mod.txt": ""},
		"NAME VERSION BUILD":    {"pin.yaml": "conda: {}", condaPlatform + ".lock": "hello 1.0 0\n"},
	} {
		fsys := fstest.MapFS{}
		for name, text := range files {
			fsys["pins/hello/"+name] = &fstest.MapFile{Data: []byte(text)}
		}
		if _, err := loadCatalog(fsys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEntryFollowsWhatIsInstalled(t *testing.T) {
	r := newRegistry(t)
	for _, edit := range []struct {
		program    plan.Program
		file, text string
		moves      bool
	}{
		{condaPin, "pin.yaml", "image: other\nconda: {packages: [hello==1.0], command: [hello]}", false},
		{condaPin, condaPlatform + ".lock", "hello 1.0 0 " + strings.Repeat("0", 64), true},
		{condaPin, "requirements.txt", "wheel==1", true},
		{goPin, "go.sum.txt", "", true},
		{goPin, "go.mod.txt", "module other", true},
		{goPin, "pin.yaml", "go: {package: " + helloModule + ", version: v2.0.0}", true},
	} {
		before := r.entry(edit.program).dir
		r.write("pins/"+edit.program.Pin+"/"+edit.file, edit.text)
		if moved := r.entry(edit.program).dir != before; moved != edit.moves {
			t.Errorf("editing %s of %s: new entry is %t, want %t", edit.file, edit.program.Pin, moved, edit.moves)
		}
	}
}
