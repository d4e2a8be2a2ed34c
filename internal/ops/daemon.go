package ops

import (
	"context"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/supervisor"
)

// The local target runs croft again with these commands, which have to call [RunDaemon] and [Sweep].
const (
	DaemonCommand = local.ServeCommand
	SweepCommand  = local.SweepCommand
)

// RunDaemon runs the daemon of a detached platform until it is stopped.
func RunDaemon(ctx context.Context, stateDir string) error {
	return local.State{Dir: stateDir}.Serve(ctx)
}

// Sweep ends the programs that a killed daemon has left behind. The daemon's guard gives the arguments.
func Sweep(args []string) error { return supervisor.Sweep(args) }
