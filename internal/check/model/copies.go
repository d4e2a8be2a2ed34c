package model

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

// OtherCopyHas reports whether a second parent applies a Kustomization too, and gives its spec a field. Only the first
// copy is built, and which of them the cluster has cannot be told.
func (c *Cluster) OtherCopyHas(k *fluxbuild.Kustomization, field string) bool {
	return slices.ContainsFunc(c.OfType(fluxbuild.KustomizationType), func(other *fluxbuild.Object) bool {
		return other.ID == k.ID && other.Owner != k.Owner && other.Get("spec", field).Exists()
	})
}
