package repo

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/textfile"
	"github.com/croft/croft/internal/tree/checkout"
	"github.com/croft/croft/internal/tree/hosts"
)

// A usedToken is an agent token that a render has written for the nodes.
type usedToken struct {
	value string
	// place says where it still is, and remedy is the command that brings it back from there.
	place, remedy string
}

// findUsedToken finds the token of the last render in this folder. A fresh clone has none, and there it takes that of
// the branch that is merged into, or else of the last committed render. The value is empty if nothing shows one.
func findUsedToken(dir, croft string, h history.History) usedToken {
	name := kube.AgentToken.Name
	privateFiles, _ := fs.Glob(os.DirFS(dir), path.Join(hosts.Folder, "*", "private", "values.conf"))
	for _, private := range privateFiles {
		file := filepath.Join(dir, private)
		text, _ := textfile.Load(file, textfile.MiB) // one that cannot be read shows nothing
		if token := hosts.TokenIn(text); token != "" {
			const remedy = `grep AGENT_TOKEN %q | cut -d"'" -f2 | %s secrets set %s --cluster`
			return usedToken{token, private, fmt.Sprintf(remedy, file, croft, name)}
		}
	}
	version := lastRenderedSecrets(h)
	if merge, merged := h.Merge(sopsfile.FileName); merged && h.At(merge.Ours.Commit, checkout.RecordName).Text != "" {
		version = merge.Ours
	}
	if !sopsfile.Holds(version.Text, name) {
		return usedToken{}
	}
	token, _ := Keys(dir).ValueIn(version.Text, name) // a version from before this operator came cannot be read
	remedy := fmt.Sprintf("%s secrets merge %.12s --theirs %s", croft, version.Commit, name)
	return usedToken{token, h.Describe(version), remedy}
}

// lastRenderedSecrets returns the secrets file as the last committed render had it. Its text is empty if there is none.
func lastRenderedSecrets(h history.History) history.Version {
	rendered := h.LastChange(checkout.RecordName)
	if rendered == "" {
		return history.Version{}
	}
	return h.At(rendered, sopsfile.FileName)
}

// UsedToken returns the agent token that the nodes were given, or "" if nothing shows one.
func UsedToken(dir string) string { return findUsedToken(dir, "", history.Open(dir)).value }

// checkToken fails if the agent token is not the one that the nodes were given, as after an edit with sops or a merge,
// unless RenewSecrets names it.
func (r Repository) checkToken(store *sopsfile.Store, h history.History) error {
	name := kube.AgentToken.Name
	if !store.Has(name) {
		return nil
	}
	isAccepted := slices.Contains(r.RenewSecrets, name)
	values, err := store.Load()
	if err != nil {
		// The nodes' files would be written for a token that nobody has compared.
		if isAccepted || slices.Contains(store.ChangedSince(lastRenderedSecrets(h).Text), name) {
			return fmt.Errorf("check that %s is still the one that the nodes have: %w", name, err)
		}
		return nil
	}
	used := findUsedToken(r.Dir, r.Croft, h)
	hasChanged := used.value != "" && used.value != values[name]
	switch {
	case isAccepted && !hasChanged:
		return fmt.Errorf("--new-secret: %s is neither lost nor changed; run the command without that flag", name)
	case isAccepted || !hasChanged:
		return nil
	}
	return fmt.Errorf("nothing was written, because %s has changed: %s.\n"+
		"The earlier one is in %s. Bring it back with:\n  %s\n"+
		"Only if the server is yet to be installed, or was first installed with the present one, accept it with:\n"+
		"  %s render %s",
		name, kube.AgentToken.Fixed, used.place, used.remedy, r.Croft, secrets.RenewalFlags([]string{name}))
}

// lostToRenew is RenewSecrets without an agent token that is there, of which [Repository.checkToken] is the judge.
func (r Repository) lostToRenew(store *sopsfile.Store) []string {
	return slices.DeleteFunc(slices.Clone(r.RenewSecrets), func(name string) bool {
		return name == kube.AgentToken.Name && store.Has(name)
	})
}
