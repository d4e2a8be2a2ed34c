package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/croft/croft/internal/ops"
)

// addInstallFlags comes after serve's other flags, none of which goes with --uninstall.
func addInstallFlags(cmd *cobra.Command, install, uninstall *bool) {
	const uninstallFlag = "uninstall"
	flags := cmd.Flags()
	flags.BoolVar(install, "install", false, "make the server a service of this machine, or upgrade that to this croft")
	var others []string
	flags.VisitAll(func(flag *pflag.Flag) { others = append(others, flag.Name) })
	flags.BoolVar(uninstall, uninstallFlag, false, "undo --install, and keep the server's data")
	for _, other := range others {
		cmd.MarkFlagsMutuallyExclusive(uninstallFlag, other)
	}
	addYesFlag(cmd, "do not ask before changing the machine")
}

func runUninstall(cmd *cobra.Command) error {
	result, err := projectOf(cmd).Uninstall(cmd.Context())
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if !result.WasInstalled {
		fmt.Fprintln(out, "No server is installed on this machine.")
		return nil
	}
	fmt.Fprintln(out, "The server is uninstalled, and croft's firewall is off. These are kept:")
	if result.StateDir != "" {
		fmt.Fprintf(out, "  %s: its data, which sudo croft serve --install finds again\n", result.StateDir)
	}
	fmt.Fprintf(out, "  %s: the programs\n", result.Cache)
	fmt.Fprintln(out, "  the backups, every folder that an app mounted, your own firewall rules, and the packages")
	return nil
}

// newService returns the command that an installed server's unit runs.
func newService() *cobra.Command {
	return &cobra.Command{
		Use:    ops.ServiceCommand,
		Hidden: true,
		Args:   takes(0, 0),
		RunE:   func(cmd *cobra.Command, _ []string) error { return projectOf(cmd).RunService(cmd.Context()) },
	}
}
