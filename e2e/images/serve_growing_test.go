//go:build linux && (full || release)

package images

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFullAServerAndItsTreeShareTheirSecretsAndTheirIssuer(t *testing.T) {
	t.Parallel()
	s := newServer(t, rootsMachine(t))
	s.addApps("  notes:\n    image: REGISTRY/echo:1.0\n    port: 8080\n    database: true\n" +
		"    env: {KEY: ((random.KEY))}\n")
	s.serve()
	s.Edit("apps:", "git: {url: 'ssh://git@git.example.com/ops/home.git'}\napps:")
	served := s.Read("croft.yaml")

	t.Log("A copy of the folder, on a machine with no server, knows the server's issuer.")
	const moves = "would change from the server's https://auth.example.com to "
	for _, c := range []struct{ old, replacement, warning string }{
		{"domain: example.com", "domain: example.org", moves + "https://auth.example.org"},
		{"ingress:\n  private:", "#", moves + "https://auth.example.com:8443"},
		{"provider: dex", "provider: pocket-id", "is pocket-id where the server has dex"},
	} {
		laptop := s.Platform
		laptop.Dir, laptop.State, laptop.Wrapper = t.TempDir(), filepath.Join(t.TempDir(), "state"), nil
		laptop.Env = []string{"SOPS_AGE_KEY_FILE=" + s.Dir + ".key"}
		must(t, os.CopyFS(laptop.Dir, os.DirFS(s.Dir)))
		laptop.Edit(c.old, c.replacement)
		contains(t, laptop.Try("", "render", "--no-check").Stderr, c.warning)
	}

	t.Log("Neither command takes what the other has made for lost, or replaces it.")
	pids := s.PIDs()
	render := func() {
		r := s.Try("", "render", "--no-check")
		if r.Code != 0 || strings.Contains(r.Stderr, "issuer") || strings.Contains(r.Stderr, "signs in again") {
			t.Fatalf("croft render: exit %d\n%s", r.Code, r.Stderr)
		}
	}
	render()
	contains(t, s.serve(), "Nothing has changed")
	must(t, differs(pids, s.PIDs()))
	s.Croft("render", "--check")
	s.Write("croft.yaml", strings.Replace(served, "((random.KEY))", "((random.KEY)), SALT: ((random.SALT))", 1))
	contains(t, s.serve(), "Restarted notes.")
	render()
	contains(t, s.serve(), "Nothing has changed")
}
