package ops

import (
	"context"

	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
)

// LockFile is where [Project.Pin] records the images' digests.
const LockFile = imagelock.FileName

// PinOptions says which images to ask the registries about.
type PinOptions struct {
	// Update asks again for the images that are locked already.
	Update bool
}

// Pin locks each image's tag to its digest, and returns what that has changed.
func (p Project) Pin(ctx context.Context, options PinOptions) ([]imagelock.Change, error) {
	r, err := p.loadRepository(platform.CheckCluster)
	if err != nil {
		return nil, err
	}
	images, err := r.tree.Images()
	if err != nil {
		return nil, r.locate(err)
	}
	lock, err := imagelock.Load(r.tree.Dir)
	if err != nil {
		return nil, err
	}
	lock, changes, err := lock.Resolve(ctx, images, options.Update)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	return changes, lock.Save(r.tree.Dir)
}
