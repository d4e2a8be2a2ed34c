package ops

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/service"
)

// ServiceCommand is the command that an installed server's unit runs. It has to call [Project.RunService].
const ServiceCommand = service.Command

const (
	// bootPatience is how long systemd is kept waiting for programs that are slow to start.
	bootPatience = time.Minute
	// firstRetry and lastRetry bound the pauses before a server that lacks something is resumed again.
	firstRetry, lastRetry = 5 * time.Second, 30 * time.Minute
)

// RunService runs an installed server's daemon until it is stopped, and has it resume what was last served. It needs no
// network, no key and no project. If the server cannot be resumed, the daemon stays, for a restore or the next serve.
func (p Project) RunService(ctx context.Context) error {
	state, err := local.SystemState()
	if err != nil {
		return err
	}
	state.Installed = true
	ended, err := state.StartService(ctx)
	if err != nil {
		return err
	}
	resuming, stopResuming := context.WithCancel(ctx)
	defer stopResuming()
	go p.withSudo().keepResuming(resuming, state)
	return <-ended
}

// keepResuming returns once the server lacks nothing that time may bring, such as a disk or a registry.
func (p Project) keepResuming(ctx context.Context, state local.State) {
	impatience := time.AfterFunc(bootPatience, func() { service.ReportReady("Some programs are still starting.") })
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		run, err := p.resumeServer(ctx, state, true)
		if impatience.Stop(); ctx.Err() != nil {
			return
		}
		if errors.Is(err, local.ErrNeverServed) {
			service.ReportReady("Started, with nothing to serve yet.")
			return
		}
		if err != nil {
			state.NoteStartFailure(ctx, err)
		}
		outcome := p.describeResumption(run, err)
		fmt.Fprintln(p.Frontend.Progress, outcome)
		service.ReportReady(outcome)
		debug.FreeOSMemory()
		if err == nil && !run.Status.Components.Any(health.Unavailable) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (p Project) describeResumption(run local.Run, err error) string {
	hint := "; " + p.Croft + " status --server says more."
	switch {
	case err != nil:
		return "The server could not start: " + err.Error()
	case len(run.Data.Losses()) > 0:
		return "Started without data that has been lost" + hint
	case !run.Status.Components.Healthy(), run.Status.Components.Any(health.Unavailable):
		return "Started, and not everything was ready" + hint
	}
	return "Started, and everything was ready."
}

// stopService stops an installed server's unit, which would start a daemon that has crashed again. This process is then
// the account's.
func stopService(ctx context.Context) (wasRunning bool, err error) {
	machine, err := service.Open()
	if err != nil || !service.HasRoot() {
		return false, err
	}
	if wasRunning, err = machine.Stop(ctx); err != nil {
		return false, err
	}
	return wasRunning, becomeAccount(false)
}
