package ops

import (
	"context"
	"io"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
)

// The local target runs croft again with these commands, which have to call [RunDaemon], [Sweep] and [RunEngine].
const (
	DaemonCommand = local.ServeCommand
	SweepCommand  = local.SweepCommand
	EngineCommand = local.EngineCommand
)

// RunDaemon runs the daemon of a detached platform until it is stopped.
func RunDaemon(ctx context.Context, stateDir string) error {
	return local.OpenState(stateDir).Serve(ctx)
}

// Sweep ends the programs that a killed daemon has left behind. The daemon's guard gives the arguments.
func Sweep(args []string) error { return supervisor.Sweep(args) }

// RunEngine runs a daemon's containers until that daemon has gone. The daemon gives the input.
func RunEngine(input io.Reader) error { return podman.Serve(input) }
