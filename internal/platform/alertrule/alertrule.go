// Package alertrule defines the platform's alerts. Grafana evaluates them in a cluster, and vmalert on one machine.
package alertrule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A Rule fires for each series of its query that is beyond a limit.
type Rule struct {
	Group, UID, Title string
	Query             string
	// Above says on which side of Limit the trouble is.
	Above bool
	Limit float64
	For   string
	// Subject names a series. In it and in Next, which says what to do, {{label}} is a label's value.
	Subject, Next string
	// Source is the component that the query depends on.
	Source string
	// OnError is Grafana's state for a query that fails.
	OnError string
	// OnMachine is nil for a rule that only a cluster has.
	OnMachine *Variant
}

// A Variant is what a rule says on one machine. Its limit and its delay are the same there.
type Variant struct {
	// Query and Source are empty if they are the rule's own.
	Query, Source string
	// OnlyServed marks a rule about something that a rehearsal does not have.
	OnlyServed bool
	Severity   Severity
	// Subject is a sentence that stands by itself. Besides labels, it and Next may hold {{value}}, which is rounded,
	// {{percent}} for a value that is a share, and {{flag}}, which chooses this platform in a command of croft.
	Subject, Next string
}

// Severity says how soon someone should look.
type Severity string

// The severities.
const (
	Critical   Severity = "critical"
	Warning    Severity = "warning"
	NoSeverity Severity = "none"
)

// ForCluster lists the rules that apply to a cluster.
func ForCluster(g *plan.Graph) []Rule {
	return slices.DeleteFunc(All(g), func(r Rule) bool { return !r.AppliesToCluster(g) })
}

// AppliesToCluster reports whether a cluster has what the rule watches.
func (r Rule) AppliesToCluster(g *plan.Graph) bool {
	return g.Has(r.Source) && (r.Group != backup || g.Running(plan.BackupOperator) != nil)
}

// Names reports whether a label is part of the rule's subject.
func (r Rule) Names(label string) bool { return strings.Contains(r.Subject, "{{"+label+"}}") }

// Comparison returns what follows a value to say that it is beyond the limit.
func (r Rule) Comparison() string {
	if r.Above {
		return fmt.Sprint("> ", r.Limit)
	}
	return fmt.Sprint("< ", r.Limit)
}

var placeholder = regexp.MustCompile(`\{\{\w+\}\}`)

// Fill replaces each {{name}} in one of a rule's texts.
func Fill(text string, replacement func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		return replacement(strings.Trim(found, "{}"))
	})
}
