package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/spec"
)

func newGraph(p *project) *cobra.Command {
	var format string
	var entries []string
	cmd := &cobra.Command{
		Use:   "graph [DIR]",
		Short: "Show what depends on what",
		Long: "Show the order in which a cluster starts, the calls that its policies admit, and what an outage takes down.\n" +
			"In a folder without croft.yaml, or with --entry, show the Kustomizations and releases of any Flux repository.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runGraph(cmd, p.within(args), format, entries) },
	}
	addEntryFlag(cmd, &entries)
	cmd.Flags().StringVar(&format, "format", "text", "text or mermaid")
	return cmd
}

func runGraph(cmd *cobra.Command, p *project, format string, entries []string) error {
	draw, ok := map[string]func(io.Writer, *plan.Plan, map[string][]string){"text": graphText, "mermaid": graphMermaid}[format]
	if !ok {
		return usageError{errors.New("--format is text or mermaid")}
	}
	if _, err := os.Lstat(filepath.Join(p.dir, spec.FileName)); err != nil || len(entries) > 0 {
		return graphFlux(cmd, p, format, entries)
	}
	repository, err := p.repository(platform.CheckCluster)
	if err != nil {
		return err
	}
	order, err := repository.Order()
	if err != nil {
		return p.locate(err)
	}
	draw(cmd.OutOrStdout(), repository.Plan, order)
	return nil
}

func graphFlux(cmd *cobra.Command, p *project, format string, entries []string) error {
	dir, err := p.path()
	if err != nil {
		return err
	}
	repository, err := building(cmd, func() (*fluxbuild.Repository, error) {
		repository, _, err := check.Build(os.DirFS(dir), entriesWithin(dir, entries))
		return repository, err
	})
	if errors.Is(err, fluxbuild.ErrNoEntry) {
		return fmt.Errorf("there is no %s here, and %w", spec.FileName, err)
	} else if err != nil {
		return err
	}
	if format == "mermaid" {
		return report.GraphMermaid(cmd.OutOrStdout(), repository)
	}
	return report.GraphText(cmd.OutOrStdout(), repository)
}

func graphText(w io.Writer, p *plan.Plan, order map[string][]string) {
	var depth func(name string) int
	depth = func(name string) (deepest int) {
		for _, other := range order[name] {
			deepest = max(deepest, depth(other)+1)
		}
		return deepest
	}
	units := slices.SortedStableFunc(slices.Values(p.Units), func(a, b plan.Unit) int { return depth(a.Name) - depth(b.Name) })
	var starts, calls [][]string
	for _, unit := range units {
		var after string
		if len(order[unit.Name]) > 0 {
			after = "after " + strings.Join(order[unit.Name], ", ")
		}
		starts = append(starts, []string{unit.Name, after})
		var ports []string
		for _, call := range unit.Reaches {
			port, _ := p.Component(call.Component).Port(call.Port)
			ports = append(ports, fmt.Sprintf("%s:%d", call.Component, port.Number))
		}
		if len(ports) > 0 {
			calls = append(calls, []string{unit.Name, strings.Join(ports, ", ")})
		}
	}
	fmt.Fprintln(w, "Start order")
	printRows(w, "  ", starts)
	fmt.Fprintln(w, "\nCalls")
	printRows(w, "  ", calls)

	for _, unit := range units {
		outage := p.Outage(unit.Name)
		var rows [][]string
		for _, effect := range []struct {
			label string
			names []string
		}{{"so are", outage.Broken}, {"nobody can sign in to", outage.LockedOut}, {"nobody can reach", outage.Unreachable}} {
			if len(effect.names) > 0 {
				rows = append(rows, []string{effect.label, strings.Join(effect.names, ", ")})
			}
		}
		if len(rows) > 0 {
			fmt.Fprintf(w, "\nIf %s is down\n", unit.Name)
			printRows(w, "  ", rows)
		}
	}
}

// graphMermaid draws an arrow to what each component relies on. Probes and scrapes would bury those, and are left out.
func graphMermaid(w io.Writer, p *plan.Plan, order map[string][]string) {
	// A name could be one of Mermaid's keywords.
	id := func(name string) string { return "c_" + strings.ReplaceAll(name, "-", "_") }
	fmt.Fprintln(w, "flowchart LR")
	for _, unit := range p.Units {
		fmt.Fprintf(w, "  %s[%q]\n", id(unit.Name), unit.Name)
	}
	for _, unit := range p.Units {
		for _, other := range order[unit.Name] {
			fmt.Fprintf(w, "  %s --> %s\n", id(unit.Name), id(other))
		}
		for _, call := range unit.Reaches {
			if unit.App && !slices.Contains(order[unit.Name], call.Component) {
				fmt.Fprintf(w, "  %s -. calls .-> %s\n", id(unit.Name), id(call.Component))
			}
		}
		if unit.Route != nil && unit.Route.Login != plan.NoLogin {
			role := map[plan.Login]plan.Role{plan.ProxyLogin: plan.LoginGate, plan.OIDCLogin: plan.IdentityProvider}[unit.Route.Login]
			fmt.Fprintf(w, "  %s -. login .-> %s\n", id(unit.Name), id(p.Performer(role).Name))
		}
	}
}
