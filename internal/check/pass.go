package check

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

// A Pass is one rule's view of one cluster, and where it reports.
type Pass struct {
	*model.Cluster

	rule     *Rule
	redactor func() *strings.Replacer
	findings []Finding
	skipped  []Skip
}

func newPass(cluster *model.Cluster) *Pass {
	p := &Pass{Cluster: cluster}
	p.redactor = sync.OnceValue(p.newRedactor)
	return p
}

func (p *Pass) run(rule *Rule) {
	p.rule = rule
	rule.Run(p)
}

// Report records a finding. fix is a sentence that says what to do, and the message starts in lower case.
// A message never repeats a value from a Secret.
func (p *Pass) Report(severity Severity, at fluxbuild.Value, fix, format string, args ...any) {
	p.ReportOnce(nil, severity, at, fix, format, args...)
}

// ReportOnce is [Pass.Report] for a finding whose cause others may share, such as the ID of a missing object. A rule's
// findings of one cause and severity become one, which counts the rest. cause must be comparable.
func (p *Pass) ReportOnce(cause any, severity Severity, at fluxbuild.Value, fix, format string, args ...any) {
	p.record(fluxbuild.Doubt{}, cause, severity, at, fix, format, args...)
}

func (p *Pass) record(
	doubt fluxbuild.Doubt, cause any, severity Severity, at fluxbuild.Value, fix, format string, args ...any,
) {
	if !p.rule.InCharts.covers(at) {
		return
	}
	doubt = cmp.Or(doubt, p.doubtAt(at)).If(severity == Error)
	doubt.Unless, doubt.Fix = p.readable(doubt.Unless), p.readable(doubt.Fix)
	position := at.Position()
	message, fix := aboutChart(at, fmt.Sprintf(format, args...), fix)
	finding := Finding{
		Rule: p.rule.Name, Severity: severity, File: position.File, Line: position.Line, Clusters: []string{p.Entry},
		Message: p.readable(message), Fix: p.readable(fix), cause: cause, doubt: doubt,
	}
	// A file that many objects are built from has one mistake, whichever of them is named.
	finding.gist = format + fmt.Sprint(slices.DeleteFunc(args, func(arg any) bool {
		_, isID := arg.(fluxbuild.ID)
		return isID
	})...)
	if p.rule.WholeRepository {
		finding.Clusters = []string{}
	}
	// A file that does not build has no objects to tell by.
	text, _ := p.Repository.Text(position.File)
	if !at.InSecret() && (p.rule.Name != "build-failed" || !holdsSecret.MatchString(text.Text())) {
		finding.Source = LineOf(p.Repository.Checkout, position)
	}
	p.findings = append(p.findings, finding)
}

// readable spells a text's unknowns, and hides the variables in it that came from a Secret.
func (p *Pass) readable(text string) string { return fluxbuild.Readable(p.redactor().Replace(text)) }

func (p *Pass) newRedactor() *strings.Replacer {
	// A shorter value would be found in ordinary words.
	const shortest = 6
	var pairs []string
	seen := map[fluxbuild.ID]bool{}
	for _, k := range p.Kustomizations {
		for _, reference := range k.Select("spec.postBuild.substituteFrom.*") {
			id := charts.Beside(k.Object, reference.Get("kind").Text(), reference.Get("name").Text())
			if store := p.Store(id); store != nil && id.Type == "Secret" && !seen[id] {
				seen[id] = true
				for _, name := range slices.Sorted(maps.Keys(store.Data)) {
					if value := store.Data[name]; len(value.Text()) >= shortest && value.Known() {
						pairs = append(pairs, value.Text(), "<"+name+">")
					}
				}
			}
		}
	}
	for _, r := range p.Releases() {
		for _, value := range r.Rendering.Secrets {
			if text := value.Text(); len(text) >= shortest {
				pairs = append(pairs, text, "<secret>")
			}
			pairs = append(pairs, strconv.Quote(value.Text()), `"<secret>"`)
		}
	}
	return strings.NewReplacer(pairs...)
}

// Skip records that the rule could not tell something about a subject.
func (p *Pass) Skip(subject, reason string) {
	p.skipped = append(p.skipped, Skip{Subject: p.readable(subject), Reason: p.readable(reason)})
}

var holdsSecret = regexp.MustCompile(`kind"?: *"?Secret\b|stringData|literals`)

// LineOf returns the text of a line, or "" if that is not UTF-8.
func LineOf(checkout *fluxbuild.Checkout, at fluxbuild.Position) string {
	text, _ := checkout.Text(at.File)
	n := 0
	for line := range strings.Lines(text.Text()) {
		// What is in another encoding would be garbled, and could be a Secret that nothing has recognised.
		n++
		if n == at.Line && utf8.ValidString(line) && !strings.Contains(line, "\x00") {
			return strings.TrimRight(line, "\r\n")
		}
	}
	return ""
}

// DeclareOutside is the fix for a finding about something that may be made by hand.
const DeclareOutside = "If it is made outside git, declare it in " + ConfigName + "."
