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

// PruneImages removes the images on this machine that no app in croft.yaml would run, and that no container runs. It
// returns those that it has removed even if it fails for others.
func (p Project) PruneImages(ctx context.Context) ([]RemovedImage, error) {
	s, _, err := p.localSpec()
	if err != nil {
		return nil, err
	}
	// An image stays even while only up --images would run it.
	s.Up.Images = true
	wanted, err := p.localPlatform(s, local.Choice{})
	if err != nil {
		return nil, err
	}
	state, err := p.state()
	if err != nil {
		return nil, err
	}
	cache, err := programCache()
	if err != nil {
		return nil, err
	}
	images, err := state.PruneImages(ctx, wanted, local.Options{Cache: cache, Display: p.Frontend.NewDisplay()})
	var removed []RemovedImage
	for _, image := range images {
		removed = append(removed, RemovedImage(image))
	}
	return removed, err
}
