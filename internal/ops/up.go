package ops

import (
	"context"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/spec"
)

// UpOptions says how to run the platform on this machine.
type UpOptions struct {
	// Detach leaves the platform running in the background.
	Detach bool
	// Images runs the apps' images, whatever croft.yaml says.
	Images bool
	// Apps, if set, are the only apps to run, with those that they call.
	Apps []string
	// LeaveData names the components that may be parted from their data, which stays.
	LeaveData []string
	// StartEmpty names the components that may go on without the data that they have lost.
	StartEmpty []string
	// RenewSecrets names the lost secrets that may be made again.
	RenewSecrets []string

	// users, if set, are the only ones who keep their passwords.
	users []string
	// config is what a server is to run, and resumes says that it is the current one. newSecrets names the secrets
	// that were made for it.
	config     local.Config
	resumes    bool
	newSecrets []string
	// replaces, if set, must still be the current config. succession is set if config is from the project's folder.
	replaces   local.Config
	succession *local.Succession
	// rollsBack is set if config is a rollback's.
	rollsBack bool
	// newRecords lists the DNS records that a server needs from now on.
	newRecords []DNSRecord
}

// UpEvents are called as [Project.Up] goes along. Every field must be set.
type UpEvents struct {
	// UsingStarter says that there is no croft.yaml, so the starter is run.
	UsingStarter func()
	// Planned says what is about to change in a server.
	Planned func(Preview)
	// Waiting is called again and again, with the components that are still starting.
	Waiting func(starting []string)
	// Started is called once each component is ready, has failed, or cannot run here.
	Started func(Welcome)
	// Stopping says that the context has ended, and with it a platform that runs in the foreground.
	Stopping func()
}

// Up starts the platform on this machine, or restarts what has changed in a running one. If it starts the platform
// without Detach, it returns only once the platform has stopped.
func (p Project) Up(ctx context.Context, options UpOptions, events UpEvents) error {
	s, isStarter, err := p.localSpec()
	if err != nil {
		return err
	}
	state, err := p.state()
	if err != nil {
		return err
	}
	s.Up.Images = s.Up.Images || options.Images
	if isStarter {
		events.UsingStarter()
	} else {
		// A croft.yaml that is missing for a while removes nobody.
		options.users = s.UserOrder
	}
	p.warnAll(platform.Warnings(s))
	p.warnAll(platform.LocalWarnings(platform.Rehearsal(s)))
	return p.run(ctx, state, s, options, events)
}

// run starts a rehearsal or a server, reports how that went, and stays for as long as a daemon runs in this process.
func (p Project) run(ctx context.Context, state local.State, s *spec.Spec, options UpOptions, events UpEvents) error {
	// Leaving early, for whatever reason, stops a daemon that runs in this process.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	run, err := p.start(ctx, state, s, options, events.Waiting)
	if err != nil {
		return p.withLostSecretsHint(err)
	}
	p.warnAll(run.Warnings)
	p.warnOfAltered(state, run.AlteredSecrets)
	run.NewSecrets = append(run.NewSecrets, options.newSecrets...)
	p.warnOfOwnerless(kindOf(state), run.Data.Ownerless)
	if len(run.Data.Losses()) > 0 {
		if run.Ended != nil {
			stop()
			<-run.Ended
		}
		return p.lossError(kindOf(state), run.Data, options, run.Ended == nil)
	}
	if err := welcome(state, s, run, options.newRecords, events.Started); err != nil {
		return err
	}
	if failed := state.FailedUpgrades(run.Status.Components); failed != nil {
		if run.Ended == nil {
			return UnhealthyError(p.describeFailedUpgrades(failed))
		}
		p.Frontend.Warn(p.describeFailedUpgrades(failed))
	}
	if run.Ended != nil {
		return awaitDaemon(ctx, run.Ended, events.Stopping)
	}
	if !run.Status.Components.Healthy() {
		return UnhealthyError("the platform is running, but not all of it is ready; " + p.logsHint(kindOf(state)))
	}
	return nil
}

// start obtains the programs, hands the plan to the daemon, and waits until nothing is still starting.
func (p Project) start(
	ctx context.Context, state local.State, s *spec.Spec, options UpOptions, waiting func(starting []string),
) (local.Run, error) {
	wanted, err := p.localPlatform(s, local.Choice{Images: options.Images, Apps: options.Apps})
	if state.Server {
		wanted, err = p.serverPlatform(s, options.config), nil
	}
	if err != nil {
		return local.Run{}, err
	}
	// A rollback has just read the repository, and may since have stopped the name server that leads there.
	if state.Server && !options.rollsBack {
		if err := (localTarget{Project: p, state: state}).reviewRepository(ctx, s, options); err != nil {
			return local.Run{}, err
		}
	}
	cache, err := programCache()
	if err != nil {
		return local.Run{}, err
	}
	return state.Up(ctx, wanted, local.Options{
		Cache:         cache,
		Display:       p.Frontend.NewDisplay(),
		Detach:        options.Detach,
		Resume:        options.resumes,
		Replaces:      options.replaces,
		Succession:    options.succession,
		LeaveData:     options.LeaveData,
		StartEmpty:    options.StartEmpty,
		RenewSecrets:  options.RenewSecrets,
		Users:         options.users,
		People:        peopleOf(s),
		PeopleChanged: func(change secrets.PeopleChange) { p.reportLocalPeople(change, Local) },
		Progress:      p.Frontend.Progress,
		Waiting:       func(status local.Status) { waiting(stillStarting(status.Components)) },
	})
}

func (p Project) localPlatform(s *spec.Spec, choice local.Choice) (local.Platform, error) {
	dir, err := p.Path()
	return local.Platform{Platform: platform.Rehearsal(s), Choice: choice, Dir: dir, Croft: p.Croft}, err
}

func (p Project) serverPlatform(s *spec.Spec, config local.Config) local.Platform {
	wanted := local.Platform{Platform: platform.Server(s), Dir: config.Dir(), Croft: p.Croft, Config: config}
	for _, d := range dutiesOf(s) {
		wanted.Duties = append(wanted.Duties, d.Duty)
	}
	return wanted
}

func stillStarting(components health.Components) (names []string) {
	for _, c := range components {
		if c.State == health.Starting {
			names = append(names, c.Name)
		}
	}
	return names
}

// awaitDaemon returns the result of a daemon that runs in this process.
func awaitDaemon(ctx context.Context, ended <-chan error, stopping func()) error {
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
		stopping()
		return <-ended
	}
}
