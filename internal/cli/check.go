package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/report"
	"github.com/croft/croft/internal/ops"
)

type checkOptions struct {
	ops.CheckOptions
	format, failOn string
}

func newCheck() *cobra.Command {
	var options checkOptions
	cmd := &cobra.Command{
		Use:   "check [DIR]",
		Short: "Find the mistakes in any Flux repository",
		Long: "Build a Flux repository as Flux would, and report what would fail in the cluster. " +
			"DIR is the top of the repository.\n" +
			"It needs no key. Without --charts it writes nothing and uses no network. Exit 1 if there is an error.\n" +
			"With --charts it fetches helm and each release's chart into croft's cache, " +
			"and checks what the charts make too.",
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runCheck(cmd, optional(args), options) },
	}
	addEntryFlag(cmd, &options.Entries)
	cmd.Flags().BoolVar(&options.Charts, "charts", false, "fetch and render the charts, and check what they make")
	cmd.Flags().StringArrayVar(&options.Schemas, "schemas", nil, "validate against the CRDs in `DIR` too")
	cmd.Flags().StringVar(&options.format, "format", "text", "text, json, sarif or github")
	cmd.Flags().StringVar(&options.failOn, "fail-on", "error", "exit 1 on a finding this bad: error, warning or note")
	return cmd
}

func addEntryFlag(cmd *cobra.Command, entries *[]string) {
	cmd.Flags().StringArrayVar(entries, "entry", nil,
		"start at `PATH` in the repository: a folder that Flux applies, or the file with the root Kustomization")
}

func runCheck(cmd *cobra.Command, folder string, options checkOptions) error {
	out, project := cmd.OutOrStdout(), projectWithin(cmd, folder)
	prefix, err := project.PathInGit()
	if err != nil {
		return err
	}
	formats := map[string]func(*check.Report) error{
		"text":   func(r *check.Report) error { return report.Text(out, r, paintSeverity(out)) },
		"json":   func(r *check.Report) error { return report.JSON(out, r) },
		"sarif":  func(r *check.Report) error { return report.SARIF(out, r, prefix, version()) },
		"github": func(r *check.Report) error { return report.GitHub(out, r, prefix) },
	}
	write, ok := formats[options.format]
	if !ok {
		return ops.UsageError("--format is text, json, sarif or github")
	}
	failOn := check.Severity(options.failOn)
	if !slices.Contains(check.Severities, failOn) {
		return ops.UsageError("--fail-on is error, warning or note")
	}

	prepareForBuilds(cmd)
	result, err := project.Check(cmd.Context(), options.CheckOptions)
	if err != nil {
		return err
	}
	if err := write(result); err != nil {
		return err
	}
	if result.Fails(failOn) {
		return errUnhealthy
	}
	return nil
}

var severityStyles = map[check.Severity]ansi.Style{
	check.Error:   ansi.Red,
	check.Warning: ansi.Yellow,
	check.Note:    ansi.Faint,
}

func paintSeverity(w io.Writer) report.Paint {
	colours := paletteFor(w)
	return func(severity check.Severity, text string) string {
		return colours.Paint(severityStyles[severity], text)
	}
}
