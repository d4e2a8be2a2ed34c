package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

const alphaKey = "random/alpha/KEY"

// withoutSecrets returns the secrets file of a platform as sops would leave it after deleting some entries.
func withoutSecrets(t *testing.T, p *platform, names ...string) string {
	t.Helper()
	t.Setenv("SOPS_AGE_KEY_FILE", p.Dir+".key")
	dir := t.TempDir()
	path := filepath.Join(dir, secretsFile)
	must(t, os.WriteFile(path, []byte(p.Read(secretsFile)), 0o600))
	store, err := sopsfile.Open(dir)
	must(t, err)
	_, err = store.Update(func(values secrets.Values) error {
		maps.DeleteFunc(values, func(name, _ string) bool { return slices.Contains(names, name) })
		return nil
	})
	must(t, err)
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

// advisedFlags returns those with which a refusal says that new secrets are accepted.
func advisedFlags(refusal string) []string {
	return strings.Fields(regexp.MustCompile(`--new-secret .*`).FindString(refusal))
}

// unlistSecrets gives the record the form that it had before it listed secrets.
func (p *platform) unlistSecrets() {
	p.Write(recordFile, regexp.MustCompile(`secrets:\n(  - .*\n)+`).ReplaceAllString(p.Read(recordFile), ""))
}

func TestASecretThatIsGoneStopsTheRenderUntilItIsBack(t *testing.T) {
	t.Parallel()
	origin, _ := newRepository(t)
	origin.git("checkout", "-b", "zeta")
	origin.addApp("zeta", "two")
	origin.commit("Add zeta")
	origin.git("checkout", "-b", "alpha", "main")
	key := origin.addApp("alpha", "one")
	added := origin.commit("Add alpha")
	origin.git("checkout", "main")

	mergeForOurs := func(p *platform, args ...string) {
		p.git("checkout", "zeta")
		p.conflict(args...)
		p.takeOurs()
	}
	for name, lose := range map[string]func(*platform){
		"a merge under way": func(p *platform) {
			mergeForOurs(p, "merge", "origin/alpha")
			p.remove("nodes/core.k8s/alpha")
		},
		"a merge some commits ago": func(p *platform) {
			mergeForOurs(p, "merge", "origin/alpha")
			p.remove("nodes/core.k8s/alpha")
			p.commit("Merge")
			p.remove(recordFile)
			p.commit("Tidy")
		},
		"a cherry-pick": func(p *platform) {
			mergeForOurs(p, "cherry-pick", "origin/alpha")
			p.remove("nodes/core.k8s/alpha")
		},
		"a squash": func(p *platform) {
			mergeForOurs(p, "merge", "--squash", "origin/alpha")
			p.commit("Squash")
			p.remove("nodes/core.k8s/alpha")
		},
		"a rebase": func(p *platform) {
			p.git("checkout", "alpha")
			p.conflict("rebase", "origin/zeta")
			p.takeOurs()
			p.remove("nodes/core.k8s/alpha")
			p.git("add", "--all")
			p.gitOutput("rebase", "--continue")
		},
		"a reverted file": func(p *platform) {
			p.git("checkout", "alpha")
			p.git("checkout", "main", "--", secretsFile)
		},
		"an app that is reverted and added again": func(p *platform) {
			p.git("checkout", "alpha")
			p.git("revert", "HEAD")
			p.git("checkout", "HEAD~", "--", "croft.yaml")
		},
		"a reset to before the push": func(p *platform) {
			p.git("checkout", "alpha")
			p.git("reset", "--hard", "main")
			p.git("checkout", "origin/alpha", "--", "croft.yaml")
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := origin.cloneFor(t, origin)
			lose(p)
			before := p.Read(secretsFile)
			p.Refused("render --force", alphaKey+", last in "+added+` ("Add alpha")`, "database/alpha",
				"croft secrets merge", "render --new-secret database/alpha --new-secret "+alphaKey)
			must(t, differs(before, p.Read(secretsFile)))
			contains(t, p.Croft("secrets", "merge"), alphaKey)
			must(t, differs(key, p.clusterSecret(alphaKey)))
			p.render("--force")
			must(t, differs(key, p.clusterSecret(alphaKey)))
		})
	}

	t.Run("every command stops, and the flag goes on", func(t *testing.T) {
		p := origin.cloneFor(t, origin, "--branch", "alpha")
		p.Edit("apps:", "git: {url: 'https://git.test/home.git'}\napps:")
		p.git("checkout", "origin/main", "--", secretsFile)
		for _, command := range []string{"render --check", "diff", "bootstrap", "secrets rotate database/one"} {
			p.Refused(command, alphaKey+", last in "+added)
		}
		p.Refused("secrets set "+alphaKey, added, "--yes")
		must(t, differs(true, regexp.MustCompile(alphaKey+` +random +lost`).MatchString(p.Croft("secrets", "list"))))
		fromHistory := p.Try("", "secrets", "get", alphaKey)
		must(t, differs(key, fromHistory.Stdout))
		contains(t, fromHistory.Stderr, "is gone", added)

		p.Refused("render --new-secret database/alpha", alphaKey+", last in")
		p.Refused("render --new-secret random/one/KEY", `no generated secret named "random/one/KEY" is lost`)
		p.render("--new-secret", "database/alpha", "--new-secret", alphaKey)
		if p.clusterSecret(alphaKey) == key {
			t.Error("the key is the old one")
		}
		p.commit("Go on")
		contains(t, p.render(), "up to date")
		contains(t, p.Croft("secrets", "merge"), "lacks nothing")
		p.Croft("secrets", "merge", "origin/alpha", "--theirs", alphaKey)
		must(t, differs(key, p.clusterSecret(alphaKey)))
	})

	t.Run("another branch's secret of the same name is no loss", func(t *testing.T) {
		origin.cloneFor(t, origin).addApp("alpha", "one")
	})
}

func TestASecretsFileThatGoesBackStopsTheRender(t *testing.T) {
	t.Parallel()
	p, _ := newRepository(t)
	const name = "random/one/KEY"
	earlier := p.clusterSecret(name)
	p.Croft("secrets", "rotate", name, "--yes")
	rotated := p.commit("Rotate")
	p.git("checkout", "HEAD~", "--", secretsFile)
	p.Refused("render --force", "gone back to earlier values", "\n  "+name+"\n", rotated, "git checkout")
	p.Croft("secrets", "merge", "HEAD", "--ours", name)
	p.render()
	must(t, differs(earlier, p.clusterSecret(name)))

	// Undoing the whole commit is what the user means.
	p.git("reset", "--hard")
	p.git("revert", "HEAD")
	p.addApp("alpha", "one")

	leaver := makePlatform(t, "").recipient()
	p.Croft("operators", "add", leaver)
	p.commit("Add an operator")
	p.Croft("operators", "remove", leaver)
	p.addApp("zeta", "two")
	p.commit("Remove them")
	p.git("checkout", "HEAD~", "--", secretsFile)
	p.Refused("render", "\n  cluster/age-key\n", "a removed operator")
	p.Refused("secrets merge", "has removed an operator")
}

func TestARevertedRemovalOfOperatorsStopsTheRender(t *testing.T) {
	t.Parallel()
	p, _ := newRepository(t)
	first, second := makePlatform(t, "").recipient(), makePlatform(t, "").recipient()
	change := func(verb string) {
		p.Croft("operators", verb, first)
		p.Croft("operators", verb, second)
	}
	change("add")
	p.commit("Add two operators")
	change("remove")
	removed := p.commit("Remove them")
	p.git("revert", "HEAD")
	for _, command := range []string{"render --force", "render --check"} {
		p.Refused(command, "has been undone", removed, "operators remove "+first, "operators remove "+second)
	}
	p.git("revert", "HEAD")
	contains(t, p.Croft("render", "--check"), "up to date")

	p.git("revert", "HEAD")
	p.Croft("operators", "remove", first)
	p.Refused("render", "operators remove "+second)
	p.Croft("operators", "remove", second)
	p.commit("Remove them again")
	p.Croft("operators", "add", first)
	p.commit("Take one back")
	contains(t, p.Croft("render", "--check"), "up to date")
}

func TestASecretsFileThatIsCutShortComesBackFromGit(t *testing.T) {
	t.Parallel()
	p, first := newRepository(t)
	key, whole := p.clusterSecret("random/one/KEY"), p.Read(secretsFile)
	for _, lines := range []int{2, 8} {
		p.Write(secretsFile, strings.Join(strings.SplitAfter(whole, "\n")[:lines], ""))
		p.Refused("render", "is damaged", "croft secrets merge", first)
		p.Croft("secrets", "merge")
		must(t, differs(key, p.clusterSecret("random/one/KEY")))
	}
}

func TestASecretsFileThatIsGoneIsNotMadeAgain(t *testing.T) {
	t.Parallel()
	origin, first := newRepository(t)
	const name = "random/pocket-id/ENCRYPTION_KEY"
	whole, key := origin.Read(secretsFile), origin.clusterSecret(name)
	for how, lose := range map[string]func(*platform){
		"deleted": func(p *platform) { p.remove(secretsFile) },
		"emptied": func(p *platform) { p.Write(secretsFile, "") },
		"deleted with the tree, and committed": func(p *platform) {
			p.remove(secretsFile, ".sops.yaml", recordFile, "flux", "infra", "nodes", "config", "hosts")
			p.commit("Delete")
		},
	} {
		t.Run(how, func(t *testing.T) {
			p := origin.cloneFor(t, origin)
			lose(p)
			for _, command := range []string{
				"render --force", "init", "operators list",
				"secrets list --cluster", "secrets set database/one --cluster",
			} {
				p.Refused(command, name, first, "croft secrets merge")
			}
			must(t, differs(key, p.Croft("secrets", "get", name, "--cluster")))
			p.Croft("secrets", "merge")
			must(t, differs(whole, p.Read(secretsFile)))
		})
	}

	t.Run("for good", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.Refused("init --new-secret cluster/age-key", "only once secrets.sops.yaml is lost")
		p.remove(secretsFile, ".git")
		for _, command := range []string{"render", "init", "secrets merge"} {
			p.Refused(command, name, "no git history", "init --new-secret cluster/age-key")
		}
		p.Croft("init", "--new-secret", "cluster/age-key")
		refusal := p.Try("", "render").Stderr
		contains(t, refusal, "\n  ca/key\n", "\n  "+name+"\n")
		p.render(advisedFlags(refusal)...)
		contains(t, p.Croft("render", "--check"), "up to date")
	})
}

// This test sets a variable, and so does not run in parallel.
func TestALossIsFoundWhereGitCannotTell(t *testing.T) {
	origin, first := newRepository(t)
	lost := []string{"ca/key", "database/one", "random/one/KEY", "random/pocket-id/ENCRYPTION_KEY"}
	partial := withoutSecrets(t, origin, lost...)
	for name, prepare := range map[string]func(*platform){
		"no git":                             func(p *platform) { p.remove(".git") },
		"no commit":                          func(p *platform) { p.remove(".git"); p.git("init") },
		"no git, and no record":              func(p *platform) { p.remove(".git", recordFile) },
		"no git, and a record without names": func(p *platform) { p.remove(".git"); p.unlistSecrets() },
	} {
		t.Run(name, func(t *testing.T) {
			p := origin.cloneFor(t, origin)
			prepare(p)
			p.Write(secretsFile, partial)
			p.Refused("render --force", "\n  "+strings.Join(lost, "\n  ")+"\n", "secrets set NAME --cluster")
		})
	}

	t.Run("a record without names raises no false alarm", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.remove(".git")
		p.unlistSecrets()
		p.Edit("env: {KEY: ((random.KEY))}", "env: {KEY: ((random.RENAMED)), MORE: ((random.MORE))}")
		p.addApp("alpha", "two")
		contains(t, p.Read(recordFile), `- "random/one/KEY"`, `- "random/one/MORE"`)
	})

	t.Run("a shallow clone", func(t *testing.T) {
		full := origin.cloneFor(t, origin)
		full.Write(secretsFile, partial)
		full.commit("Lose some")
		p := full.cloneFor(t, origin, "--depth", "1")
		p.Refused("render", "\n  random/one/KEY\n", "git fetch --unshallow")
		p.git("fetch", "--unshallow")
		p.Refused("render", "random/one/KEY, last in "+first)
		p.Croft("secrets", "merge")
		contains(t, p.Croft("render", "--check"), "up to date")
	})

	t.Run("a subfolder", func(t *testing.T) {
		p := makePlatform(t, "")
		p.Env = []string{"SOPS_AGE_KEY_FILE=" + origin.Dir + ".key"}
		p.git("clone", origin.Dir, "home")
		p.remove("home/.git")
		p.git("init")
		added := p.commit("Add home")
		p.Write("home/"+secretsFile, partial)
		p.commit("Lose some")
		p.Refused("-C home render", "random/one/KEY, last in "+added, "croft -C home secrets merge")
		p.Croft("-C", "home", "secrets", "merge")
		contains(t, p.Croft("-C", "home", "render", "--check"), "up to date")
	})
}
