package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/notify"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
)

// ServeOptions says how to run the server.
type ServeOptions struct {
	// Detach leaves it running in the background.
	Detach bool
	// Install has systemd run it from now on, with this croft. An installed server is always in the background.
	Install bool
	// NoBackup upgrades apps without backing them up first.
	NoBackup bool
	// LeaveData, StartEmpty and RenewSecrets are as in [UpOptions].
	LeaveData, StartEmpty, RenewSecrets []string
}

// A serverInput is what a server is given from its project's folder.
type serverInput struct {
	// spec is disclosed, and in its server's form.
	spec *spec.Spec
	// files holds croft.yaml and all that goes with it, by path.
	files map[string][]byte
	lock  imagelock.Lock
	// secrets holds the values that the server needs, and newSecrets names those that have just been made.
	secrets    secrets.Values
	newSecrets []string
}

// Serve runs the platform for real on this machine, or applies what has changed to the server that runs. If it starts
// the server without Detach, it returns only once that has stopped.
func (p Project) Serve(ctx context.Context, options ServeOptions, events UpEvents) error {
	state, err := p.stateToServe(options.Install)
	if err != nil {
		return err
	}
	if options.Install || state.Installed {
		return p.withSudo().serveInstalled(ctx, state, options, events)
	}
	input, err := p.readServerInput(state, options.RenewSecrets)
	if err != nil {
		return err
	}
	dir, err := p.Path()
	if err != nil {
		return err
	}
	return p.serveInput(ctx, state, dir, input, options, events)
}

// serveInput stores what has been read from a folder as a config of the server's, and applies it.
func (p Project) serveInput(
	ctx context.Context, state local.State, dir string, input serverInput, options ServeOptions, events UpEvents,
) error {
	if err := checkEntrances(ctx, state, input.spec); err != nil {
		return err
	}
	// From here on, neither the project's folder nor the operator's key is needed.
	if err := state.Assign(ctx, input.spec.Name, dir); err != nil {
		return err
	}
	records := newServerRecords(state, input.spec)
	config, err := state.StoreConfig(input.files, input.secrets)
	if err != nil {
		return err
	}
	up := UpOptions{
		Detach: options.Detach, LeaveData: options.LeaveData, StartEmpty: options.StartEmpty,
		config: config, newSecrets: input.newSecrets, newRecords: records,
	}
	if up.succession, err = p.succession(state, input.spec, options); err != nil {
		return err
	}
	up.succession.Announce = func(preview local.Preview) { events.Planned(previewOf(preview)) }
	if previous := up.succession.Previous; previous != nil {
		up.replaces = previous.Config
	}
	return p.withUpgradeHint(p.run(ctx, state, input.spec, up, events))
}

// readServerInput checks croft.yaml, and makes the secrets that it lacks.
func (p Project) readServerInput(state local.State, renewSecrets []string) (input serverInput, err error) {
	err = p.asOperator(func() error {
		input, err = p.readProject(state, renewSecrets)
		return err
	})
	return input, err
}

func (p Project) readProject(state local.State, renewSecrets []string) (input serverInput, err error) {
	s, err := p.loadForServer()
	if err != nil {
		return input, err
	}
	if input.secrets, input.newSecrets, err = p.fillServerSecrets(state, s, renewSecrets); err != nil {
		return input, err
	}
	if input.spec, err = platform.Disclosed(platform.ServerForm(s), input.secrets); err != nil {
		return input, err
	}
	_, err = spec.Load(p.Dir, func(_ *spec.Spec, report func(spec.Path, string)) {
		// Two secrets may have turned out to be one address.
		platform.CheckServer(input.spec, report)
		checkOverlaps(state, input.spec, report)
	})
	if err != nil {
		return input, err
	}
	// A receiver's malformed secret is refused before anything is stored, pulled or installed.
	if _, err := notify.Resolve(s.Monitoring.Alerts.Receivers(), input.secrets); err != nil {
		return input, err
	}
	p.warnAll(platform.Warnings(input.spec))
	p.warnAll(platform.LocalWarnings(platform.Server(input.spec)))
	if input.files, err = s.Inputs(p.Dir); err != nil {
		return input, err
	}
	for _, name := range []string{sopsfile.FileName, sopsfile.RulesName, imagelock.FileName} {
		content, err := os.ReadFile(filepath.Join(p.Dir, name))
		if err == nil {
			input.files[name] = content
		} else if !errors.Is(err, fs.ErrNotExist) {
			return input, err
		}
	}
	input.lock, err = imagelock.Load(p.Dir)
	return input, err
}

// checkOverlaps is no part of [platform.CheckServer], since it depends on the machine.
func checkOverlaps(state local.State, s *spec.Spec, report func(spec.Path, string)) {
	// What keeps the plan from being made is reported where that is needed.
	if planned, err := platform.Server(s).Plan(plan.Local); err == nil {
		state.CheckOverlaps(planned, func(at []string, message string) { report(at, message) })
	}
}

// loadForServer reads the project's croft.yaml, which must need no cluster.
func (p Project) loadForServer() (*spec.Spec, error) {
	dir, err := p.Path()
	if err != nil {
		return nil, err
	}
	s, err := spec.Load(dir, platform.Check, platform.CheckServer)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s here; write one with: %s init --server", spec.FileName, p.Croft)
	}
	if err != nil {
		return nil, cmp.Or(repo.CheckConflicts(dir, p.Croft, spec.FileName), err)
	}
	return s, nil
}

// servedSpec returns the croft.yaml that a server was last given, as it runs there.
func servedSpec(state local.State) (*spec.Spec, local.Config, error) {
	config, err := state.CurrentConfig()
	if err != nil {
		return nil, config, err
	}
	s, err := specOf(config)
	return s, config, err
}

func specOf(config local.Config) (*spec.Spec, error) {
	s, err := spec.Load(config.Dir(), platform.Check, platform.CheckServer)
	if err != nil {
		return nil, fmt.Errorf("the server's copy of %s, in %s: %w", spec.FileName, config.Dir(), err)
	}
	values, err := config.Secrets()
	if err != nil {
		return nil, err
	}
	return platform.Disclosed(platform.ServerForm(s), values)
}

// resumeServer applies a server's current config again. That starts one that has stopped, and in one that runs it
// changes only what time or the machine has.
func (p Project) resumeServer(ctx context.Context, state local.State, detach bool) (local.Run, error) {
	s, config, err := servedSpec(state)
	if err != nil {
		return local.Run{}, err
	}
	return p.start(ctx, state, s, UpOptions{Detach: detach, config: config, resumes: true}, func([]string) {})
}
