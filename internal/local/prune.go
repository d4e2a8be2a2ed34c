package local

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/croft/croft/internal/local/images"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// PruneImages removes the stored images that neither the platform's definitions nor its running containers use, and
// that no rollback would.
func (s State) PruneImages(ctx context.Context, platform Platform, options Options) ([]images.Removed, error) {
	if !s.has(imagesDir) {
		return nil, nil
	}
	p, err := platform.Plan()
	if err != nil {
		return nil, err
	}
	named, err := lockedImages(p, platform.Dir)
	if err != nil {
		return nil, err
	}
	account, err := programsAccount()
	if err != nil {
		return nil, err
	}
	program := obtainOne(ctx, podmanProgram, options)
	if program.Err != nil {
		return nil, program.Err
	}

	changing, err := s.change(ctx)
	if err != nil {
		return nil, err
	}
	defer changing.Close()
	// Only a daemon has an engine, so one with nothing else to run is started if need be.
	if _, err := s.outlastStop(ctx); errors.Is(err, ErrNotRunning) {
		daemonCtx, stop := context.WithCancel(ctx)
		defer stop()
		ended, err := s.startDaemon(daemonCtx, false)
		if err != nil {
			return nil, err
		}
		defer func() { stop(); <-ended }()
	}
	if err := s.startEngine(ctx, account, program); err != nil {
		return nil, err
	}
	running, err := call[[]string](ctx, s, "images", struct{}{})
	if err != nil {
		return nil, err
	}
	former, err := s.rollbackImages()
	if err != nil {
		return nil, err
	}
	return s.imageStore(account).Prune(ctx, s.engine(), slices.Collect(maps.Values(named)), append(running, former...))
}

func obtainOne(ctx context.Context, program plan.Program, options Options) programs.Result {
	defer options.Display.Close()
	return options.Cache.Obtain(ctx, []plan.Program{program}, options.Display.Report)[program]
}

// images lists the ids of the images that the daemon is to run, whether or not they run at this moment.
func (d *daemon) images(context.Context, struct{}) (ids []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.desired.Processes {
		if p.Container != nil {
			ids = append(ids, p.Container.Image)
		}
	}
	return ids, nil
}
