package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/ops"
)

type graphOptions struct {
	entries []string
	format  string
}

func newGraph() *cobra.Command {
	var options graphOptions
	cmd := &cobra.Command{
		Use:   "graph [DIR]",
		Short: "Show what depends on what",
		Long: "Show the order in which a cluster starts, the calls that its policies admit, " +
			"and what an outage takes down.\n" +
			"In a folder without croft.yaml, or with --entry, " +
			"show the Kustomizations and releases of any Flux repository.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runGraph(cmd, optional(args), options) },
	}
	addEntryFlag(cmd, &options.entries)
	cmd.Flags().StringVar(&options.format, "format", "text", "text or mermaid")
	return cmd
}

func runGraph(cmd *cobra.Command, folder string, options graphOptions) error {
	drawComponents, drawFlux := printGraphText, report.GraphText
	switch options.format {
	case "text":
	case "mermaid":
		drawComponents, drawFlux = printGraphMermaid, report.GraphMermaid
	default:
		return ops.UsageError("--format is text or mermaid")
	}
	prepareForBuilds(cmd)
	graph, err := projectWithin(cmd, folder).Graph(cmd.Context(), options.entries)
	if err != nil {
		return err
	}
	if graph.Flux != nil {
		return drawFlux(cmd.OutOrStdout(), graph.Flux)
	}
	drawComponents(cmd.OutOrStdout(), graph.Components)
	return nil
}

func printGraphText(w io.Writer, components []ops.GraphComponent) {
	byDepth := func(a, b ops.GraphComponent) int { return cmp.Compare(a.Depth, b.Depth) }
	components = slices.SortedStableFunc(slices.Values(components), byDepth)
	var starts, calls [][]string
	for _, c := range components {
		var after string
		if len(c.After) > 0 {
			after = "after " + strings.Join(c.After, ", ")
		}
		starts = append(starts, []string{c.Name, after})
		var ports []string
		for _, call := range c.Calls {
			ports = append(ports, fmt.Sprintf("%s:%d", call.Component, call.Port))
		}
		if len(ports) > 0 {
			calls = append(calls, []string{c.Name, strings.Join(ports, ", ")})
		}
	}
	fmt.Fprintln(w, "Start order")
	printRows(w, "  ", starts)
	fmt.Fprintln(w, "\nCalls")
	printRows(w, "  ", calls)
	for _, c := range components {
		printOutage(w, c)
	}
}

func printOutage(w io.Writer, c ops.GraphComponent) {
	var rows [][]string
	add := func(label string, names []string) {
		if len(names) > 0 {
			rows = append(rows, []string{label, strings.Join(names, ", ")})
		}
	}
	add("so are", c.Outage.Broken)
	add("nobody can sign in to", c.Outage.LockedOut)
	add("nobody can reach", c.Outage.Unreachable)
	if len(rows) > 0 {
		fmt.Fprintf(w, "\nIf %s is down\n", c.Name)
		printRows(w, "  ", rows)
	}
}

// printGraphMermaid draws an arrow to what each component relies on. Probes and scrapes would bury those, and are
// left out.
func printGraphMermaid(w io.Writer, components []ops.GraphComponent) {
	// A name could be one of Mermaid's keywords.
	id := func(name string) string { return "c_" + strings.ReplaceAll(name, "-", "_") }
	fmt.Fprintln(w, "flowchart LR")
	for _, c := range components {
		fmt.Fprintf(w, "  %s[%q]\n", id(c.Name), c.Name)
	}
	for _, c := range components {
		for _, other := range c.After {
			fmt.Fprintf(w, "  %s --> %s\n", id(c.Name), id(other))
		}
		for _, call := range c.Calls {
			if c.App && !slices.Contains(c.After, call.Component) {
				fmt.Fprintf(w, "  %s -. calls .-> %s\n", id(c.Name), id(call.Component))
			}
		}
		if c.Login != "" {
			fmt.Fprintf(w, "  %s -. login .-> %s\n", id(c.Name), id(c.Login))
		}
	}
}
