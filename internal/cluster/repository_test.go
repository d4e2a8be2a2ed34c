package cluster

import (
	"crypto/ed25519"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// served returns an empty checkout of a repository that git's own HTTP server serves to the token "right".
func served(t *testing.T) (r Repository, git func(...string) string) {
	t.Helper()
	root := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	executable, err := exec.LookPath("git")
	must(t, err)
	backend := &cgi.Handler{
		Path: executable,
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, token, _ := r.BasicAuth(); token != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	r = Repository{
		Dir: t.TempDir(), URL: server.URL + "/home.git", Branch: "main", Token: "right", Paths: []string{"flux"},
	}
	git = func(args ...string) string {
		author := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
		out, err := r.git(t.Context(), append(author, args...)...)
		must(t, err)
		return out
	}
	git("init", "--bare", filepath.Join(root, "home.git"))
	git("init", "--initial-branch=main")
	git("remote", "add", "origin", filepath.Join(root, "home.git"))
	return r, git
}

func TestEachStepFromTheCheckoutToTheClusterIsChecked(t *testing.T) {
	r, git := served(t)
	expect := func(want, got string) {
		t.Helper()
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	check := func(r Repository) string {
		_, _, problems := checkRepository(t.Context(), r)
		return strings.Join(problems, "\n")
	}
	must(t, os.WriteFile(filepath.Join(r.Dir, "flux"), nil, 0o600))
	expect("not committed", check(r))
	git("add", ".")
	git("commit", "--message=first")
	expect("has no branch main", check(r))
	git("push", "origin", "main", "main:main-too")
	expect("", check(r))
	first := git("rev-parse", "HEAD")
	expect("", r.lag(t.Context(), first))

	git("commit", "--allow-empty", "--message=second")
	expect("push, or pull", check(r))
	expect("is not pushed", r.lag(t.Context(), first))
	git("push", "origin", "main")
	expect("Flux has not fetched it yet", r.lag(t.Context(), first))
	expect("pull first", r.lag(t.Context(), strings.Repeat("0", 40)))

	wrong := r
	wrong.Token = "wrong"
	expect("401 Unauthorized; a private repository needs git.token", check(wrong))
	nested := r
	nested.Dir = filepath.Join(r.Dir, "nested")
	must(t, os.Mkdir(nested.Dir, 0o700))
	expect("not at the top", check(nested))
}

func TestAHostKeyThatContradictsKnownHostsIsRefused(t *testing.T) {
	newKey := func() ssh.PublicKey {
		public, _, err := ed25519.GenerateKey(nil)
		must(t, err)
		key, err := ssh.NewPublicKey(public)
		must(t, err)
		return key
	}
	home, key, at := t.TempDir(), newKey(), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 22}
	t.Setenv("HOME", home)
	must(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	knownHost := knownhosts.Line([]string{"forge"}, key)
	must(t, os.WriteFile(filepath.Join(home, ".ssh", "known_hosts"), []byte(knownHost), 0o600))
	if known, err := checkHostKey("forge:22", at, key); !known || err != nil {
		t.Errorf("the known key: %t, %v", known, err)
	}
	if known, err := checkHostKey("other:22", at, key); known || err != nil {
		t.Errorf("an unknown host: %t, %v", known, err)
	}
	if got := knownAlgorithms("forge:22", at, newKey()); len(got) != 1 || got[0] != ssh.KeyAlgoED25519 {
		t.Errorf("the host is asked for %v", got)
	}
	if _, err := checkHostKey("forge:22", at, newKey()); err == nil {
		t.Error("another key is accepted")
	}
}
