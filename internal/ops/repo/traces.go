package repo

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree/checkout"
)

// traces finds what a missing secret has left in the folder. They matter where the history of the secrets file does not
// have it: without git, before a commit, in a shallow clone, and after a rebase or a squash.
type traces struct {
	Repository
	store      *sopsfile.Store
	comparison *checkout.Comparison
	history    history.History
}

// showUseOf reports whether an earlier render must have used a secret.
func (t traces) showUseOf(secret plan.Secret) bool {
	switch {
	case slices.Contains(t.comparison.RecordedSecrets(), secret.Name):
		return true
	case secret.Recipe == plan.Supplied:
		// A render stops over it in any case.
		return false
	}
	return t.hasCompanion(secret) || t.ownerWasRendered(secret) || t.wasSealed(secret)
}

// hasCompanion reports whether the file has a secret that is made from this one, or together with it.
func (t traces) hasCompanion(secret plan.Secret) bool {
	source := secrets.SourceOf(secret.Name)
	return slices.ContainsFunc(t.store.Names(), func(name string) bool { return secrets.SourceOf(name) == source })
}

// ownerWasRendered stands in for the list of secrets in a record that has none. It knows those that a component has
// from its first render.
func (t traces) ownerWasRendered(secret plan.Secret) bool {
	recorded := t.comparison.RecordedLocations()
	if len(recorded) == 0 || len(t.comparison.RecordedSecrets()) > 0 {
		return false
	}
	return secret == kube.AgentToken || slices.ContainsFunc(t.Plan.Units, func(unit plan.Unit) bool {
		return slices.ContainsFunc(holdings.Of(recorded, unit.Name), func(l holdings.Location) bool {
			isItsPassword := l.Database != "" && secret.Name == "database/"+unit.Name
			return isItsPassword || secret.Fixed != "" && slices.Contains(unit.Secrets, secret)
		})
	})
}

// wasSealed reports whether a Secret that the record does not account for has the key that would hold the secret.
func (t traces) wasSealed(secret plan.Secret) bool {
	recordListsSecrets := len(t.comparison.RecordedSecrets()) > 0
	for _, change := range t.comparison.Changes {
		isAccountedFor := recordListsSecrets && change.Kind == checkout.Changed && !change.Edited && !change.Foreign
		for _, entry := range t.comparison.Entries(change.Path) {
			holdsOnlyIt := !entry.IsFile && slices.Equal(slices.Compact(entry.Secrets), []string{secret.Name})
			if !isAccountedFor && holdsOnlyIt && hasEncryptedKey(t.lastText(change), entry.Key) {
				return !t.hasPredecessor(secret)
			}
		}
	}
	return false
}

// lastText returns a file as it is or, if it has been deleted, as git's index or HEAD has it.
func (t traces) lastText(change checkout.Change) string {
	if change.Kind != checkout.Added {
		return string(change.Old)
	}
	return t.history.Tracked(change.Path)
}

func hasEncryptedKey(sealed, key string) bool {
	return regexp.MustCompile(`(?m)^ +["']?` + regexp.QuoteMeta(key) + `["']?: ["']?ENC\[`).MatchString(sealed)
}

// hasPredecessor reports whether the file has a secret that nothing reads any more, and that an edit of croft.yaml may
// have replaced by this one: a supplied one, or another of the same app's.
func (t traces) hasPredecessor(secret plan.Secret) bool {
	planned := t.Secrets()
	return slices.ContainsFunc(t.store.Names(), func(name string) bool {
		isRead := slices.ContainsFunc(planned, func(other plan.Secret) bool { return other.Name == name })
		isSibling := strings.HasPrefix(name, "random/") && path.Dir(name) == path.Dir(secret.Name)
		return !isRead && (isSibling || !strings.Contains(name, "/"))
	})
}
