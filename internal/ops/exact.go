package ops

import (
	"context"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/programs/imageversion"
	"github.com/croft/croft/internal/spec"
)

// exactImage resolves a floating tag at its registry, as [imageversion.Exact] does, with any login that s has for it.
// s may be nil. The error is one line, which is safe to print. It may be called concurrently.
func (p Project) exactImage(ctx context.Context, s *spec.Spec, image string) (string, error) {
	var login imagelock.Login
	if s != nil && len(s.Registries) > 0 {
		login = p.registryLogins(platform.Production(s).Site, []string{image})[image]
	}
	return imageversion.Exact(ctx, image, login)
}
