package ops

import "context"

// DownOptions says what to do with the platform's data.
type DownOptions struct {
	// Purge deletes the state folder, once that is confirmed.
	Purge bool
}

// A DownResult says what [Project.Down] did.
type DownResult struct {
	WasRunning, Purged bool
	StateDir           string
}

// Down stops the platform on this machine.
func (p Project) Down(ctx context.Context, options DownOptions) (DownResult, error) {
	state, err := p.state()
	if err != nil {
		return DownResult{}, err
	}
	purge := options.Purge && state.Exists()
	if purge {
		action := "delete the databases, files, backups, logs, secrets and CA in " + state.Dir
		if err := p.Frontend.Confirm(action); err != nil {
			return DownResult{}, err
		}
	}
	wasRunning, err := state.Down(ctx, purge)
	if err != nil {
		return DownResult{}, err
	}
	return DownResult{WasRunning: wasRunning, Purged: purge, StateDir: state.Dir}, nil
}
