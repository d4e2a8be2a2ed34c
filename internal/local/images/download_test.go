package images

import (
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/programs/imagelock"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is an empty store, and a registry whose answers a test may replace.
type fixture struct {
	*testing.T
	store   Store
	address string
	// intercept, once set, answers the requests for which it returns true.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	me := podman.User{UID: os.Geteuid(), GID: os.Getegid()}
	f := &fixture{T: t, store: Store{Dir: filepath.Join(t.TempDir(), "images"), Account: me}}
	serve := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := f.intercept.Load(); intercept == nil || !(*intercept)(w, r) {
			serve.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.address = server.Listener.Addr().String()
	return f
}

func (f *fixture) answer(intercept func(http.ResponseWriter, *http.Request) bool) {
	f.intercept.Store(&intercept)
}

func (f *fixture) image(platform v1.Platform) v1.Image {
	image, err := random.Image(1000, 2)
	must(f.T, err)
	config, err := image.ConfigFile()
	must(f.T, err)
	config.OS, config.Architecture = platform.OS, platform.Architecture
	image, err = mutate.ConfigFile(image, config)
	must(f.T, err)
	return image
}

func (f *fixture) push(image string, content remote.Taggable) {
	reference, err := name.ParseReference(f.address + "/" + image)
	must(f.T, err)
	must(f.T, remote.Push(reference, content))
}

func (f *fixture) indexOf(platforms ...v1.Platform) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		entry := mutate.IndexAddendum{Add: f.image(platform), Descriptor: v1.Descriptor{Platform: &platform}}
		index = mutate.AppendManifests(index, entry)
	}
	return index
}

// download returns how many bytes the pull fetched.
func (f *fixture) download(image string) (fetched int64, d Download, err error) {
	d, err = f.store.Download(f.Context(), f.address+"/"+image, imagelock.Login{}, func(received, _ int64) {
		fetched = received
	})
	return fetched, d, err
}

func (f *fixture) wantFailure(image, want string) {
	f.Helper()
	if _, _, err := f.download(image); err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("%s: got %v, want %q", image, err, want)
	}
}

func TestAWrongNameOrPlatformIsExplained(t *testing.T) {
	f := newFixture(t)
	mainframe, signature := v1.Platform{OS: "linux", Architecture: "s390x"}, v1.Platform{OS: "unknown"}
	f.push("app:1", f.image(thisMachine))
	f.push("app:one-other", f.image(mainframe))
	f.push("app:others", f.indexOf(mainframe, signature, v1.Platform{OS: "windows", Architecture: "amd64"}))

	f.wantFailure("app:2", `has no tag "2"`)
	f.wantFailure("ap:1", "has no image named ap;")
	f.wantFailure("app:1@sha256:"+strings.Repeat("0", 64), "croft pin --update")
	f.wantFailure("app:one-other", "is built for linux/s390x, and")
	f.wantFailure("app:others", "is built for linux/s390x and windows/amd64, and")
}

func TestAnIndexIsKnownByItsOwnDigest(t *testing.T) {
	f := newFixture(t)
	index := f.indexOf(v1.Platform{OS: "linux", Architecture: "s390x"}, thisMachine)
	f.push("app:1", index)
	digest, err := index.Digest()
	must(t, err)
	_, download, err := f.download("app:1")
	must(t, err)
	if download.image.Digest != digest.String() {
		t.Errorf("got %s, want %s, which is what croft.lock holds", download.image.Digest, digest)
	}
}

func TestPodmansLoginIsUsedBesideDockers(t *testing.T) {
	f := newFixture(t)
	f.push("app:1", f.image(thisMachine))
	f.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "right" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	must(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(`{}`), 0o600))
	f.wantFailure("app:1", "without a login")

	logIn := func(password string) {
		file := filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "containers", "auth.json")
		logins := `{"auths": {"` + f.address + `": {"username": "me", "password": "` + password + `"}}}`
		must(t, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(logins), 0o600)))
	}
	logIn("wrong")
	f.wantFailure("app:1", "refused your login")
	logIn("right")
	_, _, err := f.download("app:1")
	must(t, err)
}

func TestADamagedLayerIsNotKeptAndAWholeOneIsNotFetchedAgain(t *testing.T) {
	f := newFixture(t)
	image := f.image(thisMachine)
	f.push("app:1", image)
	manifest, err := image.Manifest()
	must(t, err)
	damaged := manifest.Layers[1]
	f.answer(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, damaged.Digest.Hex) {
			return false
		}
		_, _ = w.Write(make([]byte, damaged.Size))
		return true
	})
	f.wantFailure("app:1", "checksum")

	f.intercept.Store(nil)
	fetched, _, err := f.download("app:1")
	if err != nil || fetched != damaged.Size {
		t.Errorf("fetched %d bytes (%v), want only the %d of the damaged layer", fetched, err, damaged.Size)
	}
}
