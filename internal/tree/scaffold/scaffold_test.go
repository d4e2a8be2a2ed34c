package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

func TestGitIgnoresOnlyWhatMustNotBeCommitted(t *testing.T) {
	dir := newRepository(t)
	check(t, os.WriteFile(filepath.Join(dir, ".gitignore"), content(t, ".gitignore"), 0o644))
	private := []string{
		"keys.txt", "hosts/cluster.agekey", "id_ed25519", "secrets.dec.yaml",
		".decrypted~secrets.sops.yaml", ".croft-render/flux/a.yaml",
	}
	public := []string{
		"croft.yaml", "croft.lock", ".sops.yaml", "secrets.sops.yaml",
		"infra/dex/secrets.sops.yaml", "nodes/core/app/keys.txt",
	}
	equal(t, private, strings.Fields(git(t, dir, append(append([]string{"check-ignore"}, private...), public...)...)))
}

func TestWorkflowFetchesCroft(t *testing.T) {
	var parsed struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	check(t, yaml.Unmarshal(content(t, ".github/workflows/croft.yaml"), &parsed))
	var script string
	for _, step := range parsed.Jobs["render"].Steps {
		if step.Name == "Fetch croft" {
			script = step.Run
		}
	}
	origin := newRepository(t)
	git(t, origin, "commit", "--allow-empty", "--message", "first")
	git(t, origin, "tag", "v1")
	first := git(t, origin, "rev-parse", "HEAD")
	git(t, origin, "commit", "--allow-empty", "--message", "second")
	fetch := func(repository, ref string) (dir, output string, err error) {
		cmd := exec.CommandContext(t.Context(), "bash", "-e", "-c", script)
		cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "CROFT_REPOSITORY="+repository, "CROFT_REF="+ref)
		out, err := cmd.CombinedOutput()
		return filepath.Join(cmd.Dir, "croft"), string(out), err
	}

	for _, ref := range []string{"v1", first} {
		dir, output, err := fetch(origin, ref)
		if err != nil {
			t.Fatalf("fetch %s: %v\n%s", ref, err, output)
		}
		equal(t, first, git(t, dir, "rev-parse", "HEAD"))
	}
	for repository, ref := range map[string]string{origin: "", "": "v1"} {
		_, output, err := fetch(repository, ref)
		if err == nil || !strings.HasPrefix(output, "::error::Set the variables") {
			t.Errorf("with repository %q and ref %q: got %v: %s", repository, ref, err, output)
		}
	}
}

func content(t *testing.T, path string) []byte {
	t.Helper()
	for _, file := range Files() {
		if file.Path == path {
			return file.Content
		}
	}
	t.Fatalf("there is no %s", path)
	return nil
}

func newRepository(t *testing.T) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir := t.TempDir()
	git(t, dir, "init")
	git(t, dir, "config", "user.name", "Test")
	git(t, dir, "config", "user.email", "test@example.com")
	return dir
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
	return strings.TrimSpace(string(out))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
