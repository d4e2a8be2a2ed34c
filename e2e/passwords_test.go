package e2e

import (
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
)

const (
	kimsEntry = "  kim: {email: kim@example.com, groups: [users]}\n"
	withDex   = "auth: {provider: dex}\n"
)

func (p *platform) addKim()    { p.Edit("\nusers:\n", "\nusers:\n"+kimsEntry) }
func (p *platform) removeKim() { p.Edit(kimsEntry, "") }

func TestAClustersPasswordGoesWithItsUser(t *testing.T) {
	origin := makePlatform(t, "")
	origin.Write("croft.yaml", clonedSite+withDex)
	origin.Croft("init")
	origin.git("init", "--initial-branch", "main")
	origin.render()
	origin.commit("First")
	origin.addKim()
	origin.render()
	origin.commit("Add kim")
	admins, kims := origin.clusterSecret("users/admin"), origin.clusterSecret("users/kim")

	remove := func(p *platform) {
		p.removeKim()
		p.render()
	}
	commitRemoval := func(p *platform) {
		remove(p)
		p.commit("Remove kim")
	}
	mergeWith := func(p *platform, otherSide func()) {
		p.git("checkout", "-b", "other")
		otherSide()
		p.commit("Other")
		p.git("checkout", "main")
		commitRemoval(p)
		p.conflict("merge", "other")
		p.Croft("secrets", "merge")
		p.render()
		p.commit("Merge")
	}
	for name, takeKimOut := range map[string]func(*platform){
		"before a commit": remove,
		"in a commit":     commitRemoval,
		"without git": func(p *platform) {
			p.remove(".git")
			remove(p)
		},
		"by a revert": func(p *platform) { p.git("revert", "HEAD") },
		"across a merge that changes the password": func(p *platform) {
			mergeWith(p, func() { p.Croft("secrets", "rotate", "users/kim", "--cluster") })
		},
		"across a merge that adds an app": func(p *platform) { mergeWith(p, func() { p.addApp("zeta", "two") }) },
		"under Pocket ID": func(p *platform) {
			p.Edit(withDex, "")
			commitRemoval(p)
			p.Write("croft.yaml", p.Read("croft.yaml")+withDex)
		},
	} {
		t.Run("a removal "+name, func(t *testing.T) {
			p := origin.cloneFor(t, origin)
			takeKimOut(p)
			must(t, differs(false, strings.Contains(p.Read(secretsFile), "users/kim")))
			p.addKim()
			p.render()
			must(t, differs(false, p.clusterSecret("users/kim") == kims))
			must(t, differs(admins, p.clusterSecret("users/admin")))
			contains(t, p.Croft("render", "--check"), "up to date")
		})
	}

	t.Run("a reverted removal gives the password back", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		commitRemoval(p)
		p.git("revert", "HEAD")
		p.render()
		must(t, differs(kims, p.clusterSecret("users/kim")))
	})

	t.Run("a present user's password is still guarded", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		p.git("checkout", "HEAD~", "--", secretsFile)
		p.Refused("render", "users/kim, last in")
		p.git("checkout", "HEAD", "--", secretsFile)

		commitRemoval(p)
		p.addKim()
		must(t, differs(0, p.Try("the new person's", "secrets", "set", "users/kim", "--cluster").Code))
		p.render()
		added := p.commit("Add another kim")
		p.git("checkout", "HEAD~", "--", secretsFile)
		p.Refused("render", "users/kim, last in "+added)
		p.Croft("secrets", "merge")
		contains(t, p.clusterSecret("users/kim"), "the new person's")
	})

	t.Run("a password that is edited with sops reaches Dex", func(t *testing.T) {
		p := origin.cloneFor(t, origin)
		t.Setenv("SOPS_AGE_KEY_FILE", origin.Dir+".key")
		store, err := sopsfile.Open(p.Dir)
		must(t, err)
		_, err = store.Update(func(values secrets.Values) error {
			values["users/kim"] = "edited with sops"
			return nil
		})
		must(t, err)
		must(t, differs(1, p.Try("", "render", "--check").Code))
		p.render()
		hash := strings.TrimSpace(p.clusterSecret("bcrypt/kim"))
		must(t, bcrypt.CompareHashAndPassword([]byte(hash), []byte("edited with sops")))
	})
}

func TestALocalPasswordGoesWithItsUser(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.addKim()
	p.Up()
	admins, kims := p.Secret("users/admin"), p.Secret("users/kim")
	p.removeKim()
	p.Up()
	p.Refused("secrets get users/kim --local", "users/kim")

	p.addKim()
	again := p.Try("", "up", "--detach")
	must(t, differs(0, again.Code))
	contains(t, again.Stdout, "secrets get users/kim")
	must(t, differs(false, strings.Contains(again.Stderr, "users/kim")))
	must(t, differs(false, p.Secret("users/kim") == kims))
	must(t, differs(admins, p.Secret("users/admin")))
	p.SignedIn("kim")
}
