package cli

import (
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
	"github.com/croft/croft/internal/tree/hosts"
)

type renderOptions struct {
	checkout.Options
	check, noCheck bool
}

func newRender(p *project) *cobra.Command {
	var options renderOptions
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Write the Flux repository for a cluster",
		Long: "Write flux/, infra/, nodes/, config/ and hosts/ from croft.yaml, making any generated secret that is missing.\n" +
			"It changes everything or nothing, and never a file that croft did not write.\n" +
			"It first runs croft check on the result, and writes nothing if that finds an error.",
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runRender(cmd, p, options) },
	}
	cmd.Flags().BoolVar(&options.check, "check", false, "write nothing, and exit 1 if the tree is stale; needs no key")
	cmd.Flags().BoolVar(&options.noCheck, "no-check", false, "write the tree without running croft check on it")
	cmd.Flags().BoolVar(&options.Force, "force", false, "overwrite hand edits to generated files")
	cmd.Flags().StringArrayVar(&options.LeaveData, "leave-data", nil, "move or rename the component `NAME` though its data stays behind")
	cmd.MarkFlagsMutuallyExclusive("check", "force")
	cmd.MarkFlagsMutuallyExclusive("check", "leave-data")
	return cmd
}

var changeVerbs = map[checkout.Kind]string{checkout.Added: "added", checkout.Changed: "changed", checkout.Removed: "removed"}

func runRender(cmd *cobra.Command, p *project, options renderOptions) error {
	out, stderr := cmd.OutOrStdout(), cmd.ErrOrStderr()
	repository, err := p.repository(platform.CheckCluster)
	if err != nil {
		return err
	}
	if options.check {
		return checkRender(out, p, repository)
	}
	if !options.noCheck {
		options.Verify = func(folder fs.FS) error { return checkResult(cmd, folder) }
	}
	result, err := repository.Render(options.Options)
	if err != nil {
		return p.locate(err)
	}
	for _, warning := range append(platform.Warnings(repository.Spec), platform.Gaps(repository.Spec, repository.Plan.Graph)...) {
		fmt.Fprintln(stderr, "warning:", warning)
	}
	for _, c := range repository.Plan.Declared() {
		if c.App && !repository.Plan.Has(c.Name) {
			fmt.Fprintf(stderr, "warning: %s has only local, so the cluster does not run it\n", c.Name)
		}
	}
	if result.NewCA {
		fmt.Fprintf(stderr, "The domain has changed, so the private CA is new. Trust this one: %s secrets get ca/certificate --cluster\n", p.croft())
	}
	if len(result.Changes) == 0 {
		fmt.Fprintln(out, "The tree is up to date.")
		return nil
	}
	counts := map[checkout.Kind]int{}
	for _, change := range result.Changes {
		counts[change.Kind]++
	}
	fmt.Fprintf(out, "Files: %d added, %d changed, %d removed.\n", counts[checkout.Added], counts[checkout.Changed], counts[checkout.Removed])
	if slices.ContainsFunc(result.Changes, tree.ReadsInfisical) {
		fmt.Fprintf(out, "Before you push, run: %s secrets sync\n", p.croft())
	}
	printHosts(out, repository, result)
	// Anything new may have brought a host.
	if slices.ContainsFunc(result.Changes, func(c checkout.Change) bool { return c.Kind == checkout.Added }) || result.NewCA {
		fmt.Fprintln(out)
		printRecords(out, repository.Cluster)
	}
	return nil
}

// checkResult prints the errors and warnings in a tree that is about to be written, and fails on an error.
func checkResult(cmd *cobra.Command, folder fs.FS) error {
	result, err := building(cmd, func() (*check.Report, error) { return check.Run(folder, check.Options{Entries: []string{tree.Entry}}) })
	if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	result.Findings = slices.DeleteFunc(result.Findings, func(f check.Finding) bool { return f.Severity == check.Note })
	fmt.Fprint(cmd.ErrOrStderr(), report.Findings(result, paintSeverity(cmd.ErrOrStderr())))
	if result.Fails(check.Error) {
		return unhealthy("nothing was written, because Flux would fail on the result; mend the above, or write it anyway with --no-check")
	}
	return nil
}

func checkRender(out io.Writer, p *project, repository tree.Repository) error {
	comparison, err := repository.Compare()
	if err != nil {
		return p.locate(err)
	}
	if !comparison.Stale() {
		fmt.Fprintln(out, "The tree is up to date.")
		return nil
	}
	for _, change := range comparison.Changes {
		verb := "to be " + changeVerbs[change.Kind]
		if change.Edited {
			verb = "edited by hand"
		}
		fmt.Fprintf(out, "%s: %s\n", change.Path, verb)
	}
	return unhealthy("the tree is stale; run " + p.croft() + " render, and commit the result")
}

// printHosts names the nodes whose files have changed, since no push brings those to them.
func printHosts(w io.Writer, repository tree.Repository, result tree.Result) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(repository.Spec.Nodes)) {
		if slices.ContainsFunc(result.Changes, func(c checkout.Change) bool { return path.Dir(c.Path) == path.Join(hosts.Folder, name) }) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return
	}
	fmt.Fprintf(w, "\nCopy %s/NODE to each of these nodes, and run its install.sh as root, on the server first: %s\n", hosts.Folder, strings.Join(names, ", "))
	if result.Values == nil {
		fmt.Fprintln(w, "Before that, render with the key, which writes their private values.")
	}
}

func printRecords(w io.Writer, c tree.Cluster) {
	fmt.Fprintln(w, "Your DNS needs these records:")
	var rows [][]string
	for _, record := range c.Records() {
		rows = append(rows, []string{record.Name, record.Address})
	}
	printRows(w, "  ", rows)
}
