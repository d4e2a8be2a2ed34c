package ops

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/croft/croft/internal/local"
)

// DownOptions says which platform to stop, and what to do with its data.
type DownOptions struct {
	// Server stops the server. Nothing else does.
	Server bool
	// Purge deletes the state folder, once that is confirmed.
	Purge bool
	// Name must be the platform's, if a server is to be purged.
	Name string
}

// A DownResult says what [Project.Down] did.
type DownResult struct {
	WasRunning, Purged bool
	StateDir           string
	// LeftServer is set if the project has a server, which was not asked for.
	LeftServer bool
	// Installed is set for a server whose service starts again at the next boot.
	Installed bool
}

// Down stops a platform on this machine.
func (p Project) Down(ctx context.Context, options DownOptions) (DownResult, error) {
	state, err := p.stateToStop(options)
	if err != nil {
		return DownResult{}, err
	}
	purge := options.Purge && state.Exists()
	if purge {
		action := "delete the databases, files, backups, logs, secrets and CA in " + state.Dir
		if state.Server {
			action = "delete the server's databases, volumes, images and logs, in " + state.Dir
		}
		if err := p.Frontend.Confirm(action); err != nil {
			return DownResult{}, err
		}
	}
	var wasRunning bool
	if state.Installed {
		if wasRunning, err = stopService(ctx); err != nil {
			return DownResult{}, err
		}
	}
	hadDaemon, err := state.Down(ctx, purge)
	if err != nil {
		return DownResult{}, err
	}
	leftServer := !options.Server && p.isServed()
	return DownResult{
		WasRunning: wasRunning || hadDaemon, Purged: purge, StateDir: state.Dir,
		LeftServer: leftServer, Installed: state.Installed,
	}, nil
}

// stateToStop refuses to purge a server that has not been named.
func (p Project) stateToStop(options DownOptions) (local.State, error) {
	if purgesServer := options.Server && options.Purge; options.Name != "" && !purgesServer {
		return local.State{}, UsageError("down takes a name only with --server and --purge")
	}
	if !options.Server {
		return p.state()
	}
	server, err := p.findServer()
	if err := cmp.Or(err, p.checkAccess(server.state)); err != nil {
		return server.state, err
	}
	identity, err := identityOf(server.state)
	if !options.Purge {
		return server.state, err
	}
	name := cmp.Or(identity.Name, filepath.Base(server.state.Dir)) // its record may be lost
	if err == nil && server.state.Exists() && options.Name != name {
		err = fmt.Errorf("nothing was changed: a server's data is deleted only if you give the platform's name, "+
			"as in: %s down --server --purge %s", server.Croft, name)
	}
	return server.state, err
}
