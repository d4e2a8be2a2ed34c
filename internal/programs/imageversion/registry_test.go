package imageversion

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/croft/croft/internal/programs/imagelock"
)

// A guard sees each request first, and says whether it may pass.
type guard func(http.ResponseWriter, *http.Request) bool

// A testRegistry is on loopback. Like a public one it wants a token, and sends its tags in pages.
type testRegistry struct {
	host      string
	store     http.Handler
	manifests atomic.Int32
}

// withoutOwnLogins hides the logins of whoever runs the test.
func withoutOwnLogins(t *testing.T) {
	t.Helper()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
}

func newRegistry(t *testing.T, guard guard) *testRegistry {
	t.Helper()
	withoutOwnLogins(t)
	r := &testRegistry{store: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if guard == nil || guard(w, request) {
			r.serve(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.host = server.Listener.Addr().String()
	return r
}

func isTagList(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/tags/list") }

func (r *testRegistry) serve(w http.ResponseWriter, request *http.Request) {
	switch {
	case request.URL.Path == "/token":
		fmt.Fprint(w, `{"token": "granted"}`)
	case request.Header.Get("Authorization") != "Bearer granted":
		w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+request.Host+`/token",service="tests"`)
		w.WriteHeader(http.StatusUnauthorized)
	case isTagList(request):
		const pageSize = 4
		whole := httptest.NewRecorder()
		r.store.ServeHTTP(whole, httptest.NewRequest(http.MethodGet, request.URL.Path, nil))
		var page struct{ Tags []string }
		_ = json.Unmarshal(whole.Body.Bytes(), &page) // a refusal has no tags
		page.Tags = slices.DeleteFunc(page.Tags, func(tag string) bool { return tag <= request.FormValue("last") })
		if len(page.Tags) > pageSize {
			page.Tags = page.Tags[:pageSize]
			w.Header().Set("Link", fmt.Sprintf(`<%s?last=%s>; rel="next"`, request.URL.Path, page.Tags[pageSize-1]))
		}
		w.WriteHeader(whole.Code)
		_ = json.NewEncoder(w).Encode(page) // the client reports what it lacks
	default:
		r.manifests.Add(1)
		r.store.ServeHTTP(w, request)
	}
}

// push points some tags at one new image, and returns its digest.
func (r *testRegistry) push(repository, tags string) (digest string) {
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "annotations": {"tags": %q}}`, tags)
	for tag := range strings.FieldsSeq(tags) {
		request := httptest.NewRequest(http.MethodPut, "/v2/"+repository+"/manifests/"+tag, strings.NewReader(manifest))
		request.Header.Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		response := httptest.NewRecorder()
		r.store.ServeHTTP(response, request)
		digest = response.Header().Get("Docker-Content-Digest")
	}
	return digest
}

// pushAll gives each of a program's tags an image of its own.
func (r *testRegistry) pushAll(program string) {
	for tag := range strings.FieldsSeq(tagsOf[program]) {
		r.push(program, tag)
	}
}

func (r *testRegistry) newer(t *testing.T, image string) Updates {
	t.Helper()
	image = r.host + "/" + image
	return Newer(t.Context(), []string{image}, nil, nil)[image]
}

func expectFailure(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestExactFindsTheTagWithTheSameDigest(t *testing.T) {
	r := newRegistry(t, nil)
	for _, program := range []string{"postgres", "nginx", "sonarr", "minio", "immich", "pgvector"} {
		r.pushAll(program)
	}
	r.push("postgres", "latest 17 17.6 17.6-trixie")
	r.push("postgres", "16-alpine 16.10-alpine 16.10-alpine3.22")
	r.push("nginx", "stable 1.26 1.26.2")
	r.push("nginx", "alpine 1.27.4-alpine")
	r.push("sonarr", "latest 4.0.10 4.0.10.2544-ls252 version-4.0.10.2544")
	r.push("minio", "latest RELEASE.2025-04-22T22-12-26Z")
	r.push("immich", "release v2 v2.0.1")
	r.push("pgvector", "pg17 0.7.5-pg17")
	unversioned, ahead := r.push("nginx", "latest"), r.push("nginx", "1.27")
	for image, want := range map[string]string{
		"postgres":           "postgres:17.6",
		"postgres:17":        "postgres:17.6",
		"postgres:16-alpine": "postgres:16.10-alpine",
		"postgres:16.4":      "postgres:16.4",
		"nginx:stable":       "nginx:1.26.2",
		"nginx:alpine":       "nginx:1.27.4-alpine",
		"sonarr:latest":      "sonarr:4.0.10.2544-ls252",
		"minio":              "minio:RELEASE.2025-04-22T22-12-26Z",
		"immich:release":     "immich:v2.0.1",
		"immich:v2":          "immich:v2.0.1",
		"pgvector:pg17":      "pgvector:0.7.5-pg17",
		"nginx":              "nginx:latest@" + unversioned,
		"nginx:1.27":         "nginx:1.27@" + ahead,
	} {
		r.manifests.Store(0)
		got, err := Exact(t.Context(), r.host+"/"+image, imagelock.Login{})
		if err != nil || got != r.host+"/"+want || r.manifests.Load() > 6 {
			t.Errorf("%s: got %s and %v after %d manifests, want %s", image, got, err, r.manifests.Load(), want)
		}
	}
	_, err := Exact(t.Context(), r.host+"/nginx:edge", imagelock.Login{})
	expectFailure(t, err, `has no image named nginx with the tag "edge"`)
}

func TestExactDoesWithoutHeadAndWithoutTheListOfTags(t *testing.T) {
	r := newRegistry(t, func(w http.ResponseWriter, request *http.Request) bool {
		isRefused := request.Method == http.MethodHead || isTagList(request)
		if isRefused {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return !isRefused
	})
	digest := r.push("app", "1 1.0.0")
	if got, err := Exact(t.Context(), r.host+"/app:1", imagelock.Login{}); got != r.host+"/app:1@"+digest {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestExactAsksNothingForABadNameAndRepeatsNoFailure(t *testing.T) {
	var requests atomic.Int32
	r := newRegistry(t, func(w http.ResponseWriter, _ *http.Request) bool {
		requests.Add(1)
		http.Error(w, "\x1b[2Jbroken", http.StatusServiceUnavailable)
		return false
	})
	for _, path := range []string{"/../admin", "/app?x=1", "/App", "/app:a/../b", "/app:\x1b[2J"} {
		_, err := Exact(t.Context(), r.host+path, imagelock.Login{})
		expectFailure(t, err, `" is not the name of an image`)
	}
	_, err := Exact(t.Context(), r.host+"/app", imagelock.Login{})
	if want := r.host + " answered 503 Service Unavailable; try again later"; fmt.Sprint(err) != want {
		t.Errorf("got %q, want %q", err, want)
	}
	if requests.Load() != 1 {
		t.Errorf("the registry got %d requests", requests.Load())
	}
}

func TestNewerFollowsPagesAndOutlivesARegistryThatIsDown(t *testing.T) {
	r, down := newRegistry(t, nil), httptest.NewServer(nil)
	down.Close()
	r.pushAll("postgres")
	image, typo := r.host+"/postgres:16.4", r.host+"/postgress:16.4"
	unreachable := down.Listener.Addr().String() + "/app:1"
	answers := Newer(t.Context(), []string{unreachable, typo, image}, nil, nil)
	want := Updates{Compatible: r.host + "/postgres:16.10", Major: r.host + "/postgres:17.6"}
	if answers[image] != want {
		t.Errorf("got %+v, want %+v", answers[image], want)
	}
	expectFailure(t, answers[typo].Err, "has no image named postgress")
	expectFailure(t, answers[unreachable].Err, "cannot reach")
}

func TestNewerFollowsDigests(t *testing.T) {
	r := newRegistry(t, nil)
	old, second, third := r.push("app", "0.1.0"), r.push("app", "1.1.0 1 stable"), r.push("app", "2.0.0")
	r.push("app", "1.0.0")
	app := r.host + "/app:"
	for image, want := range map[string]Updates{
		"app:2.0.0@" + third: {},
		"app:2.0.0@" + old:   {Compatible: app + "2.0.0@" + third, Moved: true},
		"app:1.0.0@" + old:   {Compatible: app + "1.1.0@" + second, Major: app + "2.0.0@" + third, Moved: true},
		"app:stable@" + old: {
			Major: app + "stable@" + second, Moved: true,
			Remark: "its tag names no version, so it may have moved to any",
		},
		"app:stable":       {Remark: "its tag names no version to compare"},
		"app:1":            {Remark: "its tag moves, so the release that runs is not known; write an exact one"},
		"app:2.0.1@" + old: {Remark: "the registry does not list its tag"},
		"app@" + old:       {Remark: "it has no tag to compare; write one before the digest"},
	} {
		if got := r.newer(t, image); got != want {
			t.Errorf("%s: got %+v, want %+v", image, got, want)
		}
	}
}

func TestNewerDistrustsAListOfTags(t *testing.T) {
	r := newRegistry(t, func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path == "/v2/endless/tags/list" {
			w.Header().Set("Link", `<?last=1.0.0>; rel="next"`)
		}
		if isTagList(request) {
			fmt.Fprint(w, `{"tags": ["1.0.0", "1.0.1", "1.0.2\n    user: 0", "1.0.3\u001b[2J"]}`)
		}
		return !isTagList(request)
	})
	expectFailure(t, r.newer(t, "endless:1.0.0").Err, "does not end")
	if got := r.newer(t, "app:1.0.0"); got != (Updates{Compatible: r.host + "/app:1.0.1"}) {
		t.Errorf("got %+v", got)
	}
}

// limited refuses the first requests for tags.
func limited(refusals int32, retryAfter string, requests *atomic.Int32) guard {
	return func(w http.ResponseWriter, request *http.Request) bool {
		if !isTagList(request) || requests.Add(1) > refusals {
			return true
		}
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
		return false
	}
}

func TestARateLimitIsWaitedOutWithinBounds(t *testing.T) {
	for name, c := range map[string]struct {
		refusals, requests int32
		retryAfter         string
		waits              []time.Duration
		failure            string
	}{
		"it passes":       {1, 2, "1", []time.Duration{time.Second}, ""},
		"it never passes": {100, mostAttempts, "0", nil, "try again later, or get a higher one with docker login"},
		"it is long":      {100, 1, "3570", nil, "try again in 60 minutes"},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			var waits []time.Duration
			r := newRegistry(t, limited(c.refusals, c.retryAfter, &requests))
			r.push("app", "1.0.0 1.0.1")
			image := r.host + "/app:1.0.0"
			got := Newer(t.Context(), []string{image}, nil, func(_ string, wait time.Duration) {
				waits = append(waits, wait)
			})[image]
			if c.failure != "" {
				expectFailure(t, got.Err, c.failure)
			} else if got != (Updates{Compatible: r.host + "/app:1.0.1"}) {
				t.Errorf("got %+v", got)
			}
			if requests.Load() != c.requests || !slices.Equal(waits, c.waits) {
				t.Errorf("there were %d requests, and the waits %v", requests.Load(), waits)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	if wait := retryAfter(http.Header{"Retry-After": {inAnHour}}, 1); wait < longestWait || wait > time.Hour {
		t.Errorf("a date in an hour gives %v", wait)
	}
	for _, value := range []string{"", "soon", "-5"} {
		if wait := retryAfter(http.Header{"Retry-After": {value}}, 3); wait != 4*time.Second {
			t.Errorf("%q gives %v at the third attempt", value, wait)
		}
	}
}

func TestAWaitIsInterrupted(t *testing.T) {
	var requests atomic.Int32
	r := newRegistry(t, limited(100, "59", &requests))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	image := r.host + "/app:1.0.0"
	got := Newer(ctx, []string{image}, nil, func(string, time.Duration) { cancel() })[image]
	if !errors.Is(got.Err, context.Canceled) || requests.Load() != 1 {
		t.Errorf("got %+v after %d requests", got, requests.Load())
	}
}

func TestLoginsAreUsedAndNeverQuoted(t *testing.T) {
	r := newRegistry(t, func(w http.ResponseWriter, request *http.Request) bool {
		_, password, _ := request.BasicAuth()
		isRefused := request.URL.Path == "/token" && password != "open"
		if isRefused {
			http.Error(w, "refused: "+password, http.StatusUnauthorized)
		}
		return !isRefused
	})
	r.push("app", "1 1.0.0")
	exact := func(login imagelock.Login) error {
		_, err := Exact(t.Context(), r.host+"/app:1", login)
		return err
	}
	expectFailure(t, exact(imagelock.Login{}), "if it is private, run docker login "+r.host)
	wrong := exact(imagelock.Login{User: "ops", Password: "hunter2", Command: "croft secrets set TOKEN"})
	if text := fmt.Sprint(wrong); !strings.Contains(text, "secrets set TOKEN") || strings.Contains(text, "hunter2") {
		t.Errorf("with a wrong password: %v", wrong)
	}
	given := exact(imagelock.Login{User: "ops", Password: "open"})
	config := fmt.Appendf(nil, `{"auths": {%q: {"username": "ops", "password": "open"}}}`, r.host)
	written := os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), config, 0o600)
	if err := errors.Join(given, written, exact(imagelock.Login{})); err != nil {
		t.Error(err)
	}
}
