//go:build full

// Package release tests croft as people get it: from an archive, or by go install in a clone.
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

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const version = "1.2.3"

func TestFullReleasedAndInstalledCroftsNeedNoCheckout(t *testing.T) {
	scratch := openFolder(t)
	source := t.TempDir()
	clone := cloneCheckout(t, source)

	config := filepath.Join(source, "goreleaser.yaml")
	must(t, yaml.WriteFile(withoutBundle(t, narrowConfig(t, clone)), config))
	run(t, clone, nil, "goreleaser", "release", "--config", config)
	name := strings.Join([]string{"croft", version, runtime.GOOS, runtime.GOARCH}, "_")
	run(t, scratch, nil, "tar", "-xzf", filepath.Join(clone, "dist", name+".tar.gz"))
	unpacked := filepath.Join(scratch, name)

	installed := filepath.Join(scratch, "bin")
	// -buildvcs=auto is Go's default, which a machine's own settings may have changed.
	settings := []string{"GOBIN=" + installed, "CGO_ENABLED=0", "GOFLAGS=-buildvcs=auto"}
	run(t, clone, settings, "go", "install", "./cmd/croft")
	must(t, os.RemoveAll(source))

	for file, want := range map[string]string{
		"LICENSE":                "Apache License",
		"README.md":              "# croft",
		"completions/croft.bash": "__start_croft",
		"completions/_croft":     "#compdef croft",
		"completions/croft.fish": "complete -c croft",
	} {
		if content, err := os.ReadFile(filepath.Join(unpacked, file)); !strings.Contains(string(content), want) {
			t.Errorf("the archive's %s lacks %q (%v)", file, want, err)
		}
	}
	t.Run("archive", func(t *testing.T) { use(t, filepath.Join(unpacked, "croft")) })
	t.Run("clone", func(t *testing.T) { use(t, filepath.Join(installed, "croft")) })
}

// cloneCheckout tags the checkout as it is on disk, in a repository of its own, and clones that.
func cloneCheckout(t *testing.T, dir string) string {
	t.Helper()
	origin, clone := filepath.Join(dir, "origin.git"), filepath.Join(dir, "croft")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	run(t, dir, nil, "git", "init", "--bare", origin)
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--message", "Release"}, {"tag", "v" + version}} {
		run(t, "../..", []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=."}, "git",
			append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	run(t, dir, nil, "git", "clone", "file://"+origin, clone)
	return clone
}

// narrowConfig keeps only this machine's target, and leaves out -trimpath. Another target, or that flag, would compile
// every dependency again.
func narrowConfig(tb testing.TB, checkout string) *yaml.RNode {
	tb.Helper()
	config, err := yaml.ReadFile(filepath.Join(checkout, ".goreleaser.yaml"))
	must(tb, err)
	must(tb, config.DeAnchor())
	var settings struct {
		Builds []struct{ Targets, Flags []string }
	}
	must(tb, config.YNode().Decode(&settings))
	var targets []string
	for _, build := range settings.Builds {
		targets = append(targets, build.Targets...)
	}
	released := []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"}
	if diff := cmp.Diff(released, targets); diff != "" {
		tb.Errorf("the targets (-want +got):\n%s", diff)
	}
	build := keepOnly(tb, config, "builds", runtime.GOOS)
	flags := slices.DeleteFunc(settings.Builds[0].Flags, func(flag string) bool { return flag == "-trimpath" })
	must(tb, build.SetMapField(yaml.NewListRNode(flags...), "flags"))
	must(tb, build.SetMapField(yaml.NewListRNode(runtime.GOOS+"_"+runtime.GOARCH), "targets"))
	return config
}

// withoutBundle leaves the plain archive, and no hook that would obtain every program.
func withoutBundle(t *testing.T, config *yaml.RNode) *yaml.RNode {
	t.Helper()
	keepOnly(t, config, "archives", "plain")
	must(t, config.PipeE(yaml.Lookup("builds", "0"), yaml.Clear("hooks")))
	return config
}

// keepOnly cuts a list of the settings down to the element with this id, and returns that.
func keepOnly(tb testing.TB, config *yaml.RNode, list, id string) *yaml.RNode {
	tb.Helper()
	element, err := config.Pipe(yaml.Lookup(list, "[id="+id+"]"))
	if element == nil {
		tb.Fatalf("%s has no %s (%v)", list, id, err)
	}
	config.Field(list).Value.YNode().Content = []*yaml.Node{element.YNode()}
	return element
}

// use runs and renders the starter in an empty folder.
func use(t *testing.T, program string) {
	t.Helper()
	home := openFolder(t)
	dir := filepath.Join(home, "platform")
	must(t, os.Mkdir(dir, 0o755))
	env := []string{"CROFT_STATE=" + filepath.Join(home, "state"), "SOPS_AGE_KEY_FILE=" + filepath.Join(home, "key")}
	croft := func(args ...string) string {
		t.Helper()
		return run(t, dir, env, program, args...)
	}
	if got := croft("version"); !strings.HasPrefix(got, "croft v"+version+" ") {
		t.Errorf("croft version prints %q, and the tag is v%s", got, version)
	}

	t.Cleanup(func() { croft("down", "--purge", "--yes") })
	croft("up", "--detach")
	type component struct{ Name, State string }
	var status struct{ Components []component }
	must(t, json.Unmarshal([]byte(croft("status", "--json")), &status))
	if !slices.Contains(status.Components, component{"reader", "ready"}) {
		t.Errorf("the starter's app is not ready: %v", status.Components)
	}

	croft("init")
	croft("render")
	croft("render", "--check")
	for _, file := range []string{"flux/sync.yaml", "nodes/core.k8s/reader/ks.yaml", "hosts/core/install.sh"} {
		_, err := os.Stat(filepath.Join(dir, file))
		must(t, err)
	}
}

// openFolder returns a folder that every user can pass through, which the programs must when the tests run as root.
func openFolder(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	must(tb, os.Chmod(filepath.Dir(dir), 0o755))
	must(tb, os.Chmod(dir, 0o755))
	return dir
}

// run returns the standard output of a command that must succeed.
func run(tb testing.TB, dir string, env []string, name string, args ...string) string {
	tb.Helper()
	var stderr strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
