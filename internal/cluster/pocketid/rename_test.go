package pocketid

import (
	"slices"
	"testing"
)

func TestARenameIsReportedWithTheWayToANewPasskey(t *testing.T) {
	s, want := newSite(t), household()
	s.sync(want)
	want.Users[1].Name = "kimberly"
	const hint = "released the address of kim; if kimberly is their new name, their passkeys stay with the old one, " +
		"so run: croft users link kimberly"
	if reported := s.sync(want); !slices.Contains(reported, hint) {
		t.Errorf("it reports %q", reported)
	}
}
