package ops

import (
	"context"
	"fmt"
)

// An ExitError holds the exit code of a command of the user's, which has said for itself what went wrong.
type ExitError int

func (code ExitError) Error() string {
	return fmt.Sprintf("the command exited with status %d", int(code))
}

// Exec runs a command, or else sh, with the variables, files and user of a component on this machine, and with this
// process's standard input and output. Unless the component is a container, the command replaces this process.
func (p Project) Exec(ctx context.Context, onServer bool, component string, command []string) error {
	if len(command) == 0 {
		command = []string{"sh"}
	}
	target, err := p.onThisMachine(onServer)
	if err != nil {
		return err
	}
	code, err := target.state.Exec(ctx, component, command)
	if err == nil && code != 0 {
		return ExitError(code)
	}
	return target.withStartHint(err)
}
