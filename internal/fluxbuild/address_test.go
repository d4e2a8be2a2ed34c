package fluxbuild

import "testing"

func TestAddressOfLeavesOutLogins(t *testing.T) {
	for _, url := range []string{
		"https://me:hunter2@example.test/us/fleet.git",
		"https://me@example.test:hunter2@example.test/us/fleet",
		"ssh://git@example.test:22/us/fleet",
		"git@example.test:us/fleet.git",
		"https://example.test/us/fleet.git?token=hunter2",
	} {
		if got := addressOf(url); got != "example.test/us/fleet" {
			t.Errorf("addressOf(%q) = %q", url, got)
		}
	}
}
