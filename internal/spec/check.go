package spec

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A Check holds a Spec to rules that a higher layer knows, so that its findings are reported with the rest. It runs
// after the defaults are filled in, on any file that is YAML of this version, however wrong: a value that failed is
// as if unset, even a required one, and a text or a name that is wrong is as it was written.
//
// A finding at a path that is not in the file takes the position of the nearest thing above it. One about a text
// takes the position of the ((reference)) that its message quotes. A finding is dropped when the value has a problem
// already, or when it may only follow from one: there is no point in "has no port" after "port: 80a".
type Check func(s *Spec, report func(at Path, message string))

func runChecks(l *ledger, s *Spec, checks []Check) {
	texts := map[string]plan.Text{}
	for at, text := range s.Texts() {
		texts[at.id()] = text
	}
	for _, check := range checks {
		check(s, func(at Path, message string) {
			if l.reported.covers(at) || l.failed.covers(at) {
				return
			}
			// Joined errors arrive one to a line.
			for line := range strings.SplitSeq(message, "\n") {
				where, references := subject(l, at, texts[at.id()], line)
				if !slices.ContainsFunc(causes(at, references), l.doubtful) {
					l.problems = append(l.problems, where.problem(slices.Clone(at), line))
				}
			}
		})
	}
}

// subject returns the position of a finding about a text, and the references that it may be about.
func subject(l *ledger, at Path, text plan.Text, message string) (place, []plan.Reference) {
	for m := range mentions(text) {
		if strings.Contains(message, "(("+string(m.reference)+"))") {
			return l.locateMention(at, m), []plan.Reference{m.reference}
		}
	}
	return l.locate(at), text.References()
}

// causes lists the keys that decide whether some references, written at a path, can be resolved.
func causes(at Path, references []plan.Reference) []Path {
	var paths []Path
	for _, reference := range references {
		word, rest := reference.Cut()
		if word == "apps" {
			name, rest := rest.Cut()
			if what, _ := rest.Cut(); what == "random" {
				paths = append(paths, Path{"apps", name})
			} else {
				paths = append(paths, Path{"apps", name, "port"}, Path{"apps", name, "ports"})
			}
			continue
		}
		// The other references that depend on a key are valid only inside an app.
		for _, key := range ownKeys[word] {
			paths = append(paths, at[:2].with(key))
			if len(at) > 4 && (at[2] == "services" || at[2] == "jobs") {
				paths = append(paths, at[:4].with(key))
			}
		}
	}
	return paths
}

// ownKeys maps the first word of a reference to the keys of its own app that it depends on.
var ownKeys = map[string][]string{
	"url":      {"port", "expose"},
	"host":     {"port", "expose"},
	"port":     {"port"},
	"listen":   {"port"},
	"ports":    {"ports"},
	"services": {"services"},
	"database": {"database"},
	"oidc":     {"port", "expose", "login", "oidc"},
	"volumes":  {"volumes"},
	"files":    {"files"},
}
