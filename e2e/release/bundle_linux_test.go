//go:build full

package release

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const checkout = "../.."

func TestFullBundleNeedsNeitherGoNorMicromamba(t *testing.T) {
	unpacked := unpackBundle(t)
	bundle := filepath.Join(unpacked, "croft-programs")
	for file, want := range map[string]string{
		"croft/LICENSES.txt":      "github.com/spf13/cobra@",
		"dex/LICENSES.txt":        "Mozilla Public License",
		"glance/LICENSES.txt":     "GNU AFFERO GENERAL PUBLIC LICENSE",
		"micromamba/LICENSES.txt": "QuantStack",
		"miniflux/SOURCE.md":      "- miniflux.app/v2@v",
	} {
		if content, err := os.ReadFile(filepath.Join(bundle, file)); !strings.Contains(string(content), want) {
			t.Errorf("the bundle's %s lacks %q (%v)", file, want, err)
		}
	}
	source := run(t, bundle, nil, "tar", "-tzf", "glance/source.tar.gz")
	if !strings.Contains(source, "glance/vendor/github.com/glanceapp/glance/main.go\n") {
		t.Error("Glance's source lacks its main package")
	}

	m := newBareMachine(t, unpacked)
	m.croft("up", "--detach")
	m.wantAllReady()

	// With croft alone left, the programs start again, and the cache's micromamba obtains restic.
	m.croft("down")
	must(t, os.Rename(filepath.Join(unpacked, "croft"), m.program))
	must(t, os.RemoveAll(unpacked))
	m.croft("up", "--detach")
	m.wantAllReady()
	m.croft("backup", "now", "--local")
}

// BenchmarkFirstUp times croft up on the starter, from an unpacked bundle and with an empty cache.
func BenchmarkFirstUp(b *testing.B) {
	unpacked := unpackBundle(b)
	for b.Loop() {
		b.StopTimer()
		m := newBareMachine(b, unpacked)
		b.StartTimer()
		m.croft("up", "--detach")
		b.StopTimer()
		m.wantAllReady()
		m.croft("down")
		b.StartTimer()
	}
}

// unpackBundle has goreleaser make this machine's bundle from the program cache, and unpacks it where no other user
// can enter. It works in the checkout, whose packages are compiled already, and compresses nothing.
func unpackBundle(tb testing.TB) string {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Join(checkout, "dist"), 0o755))
	dist, err := os.MkdirTemp(filepath.Join(checkout, "dist"), "test-") //nolint:usetesting // it is in the checkout
	must(tb, err)
	defer os.RemoveAll(dist)

	config := narrowConfig(tb, checkout)
	must(tb, keepOnly(tb, config, "archives", "bundle").SetMapField(yaml.NewListRNode("tar"), "formats"))
	must(tb, config.SetMapField(yaml.NewStringRNode("dist/"+filepath.Base(dist)), "dist"))
	must(tb, config.PipeE(yaml.Clear("before")))
	dir := tb.TempDir()
	must(tb, os.Chmod(dir, 0o700))
	file := filepath.Join(dir, "goreleaser.yaml")
	must(tb, yaml.WriteFile(config, file))
	run(tb, checkout, nil, "goreleaser", "release", "--snapshot", "--config", file)

	archives, _ := filepath.Glob(filepath.Join(dist, "croft-bundle_*_linux_"+runtime.GOARCH+".tar"))
	if len(archives) != 1 {
		tb.Fatalf("goreleaser made the bundles %q, want one", archives)
	}
	run(tb, ".", nil, "tar", "-xf", archives[0], "-C", dir)
	return filepath.Join(dir, strings.TrimSuffix(filepath.Base(archives[0]), ".tar"))
}

// A bareMachine has an empty program cache, and a link to croft on a PATH that lacks go and micromamba.
type bareMachine struct {
	tb           testing.TB
	program, dir string
	env          []string
}

func newBareMachine(tb testing.TB, unpacked string) bareMachine {
	tb.Helper()
	home := openFolder(tb)
	bin := filepath.Join(home, "bin")
	m := bareMachine{tb: tb, program: filepath.Join(bin, "croft"), dir: filepath.Join(home, "platform"), env: []string{
		"PATH=" + bin, "CROFT_CACHE=" + filepath.Join(home, "cache"), "CROFT_STATE=" + filepath.Join(home, "state"),
	}}
	must(tb, os.Mkdir(m.dir, 0o755))
	must(tb, os.Mkdir(bin, 0o755))
	must(tb, os.Symlink(filepath.Join(unpacked, "croft"), m.program))
	// The scripts of conda packages need a shell.
	for _, name := range []string{"sh", "bash"} {
		shell, err := exec.LookPath(name)
		must(tb, err)
		must(tb, os.Symlink(shell, filepath.Join(bin, name)))
	}
	tb.Cleanup(func() { m.croft("down", "--purge", "--yes") })
	return m
}

func (m bareMachine) croft(args ...string) string {
	m.tb.Helper()
	return run(m.tb, m.dir, m.env, m.program, args...)
}

// wantAllReady includes Copyparty, without which croft up would succeed too.
func (m bareMachine) wantAllReady() {
	m.tb.Helper()
	type component struct{ Name, State string }
	var status struct{ Components []component }
	must(m.tb, json.Unmarshal([]byte(m.croft("status", "--json")), &status))
	for _, name := range []string{"reader", "dex", "postgres", "copyparty"} {
		if !slices.Contains(status.Components, component{name, "ready"}) {
			m.tb.Errorf("%s is not ready: %v", name, status.Components)
		}
	}
}
