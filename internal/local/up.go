package local

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/secrets"
)

// Options says how to run it.
type Options struct {
	Cache programs.Cache
	// Display shows programs being obtained. Up closes it.
	Display *programs.Display
	// Detach starts the daemon as a process of its own.
	Detach bool
	// Resume says that a server's config is its current one, and must not be applied if that has changed.
	Resume bool
	// Replaces, if set, must still be a server's current config.
	Replaces Config
	// Succession is set if a server is given a config from its project's folder.
	Succession *Succession
	// RenewSecrets names the lost secrets that may be made again.
	RenewSecrets []string
	// Users names those in croft.yaml. If there are any, all other passwords are deleted.
	Users []string
	// People says who signs in. Every session ends if one of them has changed.
	People secrets.People
	// PeopleChanged, if set, is told how they have, as soon as that is stored.
	PeopleChanged func(secrets.PeopleChange)
	// Progress, if set, gets lines while many passwords are hashed.
	Progress io.Writer
	// LeaveData names the components that may be parted from their data.
	LeaveData []string
	// StartEmpty names those that may go on without the data that they have lost.
	StartEmpty []string
	// Waiting is called with the platform's status, again and again until nothing is still starting.
	Waiting func(Status)
}

// A Run is a platform that has started: each component is ready, has failed, or cannot run here.
type Run struct {
	Status  Status
	Changes supervisor.Changes
	// Warnings says what may not work as the user expects.
	Warnings []string
	// Data says what is lost, and what has no owner.
	Data Data
	// Fresh is false if the platform was running already.
	Fresh bool
	// NewSecrets names those that this up has made for the first time, and NewCA says that it has made the local
	// authority. Both are empty on the first run.
	NewSecrets []string
	NewCA      bool
	// AwaitedCertificates lists the names for which ACME has yet to issue one.
	AwaitedCertificates []string
	// AlteredSecrets names the generated secrets whose values are not those that croft last stored.
	AlteredSecrets []string
	// Ended is set if the daemon runs in this process, where it lasts until Up's context ends or someone calls Down.
	// It then gets the daemon's result.
	Ended <-chan error
}

// Up starts the platform, or brings the running one in step. If it fails, it stops a daemon that it started.
func (s State) Up(ctx context.Context, platform Platform, options Options) (run Run, err error) {
	m := &machine{platform: platform, state: s, cache: options.Cache.Dir, resumes: options.Resume}
	if m.wanted, err = platform.Plan(); err != nil {
		return run, err
	}
	if err := m.prepare(ctx, options); err != nil {
		return run, err
	}
	pulls := options.Display.ForImages()
	defer pulls.Close()
	if err := m.downloadImages(ctx, pulls); err != nil {
		return run, err
	}

	changing, err := s.change(ctx)
	if err != nil {
		return run, err
	}
	defer changing.Close()
	if options.Resume {
		options.Replaces = platform.Config
	}
	if current, _ := s.CurrentConfig(); options.Replaces != (Config{}) && current != options.Replaces {
		return run, errSuperseded
	}
	before, err := s.outlastStop(ctx)
	run.Fresh = len(before.Components) == 0
	if errors.Is(err, ErrNotRunning) {
		run.Ended, err = s.startDaemon(ctx, options.Detach)
	}
	if err != nil {
		return run, err
	}
	err = m.unpackImages(ctx, pulls)
	pulls.Close()
	if err == nil {
		err = m.checkUpgrades(before.Components)
	}
	if err == nil {
		err = s.noteReadyUpgrades(ctx, before.Components)
	}
	if err == nil && options.Succession != nil {
		err = m.succeed(ctx, &options, before.Components, &run)
	} else if err == nil {
		err = m.reviewAndApply(ctx, &options, before.Components, &run)
	}
	if err == nil {
		// A down must not have to wait for a slow starter.
		_ = changing.Close()
		run.Status, err = s.awaitStarted(ctx, options.Waiting)
	}
	if err == nil {
		err = s.noteReadyUpgrades(ctx, run.Status.Components)
	}
	if err == nil {
		err = s.concludeData(ctx, &run, options.StartEmpty)
		s.auditEdit(ctx, run.Status.Components)
		run.AwaitedCertificates = s.awaitedCertificates(ctx)
	}
	if errors.Is(err, ErrStopping) || errors.Is(err, ErrNotRunning) {
		// Any daemon that answers from now on is another up's.
		if run.Ended != nil && !options.Detach {
			<-run.Ended
		}
		return run, errors.New("the platform was stopped before it was ready")
	}
	if err != nil && run.Ended != nil {
		_, stopErr := call[struct{}](context.Background(), s, "stop", struct{}{})
		if stopErr == nil || !options.Detach {
			<-run.Ended
		}
	}
	if options.Detach {
		run.Ended = nil
	}
	return run, err
}

// outlastStop returns the status once the platform is not in the middle of stopping.
func (s State) outlastStop(ctx context.Context) (status Status, err error) {
	err = poll(ctx, func() (bool, error) {
		if status, err = s.status(ctx, false); errors.Is(err, ErrStopping) {
			return false, nil
		}
		return true, err
	})
	return status, err
}

// prepare does what needs no daemon.
func (m *machine) prepare(ctx context.Context, options Options) (err error) {
	defer options.Display.Close()
	if m.account, err = programsAccount(); err != nil {
		return err
	}
	changing, err := m.state.change(ctx)
	if err != nil {
		return err
	}
	// The lock is not held for as long as obtaining may take.
	err = errors.Join(m.state.checkRoom(), m.account.admit(m.state.Dir, "CROFT_STATE"), changing.Close())
	if err := errors.Join(err, m.account.admit(options.Cache.Dir, "CROFT_CACHE")); err != nil {
		return err
	}
	needsEngine, err := m.listImages()
	if err != nil {
		return err
	}
	m.programs, err = obtain(ctx, m.wanted, needsEngine, options)
	return err
}

// obtain gives up on everything as soon as a program that the platform cannot do without fails.
func obtain(
	ctx context.Context, p *plan.Plan, withEngine bool, options Options,
) (map[plan.Program]programs.Result, error) {
	var wanted []plan.Program
	required := map[plan.Program]bool{}
	for _, unit := range p.Units {
		for _, w := range unit.Workloads {
			if w.Program != (plan.Program{}) && !isContainer(&w) {
				wanted = append(wanted, w.Program)
				required[w.Program] = required[w.Program] || !unit.Optional
			}
		}
	}
	if withEngine {
		wanted = append(wanted, podmanProgram)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	results := options.Cache.Obtain(ctx, wanted, func(event programs.Event) {
		options.Display.Report(event)
		if event.Err != nil && required[event.Wanted] {
			cancel(event.Err)
		}
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for program, result := range results {
		if result.Err != nil && required[program] {
			return nil, result.Err
		}
	}
	return results, nil
}

// reviewAndApply takes out of options.StartEmpty the names that it has dealt with.
func (m *machine) reviewAndApply(
	ctx context.Context, options *Options, running health.Components, run *Run,
) (err error) {
	if run.Warnings, err = m.reviewData(ctx, options.LeaveData, running); err != nil {
		return err
	}
	m.inspectPlaces(ctx)
	if options.StartEmpty, err = m.forgetDisks(ctx, options.StartEmpty); err != nil {
		return err
	}
	return m.apply(ctx, *options, run)
}

// apply hands the plan to the daemon, and notes in run what that has changed.
func (m *machine) apply(ctx context.Context, options Options, run *Run) error {
	record, err := m.state.record()
	if err != nil {
		return err
	}
	var added []string
	if m.secrets, added, err = m.fillSecrets(options); err != nil {
		return err
	}
	if !m.state.Server {
		run.AlteredSecrets = m.state.Secrets().altered(m.wanted, m.secrets)
	}
	if record.Introduced {
		run.NewSecrets = added
	}
	made, err := m.loadAuthority()
	if err != nil {
		return err
	}
	run.NewCA = made && record.Introduced
	desired, err := m.allotAndCompile(ctx)
	if err != nil {
		return err
	}
	run.Warnings = slices.Concat(run.Warnings, m.ownerWarnings, desired.warnings)
	if err := m.state.useBackupLocation(ctx, m.wanted.Site, m.secrets); err != nil {
		return err
	}
	if run.Changes, err = m.handOver(ctx, desired); err != nil || m.state.Server {
		return err
	}
	return m.state.rememberChoice(m.platform.Choice)
}

// allotAndCompile gives the workloads their ports and their ids, and returns what the daemon is to run.
func (m *machine) allotAndCompile(ctx context.Context) (desired desiredState, err error) {
	if m.ports, err = m.reservePorts(ctx); err != nil {
		return desired, err
	}
	if err := m.assignIDs(ctx); err != nil {
		return desired, err
	}
	return m.compile()
}

func (m *machine) reservePorts(ctx context.Context) (map[string]int, error) {
	if m.state.readOnly {
		return m.foreseePorts(), nil
	}
	return call[map[string]int](ctx, m.state, "reserve", m.portWishes())
}

// storedSecrets returns the values that there are before this up makes any.
func (m *machine) storedSecrets() (secrets.Values, error) {
	if m.state.Server {
		return m.platform.Config.Secrets()
	}
	return m.state.Secrets().Load()
}

// fillSecrets is [Secrets.Fill] for the wanted plan and its users. A server's config has all of its own.
func (m *machine) fillSecrets(options Options) (values secrets.Values, added []string, err error) {
	if m.state.Server {
		values, err = m.storedSecrets()
		return values, nil, err
	}
	store := m.state.Secrets()
	if options.Progress != nil {
		store.progress = options.Progress
	}
	var change secrets.PeopleChange
	values, added, err = store.Fill(m.wanted, options.RenewSecrets, func(values secrets.Values) error {
		values.KeepOnlyUsers(options.Users)
		// An older copy of the file would bring ended sessions back with its key.
		if slices.Contains(store.altered(m.wanted, values), secrets.SessionKey.Name) {
			values.EndSessions()
		}
		if err := values.FillWithProgress(SecretsOf(m.wanted), store.progress); err != nil {
			return err
		}
		change = values.FollowPeople(options.People)
		return nil
	})
	if err == nil && options.PeopleChanged != nil {
		options.PeopleChanged(change)
	}
	return values, added, err
}

// awaitStarted waits until nothing is still starting.
func (s State) awaitStarted(ctx context.Context, waiting func(Status)) (status Status, err error) {
	err = poll(ctx, func() (bool, error) {
		if status, err = s.status(ctx, false); err != nil || !status.Components.Any(health.Starting) {
			return true, err
		}
		waiting(status)
		return false, nil
	})
	return status, err
}
