package tree

import (
	"strings"

	"github.com/croft/croft/internal/tree/checkout"
)

// secretEntries says which secrets each key of the Secret holds.
func (s stageSecret) secretEntries() (entries []checkout.SecretEntry) {
	for _, e := range s.entries {
		described := checkout.SecretEntry{Key: e.key, IsFile: strings.Contains(e.value, "\n")}
		for _, m := range marksIn(e.value) {
			if m.kind == secretMark {
				described.Secrets = append(described.Secrets, m.name)
			}
		}
		entries = append(entries, described)
	}
	return entries
}
