//go:build full

package lab

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	ggcr "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// The nodes pull from Registry what a test has published. Its repositories below private/ need the login.
const (
	Registry         = "registry.example.com"
	RegistryUser     = "home"
	RegistryPassword = `a "token": $1`
)

// A registry holds its images in memory.
type registry struct{ store http.Handler }

func newRegistry() registry { return registry{ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0)))} }

func (r registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	user, password, _ := request.BasicAuth()
	loggedIn := user == RegistryUser && password == RegistryPassword
	if strings.HasPrefix(request.URL.Path, "/v2/private/") && !loggedIn {
		w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
		http.Error(w, "authentication required", http.StatusUnauthorized)
		return
	}
	r.store.ServeHTTP(w, request)
}

// Publish puts an image in the registry, as REPOSITORY:TAG.
func (l *Lab) Publish(ctx context.Context, reference string, image v1.Image) error {
	uploads := httptest.NewServer(l.registry.store)
	defer uploads.Close()
	tag, err := name.NewTag(uploads.Listener.Addr().String() + "/" + reference)
	if err != nil {
		return err
	}
	if err := remote.Write(tag, image, remote.WithContext(ctx)); err != nil {
		return fmt.Errorf("publish %s: %w", reference, err)
	}
	return nil
}
