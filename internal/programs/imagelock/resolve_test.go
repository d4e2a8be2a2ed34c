package imagelock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// A testRegistry is a registry on loopback. A guard, once set, sees each request first and says whether it may pass.
type testRegistry struct {
	host  string
	guard atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newRegistry(t *testing.T) *testRegistry {
	t.Helper()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	var r testRegistry
	backend := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if guard := r.guard.Load(); guard == nil || (*guard)(w, request) {
			backend.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return &r
}

// push points a tag at a new index of two images.
func (r *testRegistry) push(t *testing.T, path string) (image, digest string) {
	t.Helper()
	tag, err := name.NewTag(r.host + "/" + path)
	check(t, err)
	index, err := random.Index(16, 1, 2)
	check(t, err)
	check(t, remote.WriteIndex(tag, index))
	hash, err := index.Digest()
	check(t, err)
	return tag.String(), hash.String()
}

func TestResolve(t *testing.T) {
	r := newRegistry(t)
	web, first := r.push(t, "web:1")
	db, dbDigest := r.push(t, "db:1")

	images := []string{web, db, web, r.host + "/own:1@" + digestA}
	lock, changed, err := Lock(nil).Resolve(t.Context(), images, nil, false)
	check(t, err)
	equal(t, Lock{web: first, db: dbDigest}, lock)
	equal(t, []Change{{db, "", dbDigest}, {web, "", first}}, changed)

	_, moved := r.push(t, "web:1")
	unchanged, changed, err := lock.Resolve(t.Context(), []string{web}, nil, false)
	check(t, err)
	equal(t, Lock{web: first}, unchanged)
	equal(t, []Change{{db, dbDigest, ""}}, changed)

	updated, changed, err := lock.Resolve(t.Context(), []string{web, db}, nil, true)
	check(t, err)
	equal(t, Lock{web: moved, db: dbDigest}, updated)
	equal(t, []Change{{web, first, moved}}, changed)
	equal(t, Lock{web: first, db: dbDigest}, lock)
}

func TestResolveReportsEveryFailure(t *testing.T) {
	r := newRegistry(t)
	web, _ := r.push(t, "web:1")
	before := Lock{"old:1": digestA}
	images := []string{web, r.host + "/web:2", r.host + "/gone:1", r.host + "/No Name:1"}
	lock, changed, err := before.Resolve(t.Context(), images, nil, false)
	equal(t, before, lock)
	equal(t, nil, changed)
	lines := strings.Split(fmt.Sprint(err), "\n")
	wants := [][2]string{
		{"/No Name:1", "can only contain"},
		{"/gone:1", "NAME_UNKNOWN"},
		{"/web:2", "MANIFEST_UNKNOWN"},
	}
	if len(lines) != len(wants) {
		t.Fatalf("got %v, want %d failures", err, len(wants))
	}
	for i, want := range wants {
		if !strings.HasPrefix(lines[i], "resolve "+r.host+want[0]) || !strings.Contains(lines[i], want[1]) {
			t.Errorf("got %q, want %q", lines[i], want)
		}
	}
}

func TestResolveUsesDockersCredentials(t *testing.T) {
	r := newRegistry(t)
	web, digest := r.push(t, "web:1")
	r.guard.Store(new(func(w http.ResponseWriter, request *http.Request) bool {
		if user, password, _ := request.BasicAuth(); user == "ops" && password == "open" {
			return true
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return false
	}))
	_, _, refusal := Lock(nil).Resolve(t.Context(), []string{web}, nil, false)
	if !strings.Contains(fmt.Sprint(refusal), "401") {
		t.Errorf("without credentials: got %v", refusal)
	}
	config := fmt.Appendf(nil, `{"auths": {%q: {"username": "ops", "password": "open"}}}`, r.host)
	check(t, os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), config, 0o600))
	lock, _, err := Lock(nil).Resolve(t.Context(), []string{web}, nil, false)
	check(t, err)
	equal(t, Lock{web: digest}, lock)
}

func TestResolveWithoutHead(t *testing.T) {
	r := newRegistry(t)
	web, digest := r.push(t, "web:1")
	r.guard.Store(new(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method == http.MethodHead {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return request.Method != http.MethodHead
	}))
	lock, _, err := Lock(nil).Resolve(t.Context(), []string{web}, nil, false)
	check(t, err)
	equal(t, Lock{web: digest}, lock)
}

func TestResolveIsConcurrentAndStopsWhenCancelled(t *testing.T) {
	r := newRegistry(t)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var waiting atomic.Int32
	r.guard.Store(new(func(_ http.ResponseWriter, request *http.Request) bool {
		if strings.Contains(request.URL.Path, "/manifests/") {
			if waiting.Add(1) == 2 {
				cancel()
			}
			<-request.Context().Done()
		}
		return true
	}))
	_, _, err := Lock(nil).Resolve(ctx, []string{r.host + "/web:1", r.host + "/db:1"}, nil, false)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want both lookups to be waiting and then cancelled", err)
	}
}
