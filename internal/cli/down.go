package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

type downOptions struct {
	purge, yes bool
}

func newDown(p *project) *cobra.Command {
	var options downOptions
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Stop the platform on this machine",
		Long:  "Stop the platform that croft up started. Its data is kept unless --purge is given.",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDown(cmd, p, options) },
	}
	cmd.Flags().BoolVar(&options.purge, "purge", false, "also delete its databases, files, backups, logs, secrets and CA")
	cmd.Flags().BoolVar(&options.yes, "yes", false, "do not ask before deleting")
	return cmd
}

func runDown(cmd *cobra.Command, p *project, options downOptions) error {
	state, err := p.state()
	if err != nil {
		return err
	}
	purge := options.purge && state.Exists()
	if purge && !options.yes {
		if err := confirm(cmd, "delete the databases, files, backups, logs, secrets and CA in "+state.Dir); err != nil {
			return err
		}
	}
	wasRunning, err := state.Down(cmd.Context(), purge)
	if err != nil {
		return err
	}
	switch out := cmd.OutOrStdout(); {
	case purge:
		fmt.Fprintf(out, "The platform is down, and its state in %s is deleted.\n", state.Dir)
	case wasRunning:
		fmt.Fprintln(out, "The platform is down. Its data is kept.")
	default:
		fmt.Fprintln(out, "The platform was not running.")
	}
	return nil
}
