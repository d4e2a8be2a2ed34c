//go:build linux && (full || release)

package images

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// limitedRepository is the repository for which every registry says that the rate limit is reached.
const limitedRepository = "limited"

// A registry serves images on loopback, over plain HTTP.
type registry struct {
	store  http.Handler
	server *httptest.Server
	// password, if it is set, is what the user robin must log in with.
	password string

	mu    sync.Mutex
	paths []string
}

func newRegistry(password string) *registry {
	r := &registry{store: ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0))), password: password}
	r.server = httptest.NewServer(r)
	return r
}

func (r *registry) address() string { return r.server.Listener.Addr().String() }
func (r *registry) stop()           { r.server.Close() }

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.paths = append(r.paths, request.URL.Path)
	r.mu.Unlock()

	user, password, _ := request.BasicAuth()
	admitted := r.password == "" || (user == "robin" && password == r.password)
	switch {
	case !admitted:
		w.Header().Set("WWW-Authenticate", `Basic realm="tests"`)
		refuse(w, http.StatusUnauthorized, "UNAUTHORIZED", "authentication required")
	case strings.HasPrefix(request.URL.Path, "/v2/"+limitedRepository+"/"):
		refuse(w, http.StatusTooManyRequests, "TOOMANYREQUESTS", "slow down")
	default:
		r.store.ServeHTTP(w, request)
	}
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"errors": [{"code": %q, "message": %q}]}`, code, message)
}

// requests counts the requests so far whose path contains part.
func (r *registry) requests(part string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	count := 0
	for _, path := range r.paths {
		if strings.Contains(path, part) {
			count++
		}
	}
	return count
}

// An artifact is an image, or an index of images.
type artifact interface {
	remote.Taggable
	Digest() (v1.Hash, error)
}

// push stores an artifact as REPOSITORY:TAG, and returns its digest. It needs no login, and is not counted.
func (r *registry) push(tb testing.TB, reference string, content artifact) string {
	tb.Helper()
	uploads := httptest.NewServer(r.store)
	defer uploads.Close()
	tag, err := name.NewTag(uploads.Listener.Addr().String() + "/" + reference)
	must(tb, err)
	must(tb, remote.Push(tag, content))
	digest, err := content.Digest()
	must(tb, err)
	return digest.String()
}
