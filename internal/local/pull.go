package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/images"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/programs/imagelock"
)

const concurrentPulls = 3

var podmanProgram = plan.Program{Pin: "podman"}

// A wantedImage is an image of the plan, on its way into the store.
type wantedImage struct {
	// locked is its name with the digest that croft.lock has for it.
	locked string
	// download is set if the store lacked the image, so that it had to be fetched.
	download *images.Download
	// Image is set once it is in the store, and err if it cannot run here.
	images.Image
	err error
}

func (s State) imageStore(a account) images.Store {
	return images.Store{Dir: s.path(imagesDir), Account: a.user()}
}

func (s State) engine() podman.Client {
	return podman.Client{Socket: filepath.Join(filepath.Dir(s.controlSocket()), "engine")}
}

// startEngine has the daemon start the engine, unless it runs.
func (s State) startEngine(ctx context.Context, a account, program programs.Result) error {
	store := s.imageStore(a)
	if err := store.Create(); err != nil {
		return fmt.Errorf("make the folder for images: %w", err)
	}
	settings := podman.Settings{Bin: program.Bin, Store: store.Unpacked(), Account: a.user(), Server: s.Server}
	_, err := call[struct{}](ctx, s, "engine", settings)
	return err
}

// lockedImages returns the plan's images, each with the digest that the croft.lock in dir has for it.
func lockedImages(p *plan.Plan, dir string) (map[string]string, error) {
	locked := map[string]string{}
	for _, unit := range p.Units {
		for _, w := range unit.Workloads {
			if isContainer(&w) {
				locked[w.Program.Image] = ""
			}
		}
	}
	if len(locked) == 0 {
		return nil, nil
	}
	lock, err := imagelock.Load(dir)
	for name := range locked {
		locked[name] = lock.Apply(name)
	}
	return locked, err
}

// listImages fills in m.images, and reports whether the engine is worth obtaining.
func (m *machine) listImages() (needsEngine bool, err error) {
	locked, err := lockedImages(m.wanted, m.platform.Dir)
	if len(locked) == 0 || err != nil {
		return false, err
	}
	lacking := podman.Check(m.account.user())
	m.images = map[string]*wantedImage{}
	for name := range locked {
		m.images[name] = &wantedImage{locked: locked[name], err: lacking}
	}
	return lacking == nil, nil
}

// downloadImages fetches the images that the store lacks. It needs neither the daemon nor a lock.
func (m *machine) downloadImages(ctx context.Context, display *programs.Display) error {
	store := m.state.imageStore(m.account)
	values, _ := m.storedSecrets() // the up fails later if the file is damaged
	var group errgroup.Group
	group.SetLimit(concurrentPulls)
	for _, name := range slices.Sorted(maps.Keys(m.images)) {
		image := m.images[name]
		image.err = cmp.Or(image.err, m.programs[podmanProgram].Err)
		if image.err != nil {
			continue
		}
		if stored, found := store.Find(image.locked); found {
			image.Image = stored
			continue
		}
		group.Go(func() error {
			display.Report(programs.Event{Program: name, Phase: programs.Downloading})
			login := imagelock.LoginFor(m.wanted.Site, name, values, m.setCommand)
			download, err := store.Download(ctx, image.locked, login, func(received, needed int64) {
				detail := fmt.Sprintf("%d of %d MB", received/1e6, (needed+1e6-1)/1e6)
				display.Report(programs.Event{Program: name, Phase: programs.Downloading, Detail: detail})
			})
			image.download, image.err = &download, err
			if err != nil {
				display.Report(programs.Event{Program: name, Phase: programs.Failed, Err: err})
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), context.Cause(ctx))
}

// unpackImages starts the engine if any image can run, and has it unpack the downloads.
func (m *machine) unpackImages(ctx context.Context, display *programs.Display) error {
	for _, image := range m.images {
		if image.download == nil || image.err == nil {
			continue
		}
		// Another croft may have pulled the same image, and removed the folder that both were filling.
		if stored, found := m.state.imageStore(m.account).Find(image.locked); found {
			image.Image, image.err = stored, nil
		}
	}
	hasFailed := func(name string) bool { return m.images[name].err != nil }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(m.images)), hasFailed)
	if len(names) == 0 {
		return nil
	}
	engineErr := m.state.startEngine(ctx, m.account, m.programs[podmanProgram])
	for _, name := range names {
		image := m.images[name]
		image.err = engineErr
		if image.download == nil {
			continue
		}
		if image.err == nil && image.ID == "" {
			display.Report(programs.Event{Program: name, Phase: programs.Unpacking})
			image.Image, image.err = m.state.imageStore(m.account).Load(ctx, m.state.engine(), *image.download)
		}
		if image.err != nil {
			display.Report(programs.Event{Program: name, Phase: programs.Failed, Err: image.err})
		} else {
			display.Report(programs.Event{Program: name, Phase: programs.Done})
		}
	}
	return context.Cause(ctx)
}

// checkUpgrades fails if an app that works would be stopped only because its new image could not be pulled.
func (m *machine) checkUpgrades(running health.Components) error {
	var failures []error
	for _, unit := range m.wanted.Units {
		for _, w := range unit.Workloads {
			// One image that is missing would stop all of the app.
			name, image := unit.Name, m.images[w.Program.Image]
			works := func(c health.Component) bool { return componentOf(c.Name) == name && c.State == health.Ready }
			pullFailed := isContainer(&w) && image.download != nil && image.err != nil
			if pullFailed && slices.ContainsFunc(running, works) {
				failure := fmt.Errorf("nothing was changed, and %s runs as before: %w", name, image.err)
				failures = append(failures, failure)
			}
		}
	}
	return errors.Join(failures...)
}
