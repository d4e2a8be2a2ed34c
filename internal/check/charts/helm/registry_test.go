package helm

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// A testRegistry demands a token, which it gives to anyone for charts/ and only after a login for private/.
type testRegistry struct {
	*httptest.Server
	t        *testing.T
	host     string
	back     string // the same content, for pushing without a token
	requests atomic.Int32
	blobs    atomic.Int32
}

func newRegistry(t *testing.T) *testRegistry {
	t.Helper()
	content := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	back := httptest.NewServer(content)
	t.Cleanup(back.Close)
	r := &testRegistry{t: t, back: back.Listener.Addr().String()}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		_, password, _ := request.BasicAuth()
		lacksLogin := strings.Contains(request.URL.RawQuery, "private") && password != secret
		switch {
		case request.URL.Path == "/token" && lacksLogin:
			http.Error(w, "no access with "+password, http.StatusForbidden)
		case request.URL.Path == "/token":
			fmt.Fprint(w, `{"token": "ticket"}`)
		case request.Header.Get("Authorization") != "Bearer ticket":
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+request.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			if strings.Contains(request.URL.Path, "/blobs/") {
				r.blobs.Add(1)
			}
			content.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(r.Close)
	r.host = r.Listener.Addr().String()
	return r
}

// push puts a version of the chart "web" behind its provenance, and returns the manifest's digest.
func (r *testRegistry) push(reference, version string) string {
	r.t.Helper()
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1),
		static.NewLayer([]byte("signed"), "application/vnd.cncf.helm.chart.provenance.v1.prov"),
		static.NewLayer(archiveOf(r.t, chartFiles("web", version, nil)), chartLayer))
	must(r.t, err)
	target, err := name.ParseReference(r.back + "/" + reference)
	must(r.t, err)
	must(r.t, remote.Write(target, image))
	digest, err := image.Digest()
	must(r.t, err)
	return digest.String()
}

func TestTagsRangesAndDigests(t *testing.T) {
	r, c := newRegistry(t), newClient(t)
	first := r.push("charts/web:1.0.0", "1.0.0")
	for tag, version := range map[string]string{
		"1.1.0_b7": "1.1.0+b7", "v2.0.0": "2.0.0", "3.0.0-rc.1": "3.0.0-rc.1", "3.0.0-test.1": "3.0.0-test.1",
		"latest": "0.1.0", "main_7": "0.2.0",
	} {
		r.push("charts/web:"+tag, version)
	}
	charts, web := "oci://"+r.host+"/charts/", "oci://"+r.host+"/charts/web"
	for _, test := range []struct {
		source  Source
		version string
	}{
		{Source{URL: charts, Chart: "web"}, "2.0.0"},
		{Source{URL: charts, Chart: "web", Version: "1.1.0+b7"}, "1.1.0+b7"},
		{Source{URL: web}, "0.1.0"},
		{Source{URL: web, Version: "main_7"}, "0.2.0"},
		{Source{URL: web, Version: "1.1.0_b7"}, "1.1.0+b7"},
		{Source{URL: web, Version: "1.x"}, "1.1.0+b7"},
		{Source{URL: web, Version: "2.0.0"}, "2.0.0"},
		{Source{URL: web, Version: ">=1.0.0-0"}, "3.0.0-test.1"},
		{Source{URL: web, Version: ">=1.0.0-0", SemverFilter: "-rc"}, "3.0.0-rc.1"},
		{Source{URL: web, Version: "2.0.0", Digest: first}, "1.0.0"},
		{Source{URL: web, Version: "2.0.0@" + first}, "1.0.0"},
	} {
		wantVersion(t, c, test.source, test.version, false)
	}
	if r.blobs.Load() != 7 {
		t.Errorf("seven charts took %d downloads", r.blobs.Load())
	}
	wantText(t, render(t, c, Source{URL: web, Version: "1.x"}, Request{}), "version: 1.1.0+b7")
	wantUnavailable(t, c, Source{URL: web, Version: "9.0.0"}, "no version of the chart")
	wantUnavailable(t, c, Source{URL: web, Version: "nightly"}, "does not exist")
	wantUnavailable(t, c, Source{URL: web, Version: "../../x"}, "neither a tag nor a range")
	wantUnavailable(t, c, Source{URL: web, Digest: "../x"}, "is not a digest")
	wantUnavailable(t, c, Source{URL: charts, Chart: "../web"}, "not the name of a chart")

	indexed := newRepository(t)
	indexed.list("1.0.0", web+":1.0.0", "")
	wantVersion(t, c, indexed.source("1.x"), "1.0.0", false)
}

func TestATagThatMovesIsAskedForAgain(t *testing.T) {
	r, c := newRegistry(t), newClient(t)
	latest := Source{URL: "oci://" + r.host + "/charts/web"}
	exact, pinned := latest, latest
	exact.Version, pinned.Digest = "1.0.0", r.push("charts/web:1.0.0", "1.0.0")
	r.push("charts/web:latest", "1.0.0")
	for _, source := range []Source{latest, exact, pinned} {
		wantVersion(t, c, source, "1.0.0", false)
	}

	c = nextCheck(c)
	r.requests.Store(0)
	wantVersion(t, c, exact, "1.0.0", false)
	wantVersion(t, c, pinned, "1.0.0", false)
	if r.requests.Load() > 0 {
		t.Errorf("exact versions in the cache took %d requests", r.requests.Load())
	}
	r.push("charts/web:latest", "1.1.0")
	wantVersion(t, c, latest, "1.1.0", false)

	r.Close()
	wantVersion(t, nextCheck(c), latest, "1.1.0", true)
	exact.Version = "5.0.0"
	wantUnavailable(t, nextCheck(c), exact, "cannot reach "+r.host)
}

// passwords are the user's, by registry.
type passwords map[string]string

func (p passwords) Resolve(target authn.Resource) (authn.Authenticator, error) {
	if password, found := p[target.RegistryStr()]; found {
		return &authn.Basic{Username: "me", Password: password}, nil
	}
	return authn.Anonymous, nil
}

func TestALoginGoesOnlyToItsRegistry(t *testing.T) {
	own, other, changed, c := newRegistry(t), newRegistry(t), newRegistry(t), newClient(t)
	c.Logins = passwords{own.host: secret, changed.host: "old-" + secret}
	source := func(r *testRegistry) Source {
		r.push("private/web:1.0.0", "1.0.0")
		return Source{URL: "oci://" + r.host + "/private/web", Version: "1.0.0"}
	}
	wantVersion(t, c, source(own), "1.0.0", false)
	wantUnavailable(t, c, source(other), "needs a login")
	wantUnavailable(t, c, source(changed), "needs a login")
}
