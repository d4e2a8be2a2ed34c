package programs

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	permissive = "Anyone may use this."
	copyleft   = "GNU AFFERO GENERAL PUBLIC LICENSE\nVersion 3"
)

// newPacker publishes the Go pin under a licence, and pins a micromamba that passes its work to the real one.
func newPacker(t *testing.T, target platform, license string) (*registry, packer) {
	t.Helper()
	r := newRegistry(t)
	r.license = license
	r.write("pins/hello-go/go.sum.txt", r.publishModule("v2.0.0", "hello"))
	r.write("pins/hello-go/go.mod.txt", readText(t, r.root, "pins/hello-go/go.mod.txt")+"tool "+helloModule+"\n")

	installed, err := exec.LookPath("micromamba")
	must(t, err)
	original := micromambaPins[target]
	t.Cleanup(func() { micromambaPins[target] = original })
	sum := r.publishFiles("micromamba", target.conda(), map[string]string{
		"bin/micromamba":              "#!/bin/sh\n# for " + target.String() + "\nexec '" + installed + "' \"$@\"\n",
		"info/licenses/mamba/LICENSE": "The licence of mamba.",
	})
	micromambaPins[target] = condaPackage{Name: "micromamba", Version: "1.0", Build: "0", SHA256: sum}
	cache := Cache{Dir: filepath.Join(r.root, "the packer's cache")}
	return r, packer{cache: cache, target: target, dir: filepath.Join(r.root, "an archive", bundleFolder)}
}

// withBundle returns a registry whose cache has a bundle, on a machine without go and micromamba.
func withBundle(t *testing.T) (*registry, string) {
	t.Helper()
	r, p := newPacker(t, thisPlatform, permissive)
	must(t, p.pack(t.Context(), r.pins(), nil))
	r.cache.Bundle = openBundle(p.dir)
	t.Setenv("PATH", "")
	return r, p.dir
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(text)
}

func wantText(t *testing.T, file string, phrases ...string) {
	t.Helper()
	text := readText(t, file)
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%s does not say %q", file, phrase)
		}
	}
}

func TestBundleNeedsNoToolsAndIsNeededOnce(t *testing.T) {
	r, dir := withBundle(t)
	// The files are open, so they need not be within reach any longer.
	must(t, os.RemoveAll(dir))
	defer syscall.Umask(syscall.Umask(0o077))
	result, phases := r.obtain(goPin)
	wantOutput(t, result, "hello v2.0.0")
	if diff := cmp.Diff([]Phase{Queued, Unpacking, Done}, phases); diff != "" {
		t.Errorf("phases (-want +got):\n%s", diff)
	}
	if info, err := os.Stat(result.Command[0]); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("other users cannot run the copy: %v, %v", info, err)
	}

	r.cache.Bundle = nil
	result, _ = r.obtain(condaPin)
	wantOutput(t, result, "hello")
	result, _ = r.obtain(unpinned)
	wantFailure(t, result, "go is not on PATH; install Go")
}

func TestBundleOfOtherPinsIsNotUsed(t *testing.T) {
	path := os.Getenv("PATH")
	r, dir := withBundle(t)
	r.write("pins/hello-go/pin.yaml", "go: {package: "+helloModule+", version: v2.0.0, stamp: main.version=newer}")
	result, _ := r.obtain(goPin)
	wantFailure(t, result, "the hello-go in "+dir+" is for another version of croft, and go is not on PATH")

	t.Setenv("PATH", path)
	result, _ = r.obtain(goPin)
	wantOutput(t, result, "hello newer")
}

func TestDamagedBundleInstallsNothing(t *testing.T) {
	r, sound := withBundle(t)
	const program = "hello-go/bin/hello-go"
	outside := strings.Replace(readText(t, sound, manifestFile), "bin/hello-go", "../hello-go", 1)
	for want, damage := range map[string]struct{ file, content string }{
		program + " does not match its checksum": {program, "cut short"},
		program + ": no such file":               {program, ""},
		manifestFile + ": no such file":          {manifestFile, ""},
		"read " + manifestFile:                   {manifestFile, "{"},
		"lists no programs":                      {manifestFile, "{}"},
		"outside its folder":                     {manifestFile, outside},
	} {
		dir := filepath.Join(t.TempDir(), bundleFolder)
		must(t, os.CopyFS(dir, os.DirFS(sound)))
		must(t, os.Remove(filepath.Join(dir, damage.file)))
		if damage.content != "" {
			must(t, os.WriteFile(filepath.Join(dir, damage.file), []byte(damage.content), 0o755))
		}
		r.cache.Bundle = openBundle(dir)
		result, _ := r.obtain(goPin)
		wantFailure(t, result, dir+" is damaged", want, "unpack croft's archive again")
		if _, err := os.Stat(r.entry(goPin).dir); err == nil {
			t.Errorf("%s: an entry was left behind", want)
		}
	}

	damaged := r.cache.Bundle
	for _, r.cache.Bundle = range []*Bundle{openBundle(sound), damaged} {
		result, _ := r.obtain(goPin)
		wantOutput(t, result, "hello")
	}
}

func TestBundleForAnotherArchitecture(t *testing.T) {
	other := platform{"linux", "arm64"}
	if other == thisPlatform {
		other.arch = "amd64"
	}
	r, p := newPacker(t, other, permissive)
	must(t, p.pack(t.Context(), r.pins(), nil))
	built, err := buildinfo.ReadFile(filepath.Join(p.dir, "hello-go/bin/hello-go"))
	must(t, err)
	if !slices.Contains(built.Settings, debug.BuildSetting{Key: "GOARCH", Value: other.arch}) {
		t.Errorf("it was built with %v, not for %s", built.Settings, other)
	}
	wantText(t, filepath.Join(p.dir, "micromamba/bin/micromamba"), "for "+other.String())

	r.cache = Cache{Dir: p.cache.Dir, Bundle: openBundle(p.dir)}
	t.Setenv("PATH", "")
	result, _ := r.obtain(goPin)
	wantFailure(t, result, "is for "+other.String()+", not "+thisPlatform.String())
}

func TestBundleHasLicensesAndTheSourceThatTheyDemand(t *testing.T) {
	r, p := newPacker(t, thisPlatform, copyleft)
	must(t, p.pack(t.Context(), r.pins(), nil))
	hello := filepath.Join(p.dir, "hello-go")
	wantText(t, filepath.Join(hello, licensesFile), helloModule+"@v2.0.0: LICENSE", copyleft, "The Go Authors")
	wantText(t, filepath.Join(hello, originFile), "- "+helloModule+"@v2.0.0\n", "- go@"+goVersion(t), sourceFile)
	wantText(t, filepath.Join(p.dir, "micromamba", licensesFile), "The licence of mamba.")
	wantText(t, filepath.Join(p.dir, "micromamba", originFile), "mamba/tree/1.0", micromambaPins[thisPlatform].SHA256)

	_, command, _ := strings.Cut(readText(t, hello, originFile), "\n    ")
	command, _, _ = strings.Cut(command, "\n")
	build := exec.Command("sh", "-ec", "tar -xzf "+sourceFile+"; cd hello-go; "+command+"; ./hello-go")
	build.Dir = hello
	build.Env = append(os.Environ(), "GOPROXY=off", "GOFLAGS=", "GOMODCACHE="+t.TempDir())
	if out, err := build.CombinedOutput(); err != nil || string(out) != "hello v2.0.0\n" {
		t.Errorf("building the source with %s: %v\n%s", command, err, out)
	}
}

func TestWhatMayNotBePacked(t *testing.T) {
	r, p := newPacker(t, thisPlatform, "")
	pack := func() Result { return Result{Err: p.pack(t.Context(), r.pins(), nil)} }
	wantFailure(t, pack(), helloModule+"@v2.0.0 has no licence file")

	r.license = permissive
	r.write("pins/hello-go/go.sum.txt", r.publishModule("v2.0.0", "hello"))
	must(t, exec.Command("go", "clean", "-modcache").Run())
	pinned := micromambaPins[thisPlatform]
	pinned.SHA256 = strings.Repeat("0", 64)
	micromambaPins[thisPlatform] = pinned
	wantFailure(t, pack(), "obtain micromamba: checksum mismatch")

	p.target.arch = "riscv64"
	wantFailure(t, pack(), "no micromamba is pinned for linux/riscv64")
}
