package secrets_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

func household() secrets.People {
	return secrets.People{Provider: "dex", Groups: []string{"users", "family"}, Users: []plan.User{
		{Name: "ann", Email: "ann@example.com", Groups: []string{"administrators"}},
		{Name: "kim", Email: "kim@example.com", Groups: []string{"users", "family"}},
	}}
}

func TestOnlyAChangeToSomeoneEndsTheSessions(t *testing.T) {
	type (
		people = *secrets.People
		values = secrets.Values
		change = secrets.PeopleChange
	)
	kim, lee := change{Changed: []string{"kim"}}, plan.User{Name: "lee", Email: "lee@example.com"}
	for name, test := range map[string]struct {
		edit func(people, values)
		want change
	}{
		"nothing":           {func(people, values) {}, change{}},
		"a new user":        {func(p people, _ values) { p.Users = append(p.Users, lee) }, change{}},
		"a group signs in":  {func(p people, _ values) { p.Groups = append(p.Groups, "guests") }, change{}},
		"the users' order":  {func(p people, _ values) { slices.Reverse(p.Users) }, change{}},
		"the groups' order": {func(p people, _ values) { slices.Reverse(p.Users[1].Groups) }, change{}},
		"an address":        {func(p people, _ values) { p.Users[1].Email = "new@example.com" }, kim},
		"a user's groups":   {func(p people, _ values) { p.Users[1].Groups = []string{"users"} }, kim},
		"a removal":         {func(p people, _ values) { p.Users = p.Users[:1] }, kim},
		"a password":        {func(_ people, v values) { v["users/kim"] = "edited with sops" }, kim},
		"a group is let out": {
			func(p people, _ values) { p.Groups = p.Groups[:1] }, change{Changed: []string{"the group family"}},
		},
		"the provider": {
			func(p people, _ values) { p.Provider = "pocket-id" },
			change{Changed: []string{"ann", "kim"}, FormerProvider: "dex"},
		},
		"a name": {
			func(p people, _ values) { p.Users[1].Name = "kay" },
			change{Changed: kim.Changed, Handovers: []secrets.Handover{
				{Email: "kim@example.com", From: "kim", To: "kay", LooksLikeRename: true},
			}},
		},
		"an address that passes on": {
			func(p people, _ values) {
				p.Users[1].Email = "new@example.com"
				p.Users = append(p.Users, plan.User{Name: "lee", Email: "Kim@example.com"})
			},
			change{Changed: kim.Changed, Handovers: []secrets.Handover{
				{Email: "Kim@example.com", From: "kim", To: "lee"},
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			v, edited := values{}, household()
			must(t, v.Fill([]plan.Secret{secrets.SessionKey, secrets.SessionDigest, plan.UserPassword("kim")}))
			v.FollowPeople(household())
			before := maps.Clone(v)
			test.edit(&edited, v)
			if diff := cmp.Diff(test.want, v.FollowPeople(edited)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if again := v.FollowPeople(edited); len(again.Changed) > 0 {
				t.Errorf("the same people again are the change %+v", again)
			}
			shouldEnd := len(test.want.Changed) > 0
			if shouldEnd {
				v["users/kim"] = before["users/kim"]
				v.FollowPeople(household())
			}
			for _, secret := range []string{secrets.SessionKey.Name, secrets.SessionDigest.Name} {
				if isNew := v[secret] != before[secret]; isNew != shouldEnd {
					t.Errorf("%s is new: %t", secret, isNew)
				}
			}
		})
	}
}
