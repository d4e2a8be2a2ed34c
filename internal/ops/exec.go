package ops

import "context"

// Exec replaces this process with a command, or else sh, that has the variables, folder and user of a component on
// this machine. It returns only if it fails.
func (p Project) Exec(ctx context.Context, component string, command []string) error {
	if len(command) == 0 {
		command = []string{"sh"}
	}
	state, err := p.state()
	if err != nil {
		return err
	}
	return p.withStartHint(state.Exec(ctx, component, command))
}
