package programs

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/dirhash"

	"github.com/croft/croft/internal/plan"
)

const helloModule = "example.com/hello/v2"

// The registry serves a program that prints hello, in each of the ways that croft can come by one.
var (
	goPin    = plan.Program{Pin: "hello-go"}
	condaPin = plan.Program{Pin: "hello-conda"}
	unpinned = plan.Program{Go: helloModule + "@v2.1.0"}
)

// A registry is a Go module proxy and a conda channel on loopback, with pins for what it serves and an empty cache.
// It points the real go and micromamba at itself.
type registry struct {
	t     *testing.T
	root  string // holds pins/ and home/
	cache Cache
	// license is the text of the Go module's, if it has one.
	license string
	// records holds the channel's index: by platform, each package's record.
	records map[string]map[string]json.RawMessage

	mu    sync.Mutex
	files map[string][]byte
	gate  *gate

	downloads atomic.Int32
}

// A gate holds up the download of a package.
type gate struct {
	reached, abandoned, open chan struct{}
}

// buildCache is the user's, which the tests keep when they move HOME.
var buildCache = sync.OnceValues(exec.Command("go", "env", "GOCACHE").Output)

func newRegistry(t *testing.T) *registry {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out the tests that install programs")
	}
	goCache, err := buildCache()
	must(t, err)
	root := t.TempDir()
	cache := Cache{Dir: filepath.Join(root, "a folder", "cache")}
	r := &registry{t: t, root: root, cache: cache, files: map[string][]byte{}}
	r.records = map[string]map[string]json.RawMessage{}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)

	modules := filepath.Join(root, "modules")
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", modules).Run() })
	for name, value := range map[string]string{
		"HOME": filepath.Join(root, "home"), "GOCACHE": strings.TrimSpace(string(goCache)), "GOMODCACHE": modules,
		"GOENV": "off", "GOSUMDB": "off", "GOTOOLCHAIN": "local", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1",
		"XDG_CONFIG_HOME": filepath.Join(root, "config"),
	} {
		t.Setenv(name, value)
	}
	// Telemetry would write to the temporary folder while it is being removed.
	must(t, exec.Command("go", "telemetry", "off").Run())
	r.moveTo(server.URL)

	r.publishModule("v2.1.0", "hello")
	r.write("pins/hello-go/go.sum.txt", r.publishModule("v2.0.0", "hello"))
	r.write("pins/hello-go/go.mod.txt",
		fmt.Sprintf("module pins/hello\ngo %s\nrequire %s v2.0.0\n", goVersion(t), helloModule))
	r.write("pins/hello-go/pin.yaml", "go: {package: "+helloModule+", version: v2.0.0, stamp: main.version=v2.0.0}")
	r.write("pins/hello-conda/"+condaPlatform+".lock", "hello 1.0 0 "+r.publishPackage("hello")+"\n")
	r.write("pins/hello-conda/pin.yaml", "conda: {packages: [hello==1.0], command: [hello]}")
	return r
}

// goVersion is that of the go on PATH, which the test pin names so that no toolchain is downloaded.
func goVersion(t *testing.T) string {
	t.Helper()
	cmd := exec.Command("go", "env", "GOVERSION")
	cmd.Dir = t.TempDir()
	out, err := cmd.Output()
	must(t, err)
	return strings.TrimPrefix(strings.Fields(string(out))[0], "go")
}

// moveTo points the clients at url, and spares micromamba the kinds of index that are not served.
func (r *registry) moveTo(url string) {
	r.t.Setenv("GOPROXY", url)
	r.write("home/.condarc", "use_sharded_repodata: false\nrepodata_use_zst: false\nremote_backoff_factor: 0\n"+
		"mirrored_channels: {conda-forge: ['"+url+"/conda-forge']}\n")
}

func (r *registry) write(name, text string) {
	name = filepath.Join(r.root, name)
	must(r.t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(r.t, os.WriteFile(name, []byte(text), 0o644))
}

func (r *registry) serve(path string, content []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[path] = content
}

func (r *registry) holdDownloads() *gate {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.gate = &gate{reached: make(chan struct{}, 1), abandoned: make(chan struct{}, 1), open: make(chan struct{})}
	return r.gate
}

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	content, found := r.files[req.URL.Path]
	gate := r.gate
	r.mu.Unlock()
	if !found {
		http.NotFound(w, req)
		return
	}
	if ext := filepath.Ext(req.URL.Path); ext == ".zip" || ext == ".bz2" {
		r.downloads.Add(1)
		if gate != nil {
			signal(gate.reached)
			select {
			case <-gate.open:
			case <-req.Context().Done():
				signal(gate.abandoned)
				return
			}
		}
	}
	_, _ = w.Write(content)
}

// publishModule serves a version of the Go program, and returns its lines of go.sum.
func (r *registry) publishModule(version, greeting string) string {
	mod := "module " + helloModule + "\n\ngo 1.24\n"
	prefix := helloModule + "@" + version + "/"
	files := map[string]string{
		prefix + "go.mod": mod,
		prefix + "main.go": "package main\n\nvar version string\n\n" +
			"func main() { println(`" + greeting + "`, version) }\n",
		prefix + "lib/lib.go": "package lib\n",
	}
	if r.license != "" {
		files[prefix+"LICENSE"] = r.license
	}
	var archive bytes.Buffer
	zw := zip.NewWriter(&archive)
	for name, text := range files {
		w, err := zw.Create(name)
		must(r.t, err)
		_, err = io.WriteString(w, text)
		must(r.t, err)
	}
	must(r.t, zw.Close())

	base := "/" + helloModule + "/@v/" + version
	r.serve(base+".info", []byte(`{"Version": "`+version+`"}`))
	r.serve(base+".mod", []byte(mod))
	r.serve(base+".zip", archive.Bytes())

	hash := func(files map[string]string) string {
		sum, err := dirhash.Hash1(slices.Collect(maps.Keys(files)), func(name string) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(files[name])), nil
		})
		must(r.t, err)
		return sum
	}
	return fmt.Sprintf("%[1]s %[2]s %[3]s\n%[1]s %[2]s/go.mod %[4]s\n",
		helloModule, version, hash(files), hash(map[string]string{"go.mod": mod}))
}

// publishPackage serves the conda package with an index that agrees with it, and returns its checksum.
func (r *registry) publishPackage(greeting string) string {
	return r.publishFiles("hello", condaPlatform, map[string]string{"bin/hello": "#!/bin/sh\necho " + greeting + "\n"})
}

// publishFiles serves version 1.0 of a package that installs the program of its name, and returns its checksum.
func (r *registry) publishFiles(pkg, subdir string, files map[string]string) string {
	record := fmt.Sprintf(`"name": %q, "version": "1.0", "build": "0", "build_number": 0, "depends": [], "subdir": %q`,
		pkg, subdir)
	files["info/index.json"], files["info/files"] = "{"+record+"}", "bin/"+pkg+"\n"
	// Go cannot write bzip2, and micromamba goes by the content rather than the name.
	var archive bytes.Buffer
	gz := gzip.NewWriter(&archive)
	tw := tar.NewWriter(gz)
	for name, text := range files {
		must(r.t, tw.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}))
		_, err := io.WriteString(tw, text)
		must(r.t, err)
	}
	must(r.t, tw.Close())
	must(r.t, gz.Close())

	sum := fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
	name := pkg + "-1.0-0.tar.bz2"
	if r.records[subdir] == nil {
		r.records[subdir] = map[string]json.RawMessage{}
	}
	r.records[subdir][name] = fmt.Appendf(nil, `{%s, "size": %d, "sha256": %q}`, record, archive.Len(), sum)
	records, err := json.Marshal(r.records[subdir])
	must(r.t, err)
	r.serve("/conda-forge/"+subdir+"/"+name, archive.Bytes())
	r.serve("/conda-forge/"+subdir+"/repodata.json", fmt.Appendf(nil, `{"packages": %s}`, records))
	r.serve("/conda-forge/noarch/repodata.json", []byte(`{"packages": {}}`))
	return sum
}

func (r *registry) pins() catalog {
	pins, err := loadCatalog(os.DirFS(r.root))
	must(r.t, err)
	return pins
}

// obtain gets one program, and returns the phases that it went through.
func (r *registry) obtain(program plan.Program) (Result, []Phase) {
	var phases []Phase
	results := r.cache.obtain(r.t.Context(), r.pins(), []plan.Program{program}, func(e Event) {
		phases = append(phases, e.Phase)
	})
	return results[program], phases
}

func (r *registry) entry(program plan.Program) entry {
	_, e, err := r.cache.locate(r.pins(), program)
	must(r.t, err)
	return e
}

// eachSource runs a test against every kind of source.
func eachSource(t *testing.T, test func(*registry, plan.Program)) {
	t.Helper()
	for name, program := range map[string]plan.Program{"go pin": goPin, "conda pin": condaPin, "go app": unpinned} {
		t.Run(name, func(t *testing.T) { test(newRegistry(t), program) })
	}
}

// closedPort returns the URL of a loopback port that nothing listens on.
func closedPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return "http://" + listener.Addr().String()
}

func wantOutput(t *testing.T, result Result, want string, args ...string) {
	t.Helper()
	must(t, result.Err)
	out, err := exec.Command(result.Command[0], slices.Concat(result.Command[1:], args)...).CombinedOutput()
	if err != nil || !strings.Contains(string(out), want) {
		t.Errorf("%q printed %q (%v), want %q", result.Command, out, err, want)
	}
}

func wantFailure(t *testing.T, result Result, phrases ...string) {
	t.Helper()
	if result.Err == nil || result.Command != nil {
		t.Fatalf("got %+v, want a failure", result)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Err.Error(), phrase) {
			t.Errorf("the error does not say %q:\n%v", phrase, result.Err)
		}
	}
}

// await receives from c. The deadline only turns a hang into a failure.
func await[T any](t *testing.T, what string, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(3 * time.Minute):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
