package rendered

import (
	"strings"

	"github.com/croft/croft/internal/secrets/authority"
)

// ownRoots returns what a bundle holds before the public roots, which it has to end in.
func ownRoots(t tester, bundle string) string {
	t.Helper()
	own, rest, found := strings.Cut(bundle, authority.PublicRoots())
	if !found || strings.TrimSpace(rest) != "" {
		t.Fatalf("the bundle does not end in the public roots: %.200q", bundle)
	}
	return strings.TrimRight(own, "\n")
}
