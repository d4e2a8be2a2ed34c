package rules

import (
	"strings"
	"testing"
)

func TestARootOfAnotherOwnerIsDoubtedBesideOneOfOurs(t *testing.T) {
	root := func(folder, address string) string {
		instance := instanceFile(folder+"/flux.yaml", "fleet", folder)
		return strings.Replace(instance, "git.example.test/fleet", address, 1)
	}
	const (
		ours, theirs = "git.example.test/ann/fleet", "git.example.test/bob/fleet"
		mistake      = "Kustomization flux-system/apps depends on"
	)
	checkout := "bare\n" + strings.Replace(ourRemote, "fleet", "ann/fleet", 1) + clusterWithMistake
	for name, test := range map[string]struct{ address, sibling, want string }{
		"beside ours":       {theirs, ours, "its source is the repository " + theirs + ", while clusters/new follows"},
		"in a plain fork":   {theirs, theirs, "error: " + mistake},
		"ours":              {ours, theirs, "error: " + mistake},
		"a mirror far away": {"mirror.example.test/bob/fleet", ours, "error: " + mistake},
	} {
		t.Run(name, func(t *testing.T) {
			archive := checkout + root("clusters/test", test.address) + root("clusters/new", test.sibling)
			expect(t, outcome(t, archive), mistake, test.want)
		})
	}
}
