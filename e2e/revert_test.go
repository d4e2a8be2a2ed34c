package e2e

import (
	"strings"
	"testing"
)

func TestARevertForgetsNoData(t *testing.T) {
	t.Parallel()
	const noneLeft = "All data has an owner"
	origin, _ := newRepository(t)
	withoutApp := origin.Read("croft.yaml")
	origin.addApp("al-pha", "one")
	withApp := origin.Read("croft.yaml")
	origin.commit("Add an app")
	clone := func(t *testing.T) *platform {
		t.Helper()
		t.Parallel()
		return origin.cloneFor(t, origin)
	}
	// commitRender demands that a shallow clone agrees with what it commits.
	commitRender := func(t *testing.T, p *platform, wantListed string) {
		t.Helper()
		p.render()
		p.git("add", "--all")
		p.git("commit", "--allow-empty", "--message", "Render")
		for _, checkout := range []*platform{p, p.cloneFor(t, nil, "--depth", "1")} {
			contains(t, checkout.Croft("render", "--check"), "up to date")
			contains(t, checkout.Croft("data", "list", "--cluster"), wantListed)
		}
	}
	removeAndForget := func(p *platform) {
		p.Write("croft.yaml", withoutApp)
		p.render()
		p.Croft("data", "forget", "al-pha", "--cluster", "--yes")
		p.commit("Remove the app")
	}

	t.Run("an app", func(t *testing.T) {
		p := clone(t)
		p.git("revert", "HEAD")
		contains(t, p.Croft("data", "list", "--cluster"), "al-pha  database alpha")
		p.Write("croft.yaml", strings.ReplaceAll(withApp, "al-pha", "alpha"))
		p.Refused("render", "holds the data of al-pha")
		p.Write("croft.yaml", withoutApp)
		commitRender(t, p, "al-pha  database alpha")
		p.Croft("data", "forget", "al-pha", "--cluster", "--yes")
		commitRender(t, p, noneLeft)
	})

	t.Run("a volume", func(t *testing.T) {
		p := clone(t)
		p.Edit("  two:\n", "  two:\n    volumes: {photos: {path: /photos}}\n")
		commitRender(t, p, noneLeft)
		p.git("revert", "HEAD")
		commitRender(t, p, "two  volume photos")
	})

	t.Run("what is forgotten stays so, until the app comes back", func(t *testing.T) {
		p := clone(t)
		removeAndForget(p)
		commitRender(t, p, noneLeft)
		p.Write("croft.yaml", withApp)
		commitRender(t, p, noneLeft)
		p.git("revert", "HEAD")
		commitRender(t, p, "al-pha  database alpha")
		p.Croft("data", "forget", "al-pha", "--cluster", "--yes")
		commitRender(t, p, noneLeft)
	})

	t.Run("what is forgotten stays so in a merge", func(t *testing.T) {
		p := clone(t)
		p.git("checkout", "-b", "theirs")
		p.Edit("example.org/al-pha", "example.org/other")
		commitRender(t, p, noneLeft)
		p.git("checkout", "main")
		removeAndForget(p)
		out, _ := p.tryGit("merge", "theirs")
		contains(t, out, "Merge conflict in "+recordFile)
		p.Write("croft.yaml", withoutApp)
		commitRender(t, p, noneLeft)
	})

	t.Run("the record of an earlier croft raises no alarm", func(t *testing.T) {
		p := clone(t)
		p.unlistSecrets()
		p.git("commit", "--all", "--amend", "--no-edit")
		p.git("revert", "HEAD")
		commitRender(t, p, noneLeft)
	})
}
