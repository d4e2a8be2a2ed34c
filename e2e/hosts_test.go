package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

const agentToken = "k3s/agent-token"

// editToken changes the token behind croft's back, as sops would.
func (p *platform) editToken(t *testing.T, keyOwner *platform, value string) {
	t.Helper()
	t.Setenv("SOPS_AGE_KEY_FILE", keyOwner.Dir+".key")
	store, err := sopsfile.Open(p.Dir)
	must(t, err)
	_, err = store.Update(func(values secrets.Values) error { values[agentToken] = value; return nil })
	must(t, err)
}

// followRemedy runs the first command that a refused render offers.
func (p *platform) followRemedy(t *testing.T) {
	t.Helper()
	refusal := p.Try("", "render", "--no-check").Stderr
	contains(t, refusal, agentToken+" has changed", "render --new-secret "+agentToken)
	_, rest, _ := strings.Cut(refusal, "Bring it back with:\n")
	remedy, _, _ := strings.Cut(rest, "\n")
	croft := p.Command()
	shell := exec.CommandContext(t.Context(), "sh", "-c", `PATH=$0:$PATH; `+remedy, filepath.Dir(croft.Path))
	shell.Dir, shell.Env = p.Dir, croft.Env
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", remedy, err, out)
	}
	p.render()
}

func TestTheAgentTokenStaysTheOneThatTheNodesHave(t *testing.T) {
	p, _ := newRepository(t)
	first, other := p.clusterSecret(agentToken), strings.Repeat("x", 32)
	set := func(p *platform, value string) int {
		return p.Try(value, "secrets", "set", agentToken, "--cluster", "--yes").Code
	}
	p.Refused("secrets rotate "+agentToken+" --cluster", "cannot be rotated", "datastore")
	p.Refused("render --new-secret "+agentToken, "neither lost nor changed")
	if refused, taken := set(p, other), set(p, first); refused != 2 || taken != 0 {
		t.Errorf("set exits %d for another value, and %d for the present one", refused, taken)
	}

	t.Log("an edit with sops, here and in a fresh clone")
	for _, folder := range []*platform{p, p.cloneFor(t, p)} {
		folder.editToken(t, p, other)
		folder.commit("Edit the token")
		folder.followRemedy(t)
		must(t, differs(first, folder.clusterSecret(agentToken)))
	}
	p.commit("Bring the token back")

	t.Log("a token for a new cluster, which a merge brings to others")
	theirs, clone := p.cloneFor(t, p), p.cloneFor(t, p)
	theirs.editToken(t, p, other)
	theirs.render("--new-secret", agentToken)
	theirs.render()
	theirs.commit("Another token")
	p.git("pull", "--ff-only", theirs.Dir, "main")
	clone.git("pull", "--no-rebase", "--no-ff", "--no-edit", theirs.Dir, "main")
	for _, folder := range []*platform{p, clone} {
		folder.followRemedy(t)
		must(t, differs(first, folder.clusterSecret(agentToken)))
	}

	t.Log("the first value")
	fresh := makePlatform(t, "")
	fresh.Write("croft.yaml", clonedSite)
	fresh.Croft("init")
	if code := set(fresh, other); code != 0 {
		t.Errorf("set exits %d", code)
	}
	fresh.render()
	contains(t, fresh.Read("hosts/core/private/values.conf"), other)
}

func TestOnlyAClusterRefusesAMeshAddressThatPodsCannotReach(t *testing.T) {
	t.Parallel()
	p := makePlatform(t, "")
	p.Write("croft.yaml", clonedSite)
	p.Croft("init")
	for address, cause := range map[string]string{
		"127.0.1.1": "loopback", "'::1'": "loopback",
		"10.42.7.1": "10.42.0.0/16", "10.43.255.1": "10.43.0.0/16",
	} {
		p.Write("croft.yaml", strings.Replace(clonedSite, "100.64.0.11", address, 1))
		p.Refused("render", "croft.yaml:", "nodes.core.mesh", cause)
		p.Croft("secrets", "list", "--local")
	}
	p.Write("croft.yaml", strings.Replace(clonedSite, "100.64.0.11", "((secret.MESH))", 1))
	p.Try("10.42.0.9", "secrets", "set", "MESH", "--cluster")
	p.Refused("render", "croft.yaml:4:", "nodes.core.mesh", "10.42.0.0/16")
	p.Try("10.44.0.9", "secrets", "set", "MESH", "--cluster")
	p.render()
}
