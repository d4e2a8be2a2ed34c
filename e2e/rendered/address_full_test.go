//go:build full

package rendered

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestFullANodeWithNoMeshOpensOnlyTheEdge(t *testing.T) {
	source := soleNode("{public: 203.0.113.10}", "{private: 203.0.113.1}")
	f := newFolder(t, source)
	f.render(source)
	script, err := filepath.Abs("testdata/sole-node.sh")
	check(t, err)
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "bash", script)
	cmd.Dir = filepath.Join(f.dir, "hosts", "mini")
	out, err := cmd.CombinedOutput()
	check(t, wrap(string(out), err))
	equal(t, "what happens", strings.Split(strings.TrimSpace(string(out)), "\n"), []string{
		"install.sh: no interface has 203.0.113.10; check that this machine is mini, " +
			"and behind NAT give its local address as nodes.mini.bind in croft.yaml",
		"203.0.113.1 to 443: admitted",
		"203.0.113.1 to 6443: dropped",
		"203.0.113.1 to 8082: dropped",
		"10.42.200.1 to 22: admitted",
		"10.42.200.1 to 443: dropped",
	})
}
