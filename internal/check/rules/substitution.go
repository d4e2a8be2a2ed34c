package rules

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/check/schema"
	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// substitutionIssues yields those of one kind in the cluster, each with its object.
func substitutionIssues(
	p *check.Pass, kind fluxbuild.SubstitutionIssueKind,
) iter.Seq2[*fluxbuild.Object, fluxbuild.SubstitutionIssue] {
	return func(yield func(*fluxbuild.Object, fluxbuild.SubstitutionIssue) bool) {
		for _, o := range p.Objects {
			for _, m := range o.SubstitutionIssues {
				if m.Kind == kind && !yield(o, m) {
					return
				}
			}
		}
	}
}

// An inFile is the cause that all uses of a variable or a placeholder in one file share.
type inFile struct{ file, what string }

func usesIn(at fluxbuild.Value, what string) inFile { return inFile{at.Position().File, what} }

const exemption = "or exempt the object with the annotation " + fluxbuild.SubstituteMarker + ": disabled."

var substitutionUndefined = &check.Rule{
	Name:    "substitution-undefined",
	Summary: "A placeholder has neither a value nor a default.",
	Doc: `Flux takes every ${NAME} in an object for its own, even one that is meant for a shell or for Grafana, and even
in a comment inside a ConfigMap's file. From Flux 2.9 an undefined one fails the build. Before that, or with the feature
gate StrictPostBuildSubstitutions off, it is replaced with nothing.

It is an error where the repository's Flux is strict or its version is unknown, and otherwise a warning. Nothing is
reported for a Kustomization with a source of variables that cannot be read; declare its keys in .croftcheck.
A variable is reported once for each file, with a count of its other uses.`,
	Run: runSubstitutionUndefined,
}

func runSubstitutionUndefined(p *check.Pass) {
	if p.VariableInjector() != nil {
		return
	}
	severity, outcome := check.Error, "so the build fails"
	if !p.Strict {
		severity, outcome = check.Warning, "so it is blanked, and from Flux 2.9 the build fails"
	}
	for o, m := range substitutionIssues(p, fluxbuild.Undefined) {
		if isNullVariable(o, m.At) {
			continue // substitution-type has the error
		}
		var hint string
		if near, ok := suggest.Closest(m.Detail, slices.Collect(maps.Keys(o.Owner.Variables.Values))); ok {
			hint = fmt.Sprintf(" (did you mean %q?)", near)
		}
		p.ReportOnce(usesIn(m.At, m.Detail), severity, m.At,
			fmt.Sprintf("Define it. If it is not meant for Flux, write $${%s}, %s", m.Detail, exemption),
			"%s defines no variable %s%s, %s", o.Owner.ID, m.Detail, hint, outcome)
	}
}

var substitutionSyntax = &check.Rule{
	Name:    "substitution-syntax",
	Summary: "Flux cannot parse a placeholder.",
	Doc: `Flux knows only some of the shell's expansions. An array's ${a[@]}, Grafana's ${__field.name}, GitHub's
${{ x }} and ${a-b} all fail the build, whatever the variables are.

It is an error. It is a warning if every source of variables is optional and none is in git, since Flux substitutes
nothing when it has no variables.`,
	Run: func(p *check.Pass) {
		for o, m := range substitutionIssues(p, fluxbuild.Unparsable) {
			p.ReportOnce(usesIn(m.At, m.Text), check.ErrorUnless(!o.Owner.Variables.Certain), m.At,
				"Double the dollar sign, "+exemption, "Flux cannot parse %s: %s", placeholderText(m), m.Detail)
		}
	},
}

// placeholderText is safe to print: in a Secret, what follows ${ may be part of a password.
func placeholderText(m fluxbuild.SubstitutionIssue) string {
	const limit = 60
	if m.At.InSecret() || len(m.Text) > limit {
		return "the placeholder in " + m.At.Path()
	}
	return m.Text
}

var substitutionType = &check.Rule{
	Name:    "substitution-type",
	Summary: "A variable's value turns a string into something else.",
	Doc: `Kustomize drops the quotes around "${X}" before Flux substitutes in the text, so a value such as 8080, 1.10 or
yes is then read as a number or a boolean, and one such as *.example.com is not YAML at all.

It is an error where the field must be a string, and where the YAML breaks. In Helm values, which have no schema here,
it is a warning if the placeholder was written in quotes, or if the value reads differently as a number.`,
	Run: runSubstitutionType,
}

const keepString = `Put the quotes inside the variable's value, as in '"8080"', ` +
	`or put a variable that holds a quote on both sides.`

func runSubstitutionType(p *check.Pass) {
	reportEmptiedVariables(p)
	for _, v := range p.Violations() {
		// Where the variable is undefined, that is the mistake.
		if v.Retyped != nil && model.IndexOfIssue(v.Object, fluxbuild.Undefined, v.At) < 0 {
			m := *v.Retyped
			p.ReportOnce(usesIn(m.At, m.Text), check.ErrorUnless(mayBeOverridden(v.Object, m)), m.At, keepString,
				"%s: after %s is substituted, %s %s", v.Object.ID, placeholderText(m), v.At.Path(), v.Message)
		}
	}
	for o, m := range substitutionIssues(p, fluxbuild.BreaksYAML) {
		p.ReportOnce(usesIn(m.At, m.Text), check.ErrorUnless(mayBeOverridden(o, m)), m.At, keepString,
			"%s: after %s is substituted, %s is not YAML: %s", o.ID, placeholderText(m), m.At.Path(), m.Detail)
	}
	for o, m := range substitutionIssues(p, fluxbuild.Retyped) {
		scalar := m.Result.Text() != ""
		if o.Type != fluxbuild.HelmReleaseType || !strings.HasPrefix(m.At.Path(), "spec.values.") || !scalar {
			continue
		}
		value, whole := o.Owner.Variables.Values[strings.Trim(m.Text, "${}")], m.Text == m.At.Text()
		line := check.LineOf(p.Repository.Checkout, m.At.Position())
		quoted := strings.Contains(line, `"`+m.At.Text()+`"`) || strings.Contains(line, "'"+m.At.Text()+"'")
		readsDifferently := value != "" && m.Result.Type() != fluxbuild.Boolean && value != m.Result.Text()
		if quoted || whole && readsDifferently {
			p.ReportOnce(usesIn(m.At, m.Text), check.Warning, m.At,
				keepString+" If the chart wants it so, remove the quotes.",
				"%s: after %s is substituted, %s is %s and not a string",
				o.ID, m.Text, m.At.Path(), schema.Describe(m.Result))
		}
	}
}

// mayBeOverridden reports whether a source that cannot be read comes after the one with a placeholder's variable.
func mayBeOverridden(o *fluxbuild.Object, m fluxbuild.SubstitutionIssue) bool {
	return slices.ContainsFunc(fluxbuild.Placeholders(m.Text), func(p fluxbuild.Placeholder) bool {
		return slices.ContainsFunc(p.Names, func(name string) bool { return o.Owner.Variables.Unsure[name] })
	})
}

var substitutionNotRun = &check.Rule{
	Name:    "substitution-not-run",
	Summary: "A placeholder reaches the cluster as it is.",
	Doc: `Flux substitutes only if the Kustomization that applies an object has a variable; a parent's do not pass down,
and without any, even a default stays as written. Nor does it look inside a Secret's base64, which is all that a
secretGenerator makes.

It is an error in a name or another field that the API server validates. Elsewhere it is a warning, if some other
Kustomization in the cluster defines the variable. Where a webhook or an admission policy may give Kustomizations
variables, no placeholder is taken to lack one.`,
	Run:      runSubstitutionNotRun,
	InCharts: check.NoChart,
}

func runSubstitutionNotRun(p *check.Pass) {
	injector := p.VariableInjector()
	if injector != nil {
		p.Skip(injector.String(), "it may give Kustomizations variables, so a placeholder without one is not reported")
	}
	mayGetVariables := func(o *fluxbuild.Object) bool { return injector != nil || p.OtherCopyHas(o.Owner, "postBuild") }
	refused := map[*fluxbuild.Object][]string{}
	for _, v := range p.Violations() {
		if v.Leftover && (exempt(v.Object) || !mayGetVariables(v.Object)) {
			refused[v.Object] = append(refused[v.Object], v.At.Path())
			cause, fix := whyNotSubstituted(v.Object)
			p.ReportOnce(usesIn(v.At, firstPlaceholder(v.At)), check.Error, v.At, fix,
				"%s: %s keeps its placeholder, because %s, and %s", v.Object.ID, v.At.Path(), cause, v.Message)
		}
	}
	defined := map[string]bool{}
	for _, k := range p.Kustomizations {
		for name := range k.Variables.Values {
			defined[name] = true
		}
	}
	warn := func(text fluxbuild.Value, cause, fix string) {
		for _, placeholder := range fluxbuild.Placeholders(text.Text()) {
			if len(placeholder.Names) > 0 && defined[placeholder.Names[0]] {
				at := text.At(placeholder.Offset)
				p.ReportOnce(usesIn(at, placeholder.Names[0]), check.Warning, at, fix,
					"${%s} is not substituted here, because %s", placeholder.Names[0], cause)
			}
		}
	}
	for _, o := range p.Objects {
		holdsTemplates := o.Type == model.ResourceSetType || o.Type == schema.CRDType
		if len(defined) == 0 || exempt(o) || holdsTemplates {
			continue
		}
		if o.Type == "Secret" && o.Generated() {
			for _, text := range p.Store(o.ID).Data {
				warn(text, "secretGenerator has encoded it as base64",
					"Write the Secret as a manifest with stringData, or use configMapGenerator.")
			}
		} else if !o.Substituted {
			for _, text := range o.Get().Strings("${") {
				if !slices.Contains(refused[o], text.Path()) && !forChild(o, text) && !mayGetVariables(o) {
					cause, fix := whyNotSubstituted(o)
					warn(text, cause, fix)
				}
			}
		}
	}
}

// firstPlaceholder returns the first placeholder in a value, or all of it if there is none.
func firstPlaceholder(v fluxbuild.Value) string {
	if found := fluxbuild.Placeholders(v.Text()); len(found) > 0 {
		return found[0].Text
	}
	return v.Text()
}

func exempt(o *fluxbuild.Object) bool {
	return o.Label(fluxbuild.SubstituteMarker).Text() == "disabled" ||
		o.Annotation(fluxbuild.SubstituteMarker).Text() == "disabled"
}

// forChild reports whether a text goes into a Kustomization's own build, and so is substituted with that one's
// variables.
func forChild(o *fluxbuild.Object, text fluxbuild.Value) bool {
	fields := []string{"spec.patches", "spec.images", "spec.targetNamespace", "spec.name"}
	holdsText := func(field string) bool { return strings.HasPrefix(text.Path(), field) }
	return o.Type == fluxbuild.KustomizationType && slices.ContainsFunc(fields, holdsText)
}

func whyNotSubstituted(o *fluxbuild.Object) (cause, fix string) {
	if o.Owner.Variables.Runs {
		return "the object has substitution disabled",
			"Remove " + fluxbuild.SubstituteMarker + " from it, or write the value out."
	}
	return o.Owner.String() + " has no variables", "Give that Kustomization a spec.postBuild with the variable."
}

var substitutionDollarCollapse = &check.Rule{
	Name:    "substitution-dollar-collapse",
	Summary: "Flux turns $$ into $.",
	Doc: `Wherever it substitutes, Flux reads $$ as an escaped dollar sign. That breaks SQL's dollar quoting and a
shell's process id.

It is one warning for a file. Nothing is said in a comment, or where the escape is clearly meant: before a brace, a
parenthesis, a name, a single quote or one of the shell's own parameters, as in $$@, and at the end of a pattern that
starts with ^. Write $$$$ to keep two. A single dollar sign needs no escape, unless a brace follows.`,
	Run: runSubstitutionDollarCollapse,
}

func runSubstitutionDollarCollapse(p *check.Pass) {
	for o, m := range substitutionIssues(p, fluxbuild.Collapsed) {
		text := m.At.Text()
		// Next to another dollar sign, it is part of an escaped run.
		inRun := strings.HasSuffix(text[:m.Offset], "$")
		isMeant := inRun || startsExpansion(text[m.Offset+2:]) || endsPattern(text[:m.Offset])
		if o.Type == schema.CRDType || isMeant || inComment(text, m.Offset) {
			continue
		}
		p.ReportOnce(usesIn(m.At, m.Text), check.Warning, m.At, "Write $$$$ to keep both, "+exemption,
			"Flux turns this $$ into a single $")
	}
}

// startsExpansion reports whether a shell would expand a dollar sign before a text. Two hyphens start a comment in SQL.
func startsExpansion(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	isSpecial := strings.ContainsRune("{(_$*@?#!-'", r) && !strings.HasPrefix(text, "--")
	return isSpecial || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// endsPattern reports whether a text ends in a regular expression that starts with ^, so that a dollar sign anchors it.
func endsPattern(text string) bool {
	word := text[strings.LastIndexAny(text, " \t\n\"'")+1:]
	return strings.HasPrefix(word, "^")
}

// commentStart fits a line up to the mark of a comment: at its start, or after code in which all quotes are closed.
var commentStart = regexp.MustCompile(`^\s*(?:#+|//|--|;|/?\*)\s|^(?:[^"']|"[^"]*"|'[^']*')*(?:\s#|\s//|;\s+--)\s`)

// inComment reports whether a place in a script or a configuration file is in a comment.
func inComment(text string, offset int) bool {
	before := text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
	// A text of one line that starts with # may be a password.
	isFile := strings.Contains(text, "\n")
	return commentStart.MatchString(before) || isFile && strings.HasPrefix(strings.TrimSpace(before), "#")
}
