package installers

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

// Fills reports whether a key may be put into a ConfigMap or a Secret, since one installer names both.
func (e *Evidence) Fills(store fluxbuild.ID, key string) bool {
	return slices.ContainsFunc(e.scan().installers, func(i installer) bool {
		return i.names[normalize(store.Name)] && i.names[normalize(key)] && i.mentions(store.Type)
	})
}
