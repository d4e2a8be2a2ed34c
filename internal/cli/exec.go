package cli

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local"
)

func newExec(p *project) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec NAME [COMMAND]...",
		Short: "Run a shell or a command in a component's environment, on this machine",
		Long: "Run a command, or else sh, with the variables, folder and user that croft up gives a component.\n" +
			"The exit code is the command's. In a cluster, use kubectl exec.",
		Example: "  croft exec reader\n  croft exec postgres psql reader",
		Args:    takes(1, math.MaxInt),
		RunE:    func(cmd *cobra.Command, args []string) error { return runExec(cmd, p, args[0], args[1:]) },
	}
	// The flags after the name are the command's.
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runExec(cmd *cobra.Command, p *project, name string, command []string) error {
	if len(command) > 0 && command[0] == "--" {
		command = command[1:]
	}
	if len(command) == 0 {
		command = []string{"sh"}
	}
	state, err := p.state()
	if err != nil {
		return err
	}
	if err = state.Exec(cmd.Context(), name, command); errors.Is(err, local.ErrNotRunning) {
		return fmt.Errorf("%w; start it with: %s up --detach", err, p.croft())
	}
	return err
}
