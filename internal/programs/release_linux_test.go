//go:build release

package programs

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/croft/croft/internal/plan"
)

func TestReleaseBundleObtainsEveryPin(t *testing.T) {
	dir, err := DefaultDir()
	must(t, err)
	archive := t.TempDir()
	must(t, Cache{Dir: dir}.Pack(t.Context(), archive, runtime.GOARCH, "../..", nil))

	t.Setenv("PATH", "")
	var wanted []plan.Program
	for name, p := range builtin() {
		if !p.ImageOnly {
			wanted = append(wanted, plan.Program{Pin: name})
		}
	}
	cache := Cache{Dir: t.TempDir(), Bundle: openBundle(filepath.Join(archive, bundleFolder))}
	results := cache.Obtain(t.Context(), wanted, nil)
	for _, result := range results {
		must(t, result.Err)
	}
	wantOutput(t, results[plan.Program{Pin: "copyparty"}], "copyparty", "--version")
	podman := results[plan.Program{Pin: "podman"}]
	wantOutput(t, podman, "podman version", "--version")
	for _, companion := range []string{"runc", "pasta"} {
		must(t, exec.Command(filepath.Join(podman.Bin, companion), "--version").Run())
	}
}
