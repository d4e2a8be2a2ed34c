package e2e

import (
	"strings"
	"testing"
)

// finishMerge renders and commits, and demands that a fresh clone finds the tree up to date.
func (p *platform) finishMerge(t *testing.T) {
	t.Helper()
	p.render()
	p.git("add", "--all")
	if markers, err := p.tryGit("grep", "--files-with-matches", "^<<<<<<<"); err == nil {
		t.Errorf("there are conflict markers in:\n%s", markers)
	}
	p.git("commit", "--allow-empty", "--message", "Merge")
	contains(t, p.Croft("render", "--check"), "up to date")
	contains(t, p.Croft("secrets", "merge"), "lacks nothing")
	contains(t, p.cloneFor(t, nil, "--depth", "1").Croft("render", "--check"), "up to date")
}

// passwordCiphertext returns database/one as the secrets file has it.
func (p *platform) passwordCiphertext() string {
	_, rest, _ := strings.Cut(p.Read(secretsFile), "\ndatabase/one: ")
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

func TestTwoOperatorsMerge(t *testing.T) {
	t.Parallel()
	origin, _ := newRepository(t)
	second := makePlatform(t, "")
	origin.Croft("operators", "add", second.recipient())
	origin.commit("Add an operator")
	clones := func(t *testing.T) (ours, theirs *platform) {
		t.Helper()
		t.Parallel()
		return origin.cloneFor(t, origin), origin.cloneFor(t, second)
	}
	// fetch commits both sides, and gives ours their commit as the branch "theirs".
	fetch := func(ours, theirs *platform) {
		ours.commit("Ours")
		theirs.commit("Theirs")
		ours.git("fetch", theirs.Dir, "main:theirs")
	}

	for _, command := range []string{
		"merge theirs", "-c merge.conflictStyle=diff3 rebase theirs", "cherry-pick theirs",
	} {
		t.Run(command, func(t *testing.T) {
			ours, theirs := clones(t)
			ourKey, theirKey := ours.addApp("alpha", "one"), theirs.addApp("zeta", "two")
			theirs.Croft("secrets", "rotate", "database/one")
			fetch(ours, theirs)
			ours.conflict(strings.Fields(command)...)
			ours.Refused("render", secretsFile+" has a merge conflict", "croft secrets merge")
			ours.Croft("secrets", "merge")
			ours.finishMerge(t)
			must(t, differs(ourKey, ours.clusterSecret(alphaKey)))
			must(t, differs(theirKey, ours.clusterSecret("random/zeta/KEY")))
			// The same ciphertext restarts no pod.
			must(t, differs(theirs.passwordCiphertext(), ours.passwordCiphertext()))
			contains(t, ours.Read(recordFile), `- "random/zeta/KEY"`, `database: "alpha"`, `database: "zeta"`)
		})
	}

	t.Run("a stash", func(t *testing.T) {
		ours, theirs := clones(t)
		ourKey, theirKey := ours.addApp("alpha", "one"), theirs.addApp("zeta", "two")
		theirs.commit("Theirs")
		ours.git("stash", "--include-untracked")
		ours.git("pull", theirs.Dir)
		ours.conflict("stash", "pop")
		ours.Croft("secrets", "merge")
		ours.finishMerge(t)
		must(t, differs(ourKey+theirKey, ours.clusterSecret(alphaKey)+ours.clusterSecret("random/zeta/KEY")))
	})

	t.Run("croft.yaml conflicts too, and a hand edit is kept", func(t *testing.T) {
		ours, theirs := clones(t)
		ours.addApp("alpha", "one")
		theirs.addApp("zeta", "one")
		fetch(ours, theirs)
		ours.conflict("merge", "theirs")
		ours.Refused("render", "croft.yaml:8: has a merge conflict", "croft secrets merge")
		ours.Croft("secrets", "merge")
		// Their app is dropped, but its data may exist.
		ours.git("checkout", "--ours", "croft.yaml")
		const edited = "nodes/core.k8s/two/ks.yaml"
		ours.Write(edited, ours.Read(edited)+"# mine\n")
		ours.Refused("render", edited+": was edited by hand")
		ours.git("checkout", edited)
		ours.finishMerge(t)
		contains(t, ours.Read(recordFile), "removed:\n  - {component: \"zeta\"")
		must(t, differs("", ours.gitOutput("ls-files", "nodes/core.k8s/zeta")))
	})

	t.Run("two values for one name", func(t *testing.T) {
		ours, theirs := clones(t)
		ours.addApp("alpha", "one")
		theirKey, ourPassword := theirs.addApp("alpha", "one"), ours.clusterSecret("database/alpha")
		fetch(ours, theirs)
		ours.conflict("merge", "theirs")
		conflicted := ours.Read(secretsFile)
		ours.Refused("secrets merge", "\n  database/alpha\n  "+alphaKey+"\n", `("Ours")`, `("Theirs")`)
		ours.Refused("secrets merge --theirs "+alphaKey, "\n  database/alpha\n")
		ours.Refused("secrets merge --theirs database/one", `no two values of a secret named "database/one"`)
		must(t, differs(conflicted, ours.Read(secretsFile)))
		ours.Croft("secrets", "merge", "--theirs", alphaKey, "--ours", "database/alpha")
		ours.finishMerge(t)
		must(t, differs(theirKey+ourPassword, ours.clusterSecret(alphaKey)+ours.clusterSecret("database/alpha")))
	})

	t.Run("a rotation that --ours would drop", func(t *testing.T) {
		ours, theirs := clones(t)
		ours.addApp("alpha", "one")
		theirs.Croft("secrets", "rotate", "random/two/KEY", "--yes")
		fetch(ours, theirs)
		ours.conflict("merge", "theirs")
		ours.takeOurs()
		ours.Refused("render --force", "has dropped one side's change", "\n  random/two/KEY\n")
		ours.Croft("secrets", "merge")
		ours.finishMerge(t)
		must(t, differs(theirs.clusterSecret("random/two/KEY"), ours.clusterSecret("random/two/KEY")))
	})

	for _, command := range []string{"merge -X ours theirs", "rebase -X theirs theirs"} {
		t.Run("no conflict, and a wrong digest, after "+command, func(t *testing.T) {
			ours, theirs := clones(t)
			ourKey := ours.addApp("alpha", "one")
			theirs.Croft("secrets", "rotate", "database/one")
			fetch(ours, theirs)
			ours.git(strings.Fields(command)...)
			ours.Refused("render", "fails its integrity check", "croft secrets merge")
			ours.Croft("secrets", "merge")
			ours.finishMerge(t)
			must(t, differs(ourKey, ours.clusterSecret(alphaKey)))
			must(t, differs(theirs.clusterSecret("database/one"), ours.clusterSecret("database/one")))
		})
	}

	for _, command := range []string{"merge", "rebase"} {
		t.Run("a removal outlasts a "+command, func(t *testing.T) {
			ours, theirs := clones(t)
			third := makePlatform(t, "")
			theirKey := theirs.addApp("zeta", "two")
			theirs.Croft("operators", "add", third.recipient())
			ours.Croft("operators", "remove", second.recipient())
			clusterKey, entry := ours.clusterSecret("cluster/age-key"), ours.passwordCiphertext()
			fetch(ours, theirs)
			ours.conflict(command, "theirs")
			const exposed = "so rotate or replace them:\n  database/zeta\n  random/zeta/KEY\n"
			contains(t, ours.Croft("secrets", "merge"), exposed)
			ours.finishMerge(t)

			must(t, differs(clusterKey, ours.clusterSecret("cluster/age-key")))
			must(t, differs(entry, ours.passwordCiphertext())) // so the data key is the new one
			must(t, differs(theirKey, ours.cloneFor(t, third).clusterSecret("random/zeta/KEY")))
			ours.cloneFor(t, second).Refused("secrets get database/one", "needs the age key")
			if files, err := ours.tryGit("grep", "--files-with-matches", second.recipient()); err == nil {
				t.Errorf("the removed operator is still in:\n%s", files)
			}
			contains(t, ours.Read(".sops.yaml"), third.recipient())
		})
	}

	for _, command := range []string{"merge", "rebase"} {
		t.Run("a newcomer's "+command+" of a branch from before they came", func(t *testing.T) {
			first, theirs := clones(t)
			theirKey := theirs.addApp("zeta", "two")
			third := makePlatform(t, "")
			first.Croft("operators", "add", third.recipient())
			first.commit("Add a third")
			ours := first.cloneFor(t, third)
			ours.addApp("alpha", "one")
			ours.git("add", "--all")
			ours.git("commit", "--amend", "--no-edit")
			theirs.commit("Theirs")
			ours.git("fetch", theirs.Dir, "main:theirs")
			ours.conflict(command, "theirs")
			ours.Croft("secrets", "merge")
			ours.finishMerge(t)
			must(t, differs(theirKey, ours.clusterSecret("random/zeta/KEY")))
		})
	}

	t.Run("each side removes another operator", func(t *testing.T) {
		t.Parallel()
		base, third, fourth := origin.cloneFor(t, origin), makePlatform(t, ""), makePlatform(t, "")
		base.Croft("operators", "add", third.recipient())
		base.Croft("operators", "add", fourth.recipient())
		base.commit("Add two more")
		ours, theirs := base.cloneFor(t, origin), base.cloneFor(t, second)
		ours.Croft("operators", "remove", third.recipient())
		theirs.Croft("operators", "remove", fourth.recipient())
		seenKeys := ours.clusterSecret("cluster/age-key") + theirs.clusterSecret("cluster/age-key")
		seenEntries := ours.passwordCiphertext() + theirs.passwordCiphertext()
		fetch(ours, theirs)
		ours.conflict("merge", "theirs")
		contains(t, ours.Croft("secrets", "merge"), "operators sync")
		ours.finishMerge(t)
		if strings.Contains(seenKeys, ours.clusterSecret("cluster/age-key")) {
			t.Error("a removed operator has seen the cluster's key")
		}
		if strings.Contains(seenEntries, ours.passwordCiphertext()) {
			t.Error("a removed operator has seen the data key")
		}
		for _, removed := range []*platform{third, fourth} {
			ours.cloneFor(t, removed).Refused("secrets get database/one", "needs the age key")
		}
		must(t, differs(origin.clusterSecret("database/one"), ours.cloneFor(t, second).clusterSecret("database/one")))
	})
}
