package secrets_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

var (
	own      = plan.RandomSecret("notes", "KEY", plan.Random)
	cryptKey = plan.Secret{Name: "remotes/box/password", Recipe: plan.CryptKey}
	kinds    = append([]plan.Secret{
		own, token.AsPassword(), cryptKey, cryptKey.AsCryptKey(), plan.BackupPassword, plan.DeployKey,
	}, all...)
)

func filled(t *testing.T) secrets.Values {
	t.Helper()
	values := secrets.Values{supplied.Name: "hunter2"}
	must(t, values.Fill(kinds))
	_, err := values.FillAuthority("example.com")
	must(t, err)
	return values
}

func TestRotationChangesASecretAndWhatIsDerivedFromIt(t *testing.T) {
	values := filled(t)
	for secret, want := range map[plan.Secret][]string{
		own:      {own.Name},
		token:    {token.AsPassword().Name, token.Name},
		password: {hash.Name, password.Name},
	} {
		before := maps.Clone(values)
		must(t, values.Rotate(secret, kinds))
		changed := slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool {
			return values[name] == before[name] || secrets.IsNote(name)
		})
		if !slices.Equal(changed, want) {
			t.Errorf("rotating %s changes %q, want %q", secret.Name, changed, want)
		}
		for _, name := range changed {
			if len(values[name]) != len(before[name]) {
				t.Errorf("%s was like %q, and is %q", name, before[name], values[name])
			}
		}
	}
	must(t, bcrypt.CompareHashAndPassword([]byte(values[hash.Name]), []byte(values[password.Name])))
}

func TestARotationThatWouldLoseSomethingIsRefusedWithTheReason(t *testing.T) {
	before := filled(t)
	for secret, want := range map[plan.Secret]string{
		plan.BackupPassword:                 "every snapshot is encrypted with it",
		own.FixedBecause("it signs things"): "it signs things",
		cryptKey:                            "a remote's files are encrypted with it",
		cryptKey.AsCryptKey():               "it is derived from remotes/box/password",
		hash:                                "it is derived from users/admin",
		supplied:                            "croft secrets set KEY",
		plan.AuthorityKey:                   "every device that trusts the CA",
		plan.AuthorityCertificate:           "every device that trusts the CA",
		plan.DeployKey:                      "add it at the git host",
	} {
		values := maps.Clone(before)
		err := values.Rotate(secret, kinds)
		prefix := secret.Name + " cannot be rotated: "
		if err == nil || !strings.HasPrefix(err.Error(), prefix) || !strings.Contains(err.Error(), want) {
			t.Errorf("rotating %s: got %v, want %q", secret.Name, err, want)
		}
		if !maps.Equal(values, before) {
			t.Errorf("rotating %s changed something", secret.Name)
		}
	}
}
