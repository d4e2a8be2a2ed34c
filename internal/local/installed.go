package local

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

var errServiceStopped = errors.New("the server's service is not running; start it with: sudo systemctl start croft")

// SystemState returns the state of root's server, which is also that of an installed one. It creates nothing.
func SystemState() (State, error) {
	dir, err := realPath(SystemServer)
	state := State{Dir: dir, Server: true}
	return state, errors.Join(err, state.refuseNewer())
}

// SocketsDir is the folder through which other processes reach the daemon.
func (s State) SocketsDir() string { return s.sockets() }

// Release stops a server that root runs, so that its state can be given to another user. One that has been given in
// part is stopped already.
func (s State) Release(ctx context.Context) error {
	for _, name := range []string{recordFile, runDir} {
		if info, err := os.Lstat(s.path(name)); err == nil && ownerOf(info) != 0 {
			return nil
		}
	}
	_, err := s.Down(ctx, false)
	return err
}

// StartService starts an installed server's daemon in this process, with nothing to run yet. The channel gets its
// result when it ends.
func (s State) StartService(ctx context.Context) (<-chan error, error) {
	changing, err := s.change(ctx)
	if err != nil {
		return nil, err
	}
	defer changing.Close()
	s.Installed = false // this is the one daemon that may be started
	return s.startDaemon(ctx, false)
}

// NoteStartFailure tells the daemon why its server could not be resumed, for the status and for an alert. It writes
// nothing, since the cause may be a full disk.
func (s State) NoteStartFailure(ctx context.Context, failure error) {
	_, _ = call[struct{}](ctx, s, "start-failure", failure.Error()) // the journal has it too
}

func (d *daemon) noteStartFailure(_ context.Context, failure string) (struct{}, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.startFailure = failure
	return struct{}{}, nil
}

// whyNotStarted returns "" once the daemon has been given anything to run.
func (d *daemon) whyNotStarted() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.desired.Roster) > 0 {
		return ""
	}
	return d.startFailure
}

// ObtainPrograms puts those that a plan runs into the cache, for a user who may only read it. It returns the errors of
// the programs that the platform can do without.
func ObtainPrograms(
	ctx context.Context, p *plan.Plan, cache programs.Cache, display *programs.Display,
) (lacking []error, err error) {
	defer display.Close()
	hasContainer := func(unit plan.Unit) bool {
		return slices.ContainsFunc(unit.Workloads, func(w plan.Workload) bool { return isContainer(&w) })
	}
	results, err := obtain(ctx, p, slices.ContainsFunc(p.Units, hasContainer), Options{Cache: cache, Display: display})
	for _, result := range results {
		if result.Err != nil {
			lacking = append(lacking, result.Err)
		}
	}
	return lacking, err
}

// PullImages puts a server's images into its store, and changes nothing that runs. [State.Demands] then knows their
// users. An image that cannot be had is left for [State.Up] to report.
func (s State) PullImages(ctx context.Context, platform Platform, options Options) (err error) {
	m := &machine{platform: platform, state: s, cache: options.Cache.Dir}
	if m.wanted, err = platform.Plan(); err != nil {
		return err
	}
	if err := m.prepare(ctx, options); err != nil {
		return err
	}
	pulls := options.Display.ForImages()
	defer pulls.Close()
	if err := m.downloadImages(ctx, pulls); err != nil {
		return err
	}
	changing, err := s.change(ctx)
	if err != nil {
		return err
	}
	defer changing.Close()
	return m.unpackImages(ctx, pulls)
}

// CanMakeRepository reports whether this user could make one in a folder, on the disk that belongs there.
func CanMakeRepository(folder string) bool { return checkNewFolder(folder) == nil }
