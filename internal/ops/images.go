package ops

import (
	"context"

	"github.com/croft/croft/internal/local"
)

// A RemovedImage is an image that is no longer stored on this machine.
type RemovedImage struct {
	Name string
	// Size is how many bytes it would take to download again.
	Size int64
}

// PruneImages removes those of a rehearsal's or the server's images that no app in croft.yaml would run, that no
// container runs, and that no rollback needs. It returns those that it has removed even if it fails for others.
func (p Project) PruneImages(ctx context.Context, onServer bool) ([]RemovedImage, error) {
	target, err := p.onThisMachine(onServer)
	if err != nil {
		return nil, err
	}
	wanted, err := target.platformWithAllImages()
	if err != nil {
		return nil, err
	}
	cache, err := programCache()
	if err != nil {
		return nil, err
	}
	options := local.Options{Cache: cache, Display: p.Frontend.NewDisplay()}
	images, err := target.state.PruneImages(ctx, wanted, options)
	var removed []RemovedImage
	for _, image := range images {
		removed = append(removed, RemovedImage(image))
	}
	return removed, err
}

func (t localTarget) platformWithAllImages() (local.Platform, error) {
	if t.state.Server {
		s, config, err := servedSpec(t.state)
		if err != nil {
			return local.Platform{}, err
		}
		return t.serverPlatform(s, config), nil
	}
	s, _, err := t.localSpec()
	if err != nil {
		return local.Platform{}, err
	}
	// An image stays even while only up --images would run it.
	s.Up.Images = true
	return t.localPlatform(s, local.Choice{})
}
