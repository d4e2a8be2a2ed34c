package secrets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

// IsDerived reports whether a secret can be made again from another, with nothing lost. The CA's certificate cannot:
// it is made together with its key.
func IsDerived(secret plan.Secret) bool {
	return secret.Recipe == plan.Bcrypt || secret.Recipe == plan.Digest || isObscured(secret)
}

// IsGenerated reports whether croft makes a secret at random, so that making it again gives another value.
func IsGenerated(secret plan.Secret) bool {
	return secret.Recipe != plan.Supplied && !IsDerived(secret)
}

// SourceOf returns the name of the secret that a stored one belongs with, or else the name itself. It needs no plan.
func SourceOf(name string) string {
	switch kind, rest, _ := strings.Cut(name, "/"); {
	case name == plan.AuthorityCertificate.Name:
		return plan.AuthorityKey.Name
	case name == SessionDigest.Name || IsSessionNote(name):
		return SessionKey.Name
	case IsHash(name) || IsNote(name):
		return plan.UserPassword(rest).Name
	case kind == "obscured" || kind == "obscured-key":
		return rest
	}
	return name
}

// CheckRenewal fails if the user asks for a new value of a secret that is not among the lost ones.
func CheckRenewal(lost, renew []string) error {
	for _, name := range renew {
		if !slices.Contains(lost, name) {
			return fmt.Errorf("--new-secret: no generated secret named %q is lost%s; run the command without that flag",
				name, suggest.Hint(name, lost))
		}
	}
	return nil
}

// RenewalFlags spells the flags that accept new values for lost secrets.
func RenewalFlags(names []string) string {
	return "--new-secret " + strings.Join(names, " --new-secret ")
}
