package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/suggest"
)

type logsOptions struct {
	last   int
	follow bool
}

func newLogs(p *project) *cobra.Command {
	var options logsOptions
	cmd := &cobra.Command{
		Use:   "logs [NAME]...",
		Short: "Show what the programs have printed",
		Long:  "Show the newest output of the named components, or of all. It works while the platform is down too.",
		RunE:  func(cmd *cobra.Command, names []string) error { return runLogs(cmd, p, names, options) },
	}
	cmd.Flags().IntVarP(&options.last, "lines", "n", 200, "show the last `N` lines, or all if N is -1")
	cmd.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on showing new lines")
	addLocalFlag(cmd)
	return cmd
}

func runLogs(cmd *cobra.Command, p *project, names []string, options logsOptions) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	state, err := p.state()
	if err != nil {
		return err
	}
	if !state.Exists() {
		return errors.New("there are no logs, since this platform has not run here; start it with croft up")
	}
	known, err := logs.Names(state.LogsDir())
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no component named %q has run here%s", name, suggest.Hint(name, known))
		}
	}
	width := 0
	for _, name := range known {
		width = max(width, len(name))
	}
	colours := paletteFor(out)
	err = logs.Read(ctx, state.LogsDir(), names, options.last, options.follow, func(line logs.Line) error {
		prefix := ""
		if len(names) != 1 {
			prefix = colours.paint(faint, fmt.Sprintf("%-*s | ", width, line.Name))
		}
		_, err := fmt.Fprintln(out, prefix+printable(line.Text))
		return err
	})
	if options.follow && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
