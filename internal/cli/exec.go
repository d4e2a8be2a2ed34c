package cli

import (
	"math"

	"github.com/spf13/cobra"
)

func newExec() *cobra.Command {
	var onServer bool
	cmd := &cobra.Command{
		Use:   "exec NAME [COMMAND]...",
		Short: "Run a shell or a command in a component's environment, on this machine",
		Long: "Run a command, or else sh, with the variables, folder and user that croft gives a component.\n" +
			"The exit code is the command's. In a cluster, use kubectl exec.",
		Example: "  croft exec reader\n  croft exec postgres psql reader",
		Args:    takes(1, math.MaxInt),
		RunE:    func(cmd *cobra.Command, args []string) error { return runExec(cmd, onServer, args) },
	}
	addServerFlag(cmd, &onServer)
	// The flags after the name are the command's.
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func runExec(cmd *cobra.Command, onServer bool, args []string) error {
	component, command := args[0], args[1:]
	if len(command) > 0 && command[0] == "--" {
		command = command[1:]
	}
	return projectOf(cmd).Exec(cmd.Context(), onServer, component, command)
}
