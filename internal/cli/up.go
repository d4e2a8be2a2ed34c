package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs"
	"github.com/croft/croft/internal/spec"
)

func newUp(p *project) *cobra.Command {
	var detach bool
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run the platform on this machine",
		Long: "Obtain the platform's programs, start them on loopback, and say where to go once all are ready.\n" +
			"With no croft.yaml, run the starter. If the platform is running, restart only what has changed.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runUp(cmd, p, detach) },
	}
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "leave the platform running in the background")
	return cmd
}

func runUp(cmd *cobra.Command, p *project, detach bool) error {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	s, starter, err := p.localSpec()
	if err != nil {
		return err
	}
	dir, err := p.path()
	if err != nil {
		return err
	}
	state, err := local.StateFor(dir)
	if err != nil {
		return err
	}
	cache, err := programs.DefaultDir()
	if err != nil {
		return err
	}
	if starter {
		fmt.Fprintf(stderr, "There is no %s here, so this is the starter. croft init writes it for you to edit.\n", spec.FileName)
	}
	for _, warning := range platform.Warnings(s) {
		fmt.Fprintln(stderr, "warning:", warning)
	}

	// Leaving early, for whatever reason, stops a daemon that runs in this process.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	run, err := state.Up(ctx,
		local.Platform{Definitions: platform.Definitions(s), Domain: string(s.Domain), Internal: string(s.Internal), Dir: dir, Croft: p.croft()},
		local.Options{
			Cache: programs.Cache{Dir: cache}, Display: programs.NewDisplay(stderr, isTerminal(stderr)),
			Detach: detach, Waiting: reportSlowStart(stderr),
		})
	// No later up could tell, so this is said even if the rest failed.
	if run.LostSecrets() {
		fmt.Fprintf(stderr, "%s the secrets in %s were gone, so all are new. The databases are kept, but earlier backups,\n"+
			"and whatever an app has encrypted, open only with the old ones. If you have a copy of secrets.json, put it back.\n\n",
			paletteFor(stderr).paint(red, "warning:"), state.Dir)
	}
	if err != nil {
		return err
	}
	if err := welcome(cmd.OutOrStdout(), p.croft(), s, state, run); err != nil {
		return err
	}
	if run.Ended != nil {
		fmt.Fprintln(stderr, "\nPress Ctrl-C to stop.")
		defer context.AfterFunc(cmd.Context(), func() { fmt.Fprintln(stderr, "\nStopping.") })()
		return <-run.Ended
	}
	if !run.Status.Components.Healthy() {
		return unhealthy("the platform is running, but not all of it is ready; " + p.logsHint())
	}
	return nil
}

// reportSlowStart says what is being waited for, once that has taken long enough to wonder.
func reportSlowStart(w io.Writer) func(local.Status) {
	var next time.Time
	return func(status local.Status) {
		switch now := time.Now(); {
		case next.IsZero():
			next = now.Add(8 * time.Second)
		case now.After(next):
			next = now.Add(30 * time.Second)
			var names []string
			for _, c := range status.Components {
				if c.State == health.Starting {
					names = append(names, c.Name)
				}
			}
			fmt.Fprintln(w, "Still starting:", strings.Join(names, ", "))
		}
	}
}
