package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
	"github.com/croft/croft/internal/secrets"
)

func TestALocalSessionEndsForGood(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Refused("users sign-out", "nobody is signed in")
	p.Up()
	notes := p.URL("notes")
	up := func() string {
		r := p.Try("", "up", "--detach")
		must(t, differs(0, r.Code))
		return r.Stderr
	}
	// copyOf keeps a session's cookie from being cleared while it does not work, as a browser that is closed does.
	copyOf := func(v *testbed.Visitor) func() int {
		request := v.Request(http.MethodGet, notes, nil)
		cookies := v.Jar.Cookies(request.URL)
		return func() int {
			other := p.Visitor()
			other.Jar.SetCookies(request.URL, cookies)
			return other.Get(notes).Status
		}
	}

	visit := copyOf(p.SignedIn("admin"))
	p.addKim()
	p.Edit("GREETING: hello", "GREETING: hi")
	must(t, differs(false, strings.Contains(up(), "signs in again")))
	must(t, differs(http.StatusOK, visit()))

	const asAdministrator, asUser = "admin@example.com, groups: [administrators", "admin@example.com, groups: [users"
	p.Edit(asAdministrator, asUser)
	p.Edit("kim@example.com, groups: [users", "kim@example.com, groups: [administrators")
	contains(t, up(), "Everyone signs in again, because of the change to admin and kim.")
	must(t, differs(http.StatusFound, visit()))
	p.Edit(asUser, asAdministrator)
	p.Edit("kim@example.com, groups: [administrators", "kim@example.com, groups: [users")
	up()
	must(t, differs(http.StatusFound, visit()))

	visit = copyOf(p.SignedIn("guest"))
	p.SetSecret("users/guest", "another password")
	p.Edit("  kim:", "  kay:")
	contains(t, up(), "the change to guest and kim", "looks like a rename", "secrets get users/kay --local")
	must(t, differs(http.StatusFound, visit()))

	visit = copyOf(p.SignedIn("guest"))
	file := filepath.Join(p.State, "secrets.json")
	older, err := os.ReadFile(file)
	must(t, err)
	contains(t, p.Croft("users", "sign-out"), "Everyone is signed out.", "secrets rotate users/NAME --local")
	must(t, differs(http.StatusFound, visit()))
	must(t, os.WriteFile(file, older, 0o600))
	up()
	must(t, differs(http.StatusFound, visit()))

	// Pocket ID goes by this, where Dex asks for the password in any case.
	contains(t, p.Visitor().Get(notes).Header.Get("Location"), "max_age=60")
	p.SignedIn("guest").Expect(http.StatusOK, notes)
}

func TestAClustersSessionsEndForGood(t *testing.T) {
	t.Parallel()
	origin, _ := newRepository(t)
	key := func(p *platform) string { return p.clusterSecret(secrets.SessionKey.Name) }
	render := func(p *platform) string {
		r := p.Try("", "render", "--no-check")
		must(p.TB, differs(0, r.Code))
		return r.Stderr
	}
	first := key(origin)
	origin.addKim()
	origin.Edit("  grafana: {enabled: false}\n", "")
	origin.render()
	origin.commit("Add kim")
	must(t, differs(first, key(origin)))

	promote := func(p *platform) {
		p.Edit("kim@example.com, groups: [users", "kim@example.com, groups: [administrators")
	}
	// noticesUndo expects that CI fails, with no key, until a render has made a key that was never in use.
	noticesUndo := func(t *testing.T, p *platform, used ...string) {
		t.Helper()
		must(t, differs(1, p.cloneFor(t, nil).Try("", "render", "--check").Code))
		contains(t, render(p), "everyone signs in again")
		for _, earlier := range used {
			must(t, differs(false, key(p) == earlier))
		}
		p.commit("Render")
		contains(t, p.cloneFor(t, nil).Croft("render", "--check"), "up to date")
	}

	t.Run("a reverted change", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		promote(p)
		contains(t, render(p), "Once this is pushed, everyone signs in again, because of the change to kim.")
		second := key(p)
		p.commit("Promote kim")
		p.git("revert", "HEAD")
		noticesUndo(t, p, first, second)
	})

	t.Run("a reverted addition that is reverted again", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.git("revert", "HEAD")
		p.git("revert", "HEAD")
		noticesUndo(t, p, first)
	})

	t.Run("a reverted sign-out", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		contains(t, p.Croft("users", "sign-out"), "nobody is signed out yet", "passkey", "15 minutes", "Grafana")
		second := key(p)
		must(t, differs(false, second == first))
		p.commit("Sign out")
		p.git("revert", "HEAD")
		noticesUndo(t, p, first, second)
	})

	t.Run("a merge of two sides that ended them", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.git("checkout", "-b", "other")
		p.Croft("users", "sign-out")
		theirs := key(p)
		p.commit("Sign out")
		p.git("checkout", "main")
		promote(p)
		p.render()
		ours := key(p)
		p.commit("Promote kim")
		p.conflict("merge", "other")
		p.Croft("secrets", "merge")
		merged := key(p)
		p.Croft("secrets", "merge")
		p.render()
		p.commit("Merge")
		must(t, differs(merged, key(p)))
		must(t, differs(false, merged == ours || merged == theirs || merged == first))
		contains(t, p.Croft("render", "--check"), "up to date")
	})

	t.Run("a merge of two sides that added people ends none", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.git("checkout", "-b", "other")
		p.Edit(kimsEntry, kimsEntry+"  lee: {email: lee@example.com, groups: [users]}\n")
		p.render()
		p.commit("Add lee")
		p.git("checkout", "main")
		p.Edit(kimsEntry, "  ann: {email: ann@example.com, groups: [users]}\n"+kimsEntry)
		p.render()
		p.commit("Add ann")
		p.conflict("merge", "other")
		p.Croft("secrets", "merge")
		p.render()
		p.commit("Merge")
		must(t, differs(first, key(p)))
		contains(t, p.Croft("render", "--check"), "up to date")
	})

	t.Run("a change needs the key, and a new user does not", func(t *testing.T) {
		p := origin.cloneFor(t, nil)
		p.Edit("  kim:", "  lee: {email: lee@example.com, groups: [users]}\n  kim:")
		p.Croft("render")
		contains(t, p.Croft("render", "--check"), "up to date")
		promote(p)
		p.Refused("render", "end the sessions", "age key")
		must(t, differs(1, p.Try("", "render", "--check").Code))
	})

	t.Run("a rename and another provider say what they cost", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.Edit("  kim:", "  kay:")
		contains(t, render(p), "looks like a rename", "users link kay", "change the name back to kim",
			"grafana refuses kay", "psql grafana")
		p.Edit("", withDex)
		contains(t, render(p), "auth.provider was pocket-id", "passkeys no longer work", "grafana refuses everyone")
		must(t, differs(false, strings.Contains(render(p), "grafana refuses")))
	})
}

func TestANewPasswordEndsTheSessionsInInfisicalToo(t *testing.T) {
	t.Parallel()
	p := newSyncedPlatform(t)
	p.Edit("", withDex)
	contains(t, p.Try("", "render", "--no-check").Stderr, "sessions end only once Infisical has", "sync --overwrite")
	p.sync(1, "--check")
	p.sync(0, "--overwrite")
	before := p.clusterSecret(secrets.SessionKey.Name)
	p.Croft("secrets", "rotate", "users/admin", "--cluster")
	must(t, differs(false, p.clusterSecret(secrets.SessionKey.Name) == before))
	p.sync(0, "--check")
}

func TestALinkOfFifteenMinutesIsRaisedWithAWarning(t *testing.T) {
	t.Parallel()
	p, id := renderedPlatform(t)
	p.pointAtCluster(id)
	const warning = "--ttl is raised to 16m"
	contains(t, p.Try("", "users", "link", "admin", "--ttl=15m").Stderr, warning)
	must(t, differs(false, strings.Contains(p.Try("", "users", "link", "admin", "--ttl=16m").Stderr, warning)))
}
