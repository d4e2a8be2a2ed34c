package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/cluster"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/suggest"
	"github.com/croft/croft/internal/tree"
)

type logsOptions struct {
	target
	kube
	last   int
	follow bool
}

func newLogs(p *project) *cobra.Command {
	var options logsOptions
	cmd := &cobra.Command{
		Use:   "logs [NAME]...",
		Short: "Show what the programs have printed",
		Long:  "Show the newest output of the named components, or of all. On this machine it works while the platform is down too.",
		RunE:  func(cmd *cobra.Command, names []string) error { return runLogs(cmd, p, names, options) },
	}
	cmd.Flags().IntVarP(&options.last, "lines", "n", 200, "show the last `N` lines, or all if N is -1")
	cmd.Flags().BoolVarP(&options.follow, "follow", "f", false, "go on showing new lines")
	options.target.addFlags(cmd)
	options.kube.addFlags(cmd)
	return cmd
}

func runLogs(cmd *cobra.Command, p *project, names []string, options logsOptions) error {
	options.cluster = options.cluster || options.given()
	state, onCluster, err := options.choose(p, tree.Entry)
	switch {
	case err != nil:
	case onCluster:
		err = clusterLogs(cmd, p, names, options)
	default:
		err = localLogs(cmd, p, state, names, options)
	}
	if options.follow && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func localLogs(cmd *cobra.Command, p *project, state local.State, names []string, options logsOptions) error {
	if !state.Exists() {
		return errors.New("there are no logs, since this platform has not run here; start it with " + p.croft() + " up")
	}
	known, err := logs.Names(state.LogsDir())
	if err != nil {
		return err
	}
	show, err := linePrinter(cmd.OutOrStdout(), names, known)
	if err != nil {
		return err
	}
	return logs.Read(cmd.Context(), state.LogsDir(), names, options.last, options.follow, func(line logs.Line) error {
		return show(line.Name, line.Text)
	})
}

func clusterLogs(cmd *cobra.Command, p *project, names []string, options logsOptions) error {
	d, err := p.deployment(options.kube)
	if err != nil {
		return err
	}
	var known []string
	for _, unit := range d.platform.Plan.Units {
		known = append(known, unit.Name)
	}
	show, err := linePrinter(cmd.OutOrStdout(), names, known)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		names = known
	}
	return d.client.Logs(cmd.Context(), d.platform, names, options.last, options.follow, func(line cluster.Line) error {
		return show(line.Name, line.Text)
	})
}

// linePrinter checks the names asked for. Lines say whose they are unless there is just one.
func linePrinter(w io.Writer, names, known []string) (func(name, text string) error, error) {
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there are no logs of a component named %q%s", name, suggest.Hint(name, known))
		}
	}
	width := 0
	for _, name := range known {
		width = max(width, len(name))
	}
	colours := paletteFor(w)
	return func(name, text string) error {
		prefix := ""
		if len(names) != 1 {
			prefix = colours.paint(faint, fmt.Sprintf("%-*s | ", width, name))
		}
		_, err := fmt.Fprintln(w, prefix+printable(colourCode.ReplaceAllString(text, "")))
		return err
	}, nil
}
