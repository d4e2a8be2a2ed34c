package secrets_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

func TestAnObscuredPasswordChangesOnlyWithItsSource(t *testing.T) {
	obscured := supplied.AsPassword()
	all, values := []plan.Secret{obscured, supplied}, secrets.Values{}
	must(t, values.Fill(all))
	if len(values) > 0 {
		t.Errorf("with no source it is %q", values)
	}
	seen := map[string]bool{"": true}
	for _, change := range []func(){
		func() { must(t, values.Set(supplied, "first", all)) },
		func() { must(t, values.Set(supplied, "second", all)) },
		func() { values[supplied.Name] = "edited with sops" },
	} {
		change()
		must(t, values.Fill(all))
		made := values[obscured.Name]
		must(t, values.Fill(all))
		if seen[made] || values[obscured.Name] != made {
			t.Errorf("%q is obscured as %q and then as %q", values[supplied.Name], made, values[obscured.Name])
		}
		seen[made] = true
	}
	if err := values.Set(obscured, "x", all); err == nil || !strings.Contains(err.Error(), "set that instead") {
		t.Errorf("setting it directly: %v", err)
	}
}

func TestAKeyThatFilesMayBeEncryptedWithCannotBeReplaced(t *testing.T) {
	for _, key := range []plan.Secret{supplied, {Name: "remotes/box/password", Recipe: plan.CryptKey}} {
		all, values := []plan.Secret{key.AsCryptKey(), key}, secrets.Values{}
		must(t, values.Set(key, "a typo", all))
		must(t, values.Set(key, "before any render", all))
		must(t, values.Fill(all))
		before := maps.Clone(values)
		must(t, values.Set(key, "before any render", all))
		err := values.Set(key, "hunter2", all)
		if err == nil || !strings.Contains(err.Error(), "a new ((secret.NAME))") || !maps.Equal(values, before) {
			t.Errorf("replacing %s: %v", key.Name, err)
		}
	}
}
