package pocketid

import (
	"errors"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/croft/croft/internal/cluster/pocketid/fake"
)

func TestEachCommandNamesWhyPocketIDRefusesIt(t *testing.T) {
	for name, test := range map[string]struct {
		upset func(*site)
		want  error
	}{
		"a wrong key":             {func(s *site) { s.api.Key = "another-key-entirely" }, errKey},
		"a wrong key and no user": {func(s *site) { s.api.Key, s.Users = "another-key-entirely", nil }, errKey},
		"no database":             {func(s *site) { s.DatabaseDown = true }, errDatabase},
		"a disabled static user":  {func(s *site) { s.StaticUser().Disabled = true }, ErrKeyUser},
		"a demoted static user":   {func(s *site) { s.StaticUser().IsAdmin = false }, ErrKeyUser},
	} {
		s := newSite(t)
		s.sync(household())
		test.upset(s)
		_, compareErr := s.api.Compare(t.Context(), household())
		_, linkErr := s.api.Link(t.Context(), "kim", time.Hour)
		for _, err := range []error{compareErr, linkErr, s.api.Sync(t.Context(), household(), func(string) {})} {
			if !errors.Is(err, test.want) {
				t.Errorf("%s gives %v, want %v", name, err, test.want)
			}
		}
	}
}

func TestDeletingTheStaticUserGivesTheKeyItsRightsBack(t *testing.T) {
	s := newSite(t)
	s.StaticUser().Disabled = true
	s.Users = slices.DeleteFunc(s.Users, func(u *fake.User) bool { return u.Disabled })
	s.sync(household())
	s.equal("the result", s.outline(), provisioned)
}

func TestEveryLinkHasACodeThatThePageAccepts(t *testing.T) {
	s := newSite(t)
	s.sync(household())
	for wanted, life := range map[time.Duration]time.Duration{
		time.Minute: 16 * time.Minute, 15 * time.Minute: 16 * time.Minute,
		901 * time.Second: 901 * time.Second, MaxLinkLife: MaxLinkLife,
	} {
		link, err := s.api.Link(t.Context(), "kim", wanted)
		if err != nil {
			t.Fatal(err)
		}
		s.equal("the life for "+wanted.String(), LinkLife(wanted), life)
		s.equal("the code's length for "+wanted.String(), len(path.Base(link)), fake.LongCode)
	}
}
