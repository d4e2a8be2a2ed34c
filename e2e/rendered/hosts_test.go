package rendered

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/tree/checkout"
)

// committed returns what git would commit of the folder.
func (f folder) committed() repository {
	git := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", f.dir}, args...)...).Output()
		check(f.t, err)
		return string(out)
	}
	git("init")
	all, unignored := readFolder(f.t, f.dir, "."), repository{}
	for name := range strings.FieldsSeq(git("ls-files", "--others", "--exclude-standard")) {
		unignored[name] = all[name]
	}
	return unignored
}

func TestANodesAddressesAndTokenAreOnlyInAFileThatGitIgnores(t *testing.T) {
	f := newFolder(t, bare)
	f.render(bare)
	token, committed := f.set(nil)[kube.AgentToken.Name], f.committed()
	committed.checkHidden(t, token, "100.64.0.1", "203.0.113.10", "example.com")
	hasSysctl := []bool{committed["hosts/gate/sysctl.conf"] != nil, committed["hosts/core/sysctl.conf"] != nil}
	equal(t, "the ingress's sysctl", hasSysctl, []bool{true, false})

	const private = "hosts/gate/private/values.conf"
	includes(t, private, strings.Split(string(readFolder(t, f.dir, "hosts")[private]), "\n"),
		"MESH_IP='100.64.0.12'", "EDGE_IP='203.0.113.10'", "SERVER_IP='100.64.0.11'", "AGENT_TOKEN='"+token+"'")
	info, err := os.Stat(filepath.Join(f.dir, private))
	check(t, err)
	equal(t, "its mode", info.Mode(), 0o600)

	// A clone has no private files, and is not stale for that.
	check(t, os.RemoveAll(filepath.Join(f.dir, filepath.Dir(private))))
	equal(t, "changes", len(f.render(bare)), 0)
	equal(t, "it is written again", readFolder(t, f.dir, "hosts")[private] != nil, true)
}

func TestANodesFolderGoesWithIt(t *testing.T) {
	f := newFolder(t, bare)
	f.render(edit(t, bare, "nodes:\n", "nodes:\n  attic: {mesh: 100.64.0.13}\n"))
	f.render(bare)
	entries, err := os.ReadDir(filepath.Join(f.dir, "hosts"))
	check(t, err)
	equal(t, "folders", len(entries), 2)
}

func TestNothingButATokenReachesTheShell(t *testing.T) {
	f := newFolder(t, bare)
	f.set(secrets.Values{kube.AgentToken.Name: "'; reboot; '"})
	c, err := planned(bare)
	check(t, err)
	_, err = repo.Repository{Cluster: c, Dir: f.dir}.Render(checkout.Options{})
	if !mentions(err, kube.AgentToken.Name) {
		t.Errorf("got %v", err)
	}
}
