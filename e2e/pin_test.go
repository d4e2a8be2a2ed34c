package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	builtin "github.com/croft/croft/internal/platform"
)

// pushRandomImage gives a tag a new image, and returns its digest.
func pushRandomImage(t *testing.T, image string, options ...remote.Option) string {
	t.Helper()
	content, err := random.Image(16, 1)
	must(t, err)
	tag, err := name.NewTag(image)
	must(t, err)
	must(t, remote.Write(tag, content, options...))
	digest, err := content.Digest()
	must(t, err)
	return digest.String()
}

// platformOfOneApp has the platform's own components off, so that the only registry to ask is the test's.
func platformOfOneApp(t *testing.T, image string) *platform {
	t.Helper()
	p := makePlatform(t, "small")
	const off = ": {enabled: false}\n"
	p.Edit("  copyparty"+off, "  "+strings.Join(builtin.Names(), off+"  ")+off)
	p.Edit("  notes:\n", "  notes:\n    image: "+image+"\n    expose: none\n")
	p.Edit("    database: true\n", "")
	p.Edit("      DATABASE_URL: ((database.url))\n", "")
	p.Croft("init")
	// Go sends all but what is for loopback through the proxy, so nothing leaves the machine.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("croft asked for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	p.Env = append(p.Env, "HTTPS_PROXY="+proxy.URL, "HTTP_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=")
	return p
}

func TestPinUsesTheLoginInRegistriesForAppsServicesAndJobs(t *testing.T) {
	login := &authn.Basic{Username: "robin", Password: "the registry's token"}
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != login.Username || password != login.Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="tests"`)
			http.Error(w, "refused: "+password, http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := server.Listener.Addr().String()
	var digests []string
	for _, repository := range []string{"notes", "cache", "tidy"} {
		digests = append(digests, pushRandomImage(t, host+"/"+repository+":1.0", remote.WithAuth(login)))
	}
	p := platformOfOneApp(t, host+"/notes:1.0")
	p.Edit("  notes:\n", "  notes:\n    services: {cache: {image: "+host+"/cache:1.0}}\n")
	// A job that has something to call would also get a public image, with which it waits for that.
	p.Edit("apps:\n", "apps:\n  tidy:\n    jobs: {all: {schedule: 0 3 * * *, image: "+host+"/tidy:1.0}}\n")
	p.Edit("apps:\n", "registries:\n  "+host+": {user: robin, password: ((secret.TOKEN))}\napps:\n")
	set := func(target, value string) {
		t.Helper()
		if r := p.Try(value, "secrets", "set", "TOKEN", target); r.Code != 0 {
			t.Fatalf("croft secrets set: %+v", r)
		}
	}
	p.Refused("pin", "lacks a secret", "secrets set TOKEN --cluster")

	set("--local", "an old token")
	if r := p.Try("", "pin"); !strings.Contains(r.Stderr, "TOKEN --local") || strings.Contains(r.Stderr, "an old") {
		t.Errorf("with a wrong local token: %+v", r)
	}
	set("--cluster", login.Password)
	contains(t, p.Croft("pin"), digests...)
}

func TestAPinnedDigestReachesTheTree(t *testing.T) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	image := server.Listener.Addr().String() + "/notes:1.0"
	push := func() string { return pushRandomImage(t, image) }
	p := platformOfOneApp(t, image)
	deployment := func() string {
		p.Croft("render")
		content, err := os.ReadFile(filepath.Join(p.Dir, "nodes/core.k8s/notes/app/deployment-notes.yaml"))
		must(t, err)
		return string(content)
	}
	contains(t, deployment(), "image: "+image+"\n")

	first := push()
	contains(t, p.Croft("pin"), first)
	if r := p.Try("", "render", "--check"); r.Code != 1 {
		t.Errorf("after pin the tree is not stale: %+v", r)
	}
	second := push()
	p.Croft("pin")
	contains(t, deployment(), "image: "+image+"@"+first+"\n")
	p.Croft("pin", "--update")
	contains(t, deployment(), "image: "+image+"@"+second+"\n")
}
