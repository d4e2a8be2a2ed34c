package helm

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A repository serves the chart "web" below /stable.
type repository struct {
	*httptest.Server
	t *testing.T

	mutex    sync.Mutex
	content  texts
	requests []string
}

func newRepository(t *testing.T, versions ...string) *repository {
	t.Helper()
	r := &repository{t: t, content: texts{"/stable/index.yaml": "apiVersion: v1\nentries:\n  web:\n"}}
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	for _, version := range versions {
		r.publish(version)
	}
	return r
}

func (r *repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.requests = append(r.requests, request.URL.Path)
	if text, found := r.content[request.URL.Path]; found {
		fmt.Fprint(w, text)
	} else {
		http.NotFound(w, request)
	}
}

func (r *repository) publish(version string) {
	archive := archiveOf(r.t, chartFiles("web", version, nil))
	r.set("/stable/files/"+version+".tgz", string(archive))
	r.list(version, "files/"+version+".tgz", checksum(archive))
}

// list adds a version to the index, as the newest.
func (r *repository) list(version, address, digest string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	created := time.Unix(int64(len(r.content["/stable/index.yaml"])), 0).UTC().Format(time.RFC3339)
	r.content["/stable/index.yaml"] += fmt.Sprintf("    - {version: %s, urls: [%q], digest: %q, created: %s}\n",
		version, address, digest, created)
}

func (r *repository) set(path, text string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.content[path] = text
}

func (r *repository) source(version string) Source {
	return Source{URL: r.URL + "/stable", Chart: "web", Version: version}
}

// wantRequests compares those since it was last called.
func (r *repository) wantRequests(want ...string) {
	r.t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !slices.Equal(r.requests, want) {
		r.t.Errorf("the repository was asked for %q, want %q", r.requests, want)
	}
	r.requests = nil
}

func TestVersionsAreChosenAsFluxDoes(t *testing.T) {
	r := newRepository(t, "1.2.0", "1.10.0+old", "1.10.0+new", "1.9.0", "v2.0.0", "2.1.0-rc.1", "3.0")
	c := newClient(t)
	for wanted, version := range map[string]string{
		"": "v2.0.0", "*": "v2.0.0", "1.x": "1.10.0+new", "1.10.0+old": "1.10.0+old", "~1.2": "1.2.0",
		"2.0.0": "v2.0.0", ">=1.0.0 <1.10.0": "1.9.0", ">=2.0.0-0": "2.1.0-rc.1", "3.0": "3.0",
	} {
		wantVersion(t, c, r.source(wanted), version, false)
	}
	wantUnavailable(t, c, r.source("4.x"), `no version of the chart that matches "4.x"`)
	wantUnavailable(t, c, r.source("newest"), "neither a version nor a range")
	wantUnavailable(t, c, Source{URL: r.URL + "/stable/", Chart: "../wbe"}, `has no chart named "../wbe"`)
	wantText(t, render(t, c, r.source("1.9.0"), Request{}), "version: 1.9.0")
}

func TestEachFileIsAskedForOnce(t *testing.T) {
	r, c := newRepository(t, "1.0.0"), newClient(t)
	var all sync.WaitGroup
	for _, version := range slices.Repeat([]string{"1.0.0", "1.x", "*", ""}, 5) {
		all.Go(func() {
			if _, err := c.Fetch(t.Context(), r.source(version)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	r.wantRequests("/stable/index.yaml", "/stable/files/1.0.0.tgz")
}

func TestTheCacheOverSeveralChecks(t *testing.T) {
	r, c := newRepository(t, "1.0.0"), newClient(t)
	wantVersion(t, c, r.source("1.x"), "1.0.0", false)
	r.wantRequests("/stable/index.yaml", "/stable/files/1.0.0.tgz")
	wantVersion(t, nextCheck(c), r.source("1.0.0"), "1.0.0", false)
	r.wantRequests()
	wantVersion(t, nextCheck(c), r.source("1.x"), "1.0.0", false)
	r.wantRequests("/stable/index.yaml")

	r.publish("1.1.0")
	chart := fetch(t, nextCheck(c), r.source("1.x"))
	r.wantRequests("/stable/index.yaml", "/stable/files/1.1.0.tgz")
	must(t, os.Truncate(c.archivePath(chart.archive), 10))
	wantText(t, render(t, nextCheck(c), r.source("1.1.0"), Request{}), "version: 1.1.0")

	r.set("/stable/index.yaml", `{"entries": {"web": [{"version": "2.0.0"}]}}`)
	wantUnavailable(t, nextCheck(c), r.source("1.x"), "no version of the chart")

	r.Close()
	c = nextCheck(c)
	wantVersion(t, c, r.source("1.0.0"), "1.0.0", false)
	wantVersion(t, c, r.source("1.x"), "1.1.0", true)
	wantVersion(t, c, r.source("<1.1.0"), "1.0.0", true)
	wantUnavailable(t, c, r.source("2.x"), "cannot reach 127.0.0.1")
}

func TestTwoChecksShareACache(t *testing.T) {
	r, c := newRepository(t, "1.0.0"), newClient(t)
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			wantText(t, render(t, nextCheck(c), r.source("1.x"), Request{}), "version: 1.0.0")
		})
	}
}

func TestBadRepositories(t *testing.T) {
	r, c := newRepository(t), newClient(t)
	good := archiveOf(t, chartFiles("web", "1.0.0", nil))
	cases := []struct{ content, digest, reason string }{
		{string(good), strings.Repeat("0", 64), "does not match its digest"},
		{"<html>Moved elsewhere</html>", "", "not an archive"},
		{string(good[:len(good)/2]), "", "unexpected EOF"},
		{strings.Repeat("x", largestArchive+1), "", "larger than 10 MiB"},
		{string(archiveOf(t, texts{"README": ""})), "", "has no Chart.yaml"},
		{string(archiveOf(t, texts{"../../escaped": ""})), "", "outside its folder"},
	}
	for i, bad := range cases {
		r.set(fmt.Sprint("/", i), bad.content)
		r.list(fmt.Sprint("1.0.", i), fmt.Sprint(r.URL, "/", i), bad.digest)
	}
	r.list("2.0.0", "gone.tgz?token="+secret, "")
	r.list("3.0.0", "file:///chart.tgz", "")
	for i, bad := range cases {
		wantUnavailable(t, c, r.source(fmt.Sprint("1.0.", i)), bad.reason)
	}
	wantUnavailable(t, c, r.source("2.0.0"), "/stable/gone.tgz answered 404 Not Found")
	wantUnavailable(t, c, r.source("3.0.0"), "unsupported protocol")
	r.set("/page/index.yaml", secret)
	wantUnavailable(t, c, Source{URL: r.URL + "/page", Chart: "web"}, "not an index of charts")
	wantUnavailable(t, c, Source{URL: "s3://bucket/charts", Chart: "web"}, "cannot be fetched from s3://")
}

func TestAPasswordInAnAddressGoesOnlyToItsHost(t *testing.T) {
	r, c := newRepository(t, "1.0.0"), newClient(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		wantText(t, fmt.Sprint(request.Header), "!Authorization", "!"+secret)
		_, _ = w.Write(archiveOf(t, chartFiles("web", "2.0.0", nil)))
	}))
	defer elsewhere.Close()
	r.list("2.0.0", elsewhere.URL+"/web.tgz", "")
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != secret {
			http.Error(w, "", http.StatusUnauthorized)
			return
		}
		r.ServeHTTP(w, request)
	}))
	at := func(login, version string) Source {
		address := strings.Replace(private.URL, "//", "//"+login+"@", 1)
		return Source{URL: address + "/stable", Chart: "web", Version: version}
	}
	wantVersion(t, c, at("me:"+secret, "1.0.0"), "1.0.0", false)
	wantVersion(t, c, at("me:"+secret, "2.0.0"), "2.0.0", false)
	wantUnavailable(t, c, at(secret+":wrong", "1.0.0"), "needs a login")
	wantUnavailable(t, c, at("me:a/"+secret, "1.0.0"), "is not a URL")
	wantUnavailable(t, c, at("127.0.0.1:1/"+secret, "1.0.0"), "is not a URL")
	private.Close()
	wantUnavailable(t, nextCheck(c), at(secret+":"+secret, "1.0.0"), "cannot reach")

	must(t, filepath.WalkDir(c.Cache, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		wantText(t, path+string(content), "!"+secret)
		return err
	}))
}

func TestASilentHostCostsOneWait(t *testing.T) {
	for name, start := range map[string]string{"before its answer": "", "within its answer": "entries:"} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int32
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				requests.Add(1)
				if start != "" {
					fmt.Fprint(w, start)
					_ = http.NewResponseController(w).Flush()
				}
				<-request.Context().Done()
			}))
			c := newClient(t)
			c.limits = usualLimits
			c.limits.silence = 200 * time.Millisecond
			for _, path := range []string{"/a", "/b", "/c"} {
				wantUnavailable(t, c, Source{URL: server.URL + path, Chart: "web"}, "did not answer in time")
			}
			server.Close()
			if requests.Load() > 1 {
				t.Errorf("the host was asked %d times", requests.Load())
			}
		})
	}
}

func TestRateLimits(t *testing.T) {
	for _, test := range []struct {
		wait               string
		refusals, requests int32
		succeeds           bool
	}{{"0", 2, 4, true}, {"0", 100, mostAttempts, false}, {"3600", 100, 1, false}} {
		r, c := newRepository(t, "1.0.0"), newClient(t)
		var requests atomic.Int32
		limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if requests.Add(1) > test.refusals {
				r.ServeHTTP(w, request)
				return
			}
			w.Header().Set("Retry-After", test.wait)
			w.WriteHeader(http.StatusTooManyRequests)
		}))
		if test.succeeds {
			fetch(t, c, Source{URL: limited.URL + "/stable", Chart: "web"})
		} else {
			wantUnavailable(t, c, Source{URL: limited.URL + "/stable", Chart: "web"}, "rate limit")
			wantUnavailable(t, c, Source{URL: limited.URL + "/other", Chart: "web"}, "rate limit")
		}
		limited.Close()
		if requests.Load() != test.requests {
			t.Errorf("%+v: the host was asked %d times", test, requests.Load())
		}
	}
}

// This only parses addresses, and connects to none.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.7.7:80": true, "[fe80::7%eth9]:80": true, "[::ffff:169.254.7.7]:80": true,
		"127.0.0.1:80": false, "192.0.2.7:443": false,
	} {
		if err := refuseLinkLocal(address); (err != nil) != refused {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
