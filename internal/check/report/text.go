// Package report writes the result of a check: for people, for programs, for code scanning and for GitHub Actions.
package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/prose"
)

const (
	// maxLine is how much of a source line is shown.
	maxLine = 160
	// maxSubjects is how many of the things that were skipped for one reason are named.
	maxSubjects = 3
)

// A Paint colours a piece of text by its severity.
type Paint func(check.Severity, string) string

// Text writes each finding with its line and its fix, then a summary, then what could not be checked.
func Text(w io.Writer, r *check.Report, paint Paint) error {
	var out strings.Builder
	out.WriteString(Findings(r, paint))
	fmt.Fprintf(&out, "%s in %s", tally(r), prose.List([]string{
		count(len(r.Clusters), "cluster"),
		count(r.Kustomizations, "Kustomization"),
		count(r.Objects, "object"),
	}))
	if r.Ignored > 0 {
		fmt.Fprintf(&out, "; %d ignored", r.Ignored)
	}
	out.WriteString(".\n")
	if len(r.Findings) > 0 {
		out.WriteString("For more on a rule, run: croft explain RULE\n")
	}
	if len(r.Skipped) > 0 {
		out.WriteString("\nNot checked:\n")
	}
	for rest := r.Skipped; len(rest) > 0; {
		var subjects []string
		reason := rest[0].Reason
		for ; len(rest) > 0 && rest[0].Reason == reason; rest = rest[1:] {
			subjects = append(subjects, rest[0].Subject)
		}
		fmt.Fprintf(&out, "  %s: %s\n", prose.OneLine(some(slices.Compact(subjects))), prose.OneLine(reason))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Findings returns the text for the findings alone.
func Findings(r *check.Report, paint Paint) string {
	out := new(strings.Builder)
	for _, f := range r.Findings {
		severity := paint(f.Severity, string(f.Severity)+":")
		fmt.Fprintf(out, "%s:%d: %s %s [%s]\n",
			prose.OneLine(f.File), f.Line, severity, prose.OneLine(f.Message), f.Rule)
		if line := []rune(prose.OneLine(strings.TrimSpace(f.Source))); len(line) > maxLine {
			fmt.Fprintf(out, "  %d | %s…\n", f.Line, string(line[:maxLine]))
		} else if len(line) > 0 {
			fmt.Fprintf(out, "  %d | %s\n", f.Line, string(line))
		}
		if len(r.Clusters) > 1 && len(f.Clusters) > 0 {
			fmt.Fprintf(out, "  in: %s\n", prose.OneLine(some(f.Clusters)))
		}
		fmt.Fprintf(out, "  fix: %s\n\n", prose.OneLine(f.Fix))
	}
	return out.String()
}

func tally(r *check.Report) string {
	var parts []string
	for _, severity := range check.Severities {
		n := 0
		for _, f := range r.Findings {
			if f.Severity == severity {
				n++
			}
		}
		if n > 0 {
			parts = append(parts, count(n, string(severity)))
		}
	}
	if len(parts) == 0 {
		return "Nothing found"
	}
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func some(names []string) string {
	if len(names) <= maxSubjects+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxSubjects], ", "), len(names)-maxSubjects)
}
