package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// clonedSite has two apps, so that two branches can each add one before another of them without a conflict.
const clonedSite = `version: 1
domain: example.com
nodes:
  core: {mesh: 100.64.0.11}
users:
  admin: {email: admin@example.com, groups: [administrators]}
apps:
  one:
    image: example.org/one:1
    database: true
    env: {KEY: ((random.KEY))}
  two:
    image: example.org/two:1
    env: {KEY: ((random.KEY))}
components:
  copyparty: {enabled: false}
  grafana: {enabled: false}
`

const (
	secretsFile = "secrets.sops.yaml"
	recordFile  = "croft.owned.yaml"
)

// tryGit runs git with none of the user's settings, whatever its exit code.
func (p *platform) tryGit(args ...string) (string, error) {
	options := []string{"-C", p.Dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}
	cmd := exec.Command("git", append(options, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// gitOutput returns what a git command that must succeed prints.
func (p *platform) gitOutput(args ...string) string {
	p.TB.Helper()
	out, err := p.tryGit(args...)
	if err != nil {
		p.TB.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
	return out
}

// conflict runs a git command that must stop at a conflict in the secrets file.
func (p *platform) conflict(args ...string) {
	p.TB.Helper()
	out, _ := p.tryGit(args...)
	contains(p.TB, out, "Merge conflict in "+secretsFile)
}

// takeOurs resolves every conflict for our side.
func (p *platform) takeOurs() {
	p.TB.Helper()
	conflicted := strings.Split(p.gitOutput("diff", "--name-only", "--diff-filter=U"), "\n")
	p.git(append([]string{"checkout", "--ours", "--"}, conflicted...)...)
}

// commit commits everything, and returns how croft names the commit.
func (p *platform) commit(subject string) string {
	p.TB.Helper()
	p.git("add", "--all")
	p.git("commit", "--message", subject)
	return "commit " + p.gitOutput("rev-parse", "HEAD")[:12]
}

// render leaves out the check of the tree, which takes most of a render's time.
func (p *platform) render(flags ...string) string {
	p.TB.Helper()
	return p.Croft(append([]string{"render", "--no-check"}, flags...)...)
}

// addApp renders a new app, with a key and a database, and returns that key.
func (p *platform) addApp(name, before string) string {
	p.TB.Helper()
	app := "  " + name + ": {image: example.org/" + name + ":1, port: 80, database: true, env: {KEY: ((random.KEY))}}\n"
	p.Edit("  "+before+":\n", app+"  "+before+":\n")
	p.render()
	return p.clusterSecret("random/" + name + "/KEY")
}

// clusterSecret returns a value that must be in the secrets file itself.
func (p *platform) clusterSecret(name string) string {
	p.TB.Helper()
	r := p.Try("", "secrets", "get", name, "--cluster")
	if r.Code != 0 || r.Stderr != "" {
		p.TB.Fatalf("croft secrets get %s: exit %d, %s", name, r.Code, r.Stderr)
	}
	return r.Stdout
}

func (p *platform) remove(names ...string) {
	p.TB.Helper()
	for _, name := range names {
		must(p.TB, os.RemoveAll(filepath.Join(p.Dir, name)))
	}
}

// newRepository returns a rendered cluster with one commit, and how croft names that.
func newRepository(t *testing.T) (*platform, string) {
	t.Helper()
	p := makePlatform(t, "")
	p.Write("croft.yaml", clonedSite)
	p.Croft("init")
	p.git("init", "--initial-branch", "main")
	p.render()
	return p, p.commit("First")
}

// cloneFor returns a clone that is used with the age key of another folder, or with its own if that is nil.
func (p *platform) cloneFor(t *testing.T, keyOwner *platform, options ...string) *platform {
	t.Helper()
	clone := makePlatform(t, "")
	if keyOwner != nil {
		clone.Env = append([]string{"SOPS_AGE_KEY_FILE=" + keyOwner.Dir + ".key"}, keyOwner.Env...)
	}
	clone.git(append(append([]string{"clone"}, options...), "file://"+p.Dir, ".")...)
	return clone
}

// recipient returns the public half of the folder's age key, which it makes if there is none.
func (p *platform) recipient() string {
	p.TB.Helper()
	return strings.TrimSpace(p.Croft("operators", "key"))
}
