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

// SSHCommand is the command with which a server's restic runs croft in the place of ssh. It has to call [ConnectSFTP].
const SSHCommand = local.SSHCommand

// ConnectSFTP joins restic to an SFTP server. restic gives the arguments.
func ConnectSFTP(ctx context.Context, args []string, input io.Reader, output io.Writer) error {
	return local.ConnectSFTP(ctx, args, input, output)
}

// MountCommand is the command with which a server's backups reach a folder of the machine. It has to call
// [ExecWithMount].
const MountCommand = local.MountCommand

// ExecWithMount becomes a command that has a folder mounted at a path. A backup gives the arguments.
func ExecWithMount(folder, path string, command []string) error {
	return podman.ExecWithMount(folder, path, command)
}
