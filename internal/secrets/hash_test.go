package secrets_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// passwordsOf lists the secrets of so many users, who are named u0, u1 and so on.
func passwordsOf(users int) (list []plan.Secret) {
	for i := range users {
		password := plan.UserPassword(fmt.Sprint("u", i))
		hash := plan.Secret{Name: fmt.Sprint("bcrypt/u", i), Recipe: plan.Bcrypt, From: password.Name}
		list = append(list, password, hash)
	}
	return list
}

func TestAHashFollowsAnEditedPasswordAndIsOtherwiseKept(t *testing.T) {
	for _, hasChecksums := range []bool{true, false} {
		values, list := secrets.Values{}, passwordsOf(2)
		must(t, values.Fill(list))
		if !hasChecksums {
			maps.DeleteFunc(values, func(name, _ string) bool { return secrets.IsNote(name) })
		}
		untouched := values["bcrypt/u1"]
		values["users/u0"] = "edited with sops"
		must(t, values.Fill(list))
		must(t, bcrypt.CompareHashAndPassword([]byte(values["bcrypt/u0"]), []byte("edited with sops")))
		if values["bcrypt/u1"] != untouched {
			t.Error("a hash that fitted was made again")
		}
	}
}

func TestAnEditedPasswordThatCannotBeUsedIsRefusedAndNotShown(t *testing.T) {
	for _, edited := range []string{"hunter2", "hunter2 and a line break\n", strings.Repeat("hunter2", 11)} {
		err := secrets.Values{"users/u0": edited}.Fill(passwordsOf(1))
		text := fmt.Sprint(err)
		if !strings.Contains(text, "secrets set users/u0") || strings.Contains(text, "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestManyHashesShowProgressOnlyTheFirstTime(t *testing.T) {
	values, list := secrets.Values{}, passwordsOf(21)
	var progress strings.Builder
	must(t, values.FillWithProgress(list, &progress))
	must(t, values.FillWithProgress(list, &progress))
	if got := progress.String(); got != "Hashing 21 passwords\nHashed 21 of 21 passwords\n" {
		t.Errorf("the progress is %q", got)
	}
	must(t, bcrypt.CompareHashAndPassword([]byte(values["bcrypt/u20"]), []byte(values["users/u20"])))
}

func BenchmarkHash500Passwords(b *testing.B) {
	list := passwordsOf(500)
	for b.Loop() {
		if err := (secrets.Values{}).Fill(list); err != nil {
			b.Fatal(err)
		}
	}
}
