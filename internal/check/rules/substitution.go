package rules

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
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

It is an error where the repository's Flux is strict, and where nothing says how Flux is installed, so that a fresh
cluster gets the current release. It is one with any Flux if the placeholder is all of a required field. Otherwise it is
a warning where Flux may be older, and always where a script or Terraform names both the variable and its source.
Nothing is reported for a Kustomization with a source of variables that cannot be read; declare its keys in .croftcheck.
A variable is reported once for each file, with a count of its other uses.`,
	Run: runSubstitutionUndefined,
}

func runSubstitutionUndefined(p *check.Pass) {
	if p.VariableInjector() != nil {
		return
	}
	type variable struct {
		of   *fluxbuild.Kustomization
		name string
	}
	mayBeLenient, mayBeDefined := sync.OnceValue(p.MayBeLenient), map[variable]fluxbuild.Doubt{}
	// required holds for each variable in a file the first use that fails even if it is only blanked.
	required := map[inFile]fluxbuild.Value{}
	for o, m := range substitutionIssues(p, fluxbuild.Undefined) {
		cause, mayBeBlanked := usesIn(m.At, m.Detail), !p.Strict || mayBeLenient().Exists()
		if mayBeBlanked && !required[cause].Exists() && m.Text == m.At.Text() && p.Needs(o, m.At) {
			required[cause] = m.At
		}
	}
	for o, m := range substitutionIssues(p, fluxbuild.Undefined) {
		if isNullVariable(o, m.At) {
			continue // substitution-type has the error
		}
		field := required[usesIn(m.At, m.Detail)]
		if field.Exists() && field.Position() != m.At.Position() {
			continue
		}
		var hint string
		if near, ok := suggest.Closest(m.Detail, slices.Collect(maps.Keys(o.Owner.Variables.Values))); ok {
			hint = fmt.Sprintf(" (did you mean %q?)", near)
		}
		const undefined = "%s defines no variable %s%s, so %s"
		fix := fmt.Sprintf("Define it. If it is not meant for Flux, write $${%s}, %s", m.Detail, exemption)
		if !p.Strict && !field.Exists() {
			p.ReportOnce(usesIn(m.At, m.Detail), check.Warning, m.At, fix,
				undefined, o.Owner.ID, m.Detail, hint, "it is blanked, and from Flux 2.9 the build fails")
			continue
		}
		key := variable{o.Owner, m.Detail}
		if _, asked := mayBeDefined[key]; !asked {
			mayBeDefined[key] = p.MayGetVariable(o.Owner, m.Detail)
		}
		doubt, outcome := cmp.Or(mayBeLenient(), mayBeDefined[key]), "the build fails"
		if field.Exists() {
			doubt = mayBeDefined[key]
			outcome = "the build fails, or with an older Flux the required " + m.At.Path() + " is left empty"
		}
		p.ReportUnless(doubt, usesIn(m.At, m.Detail), m.At, fix, undefined, o.Owner.ID, m.Detail, hint, outcome)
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
			doubt := fluxbuild.Unless("it has no variables and substitutes nothing " +
				"(every source of them is optional, and none is in git)").If(!o.Owner.Variables.Certain)
			p.ReportUnless(doubt, usesIn(m.At, m.Text), m.At, "Double the dollar sign, "+exemption,
				"Flux cannot parse %s: %s", placeholderText(m), m.Detail)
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
it is a warning if the placeholder was written in quotes, or if the value reads differently as a number. It is a warning
in a label too, since Flux then applies the object without its labels.`,
	Run: runSubstitutionType,
}

const keepString = `Put the quotes inside the variable's value, as in '"8080"', ` +
	`or put a variable that holds a quote on both sides.`

func runSubstitutionType(p *check.Pass) {
	reportEmptiedVariables(p)
	for _, v := range p.Violations() {
		// Where the variable is undefined, that is the mistake.
		if v.Retyped == nil || model.IndexOfIssue(v.Object, fluxbuild.Undefined, v.At) >= 0 {
			continue
		}
		m := *v.Retyped
		const retyped = "%s: after %s is substituted, %s %s"
		if part := v.Dropped(); part != "" {
			p.ReportOnce(usesIn(m.At, m.Text), check.Warning, m.At, keepString,
				retyped+", so Flux drops all of the object's %s",
				v.Object.ID, placeholderText(m), v.At.Path(), v.Message, part)
			continue
		}
		p.ReportUnless(cmp.Or(v.Doubt, mayComeOutOtherwise(p, v.Object, m)), usesIn(m.At, m.Text), m.At, keepString,
			retyped, v.Object.ID, placeholderText(m), v.At.Path(), v.Message)
	}
	for o, m := range substitutionIssues(p, fluxbuild.BreaksYAML) {
		p.ReportUnless(mayComeOutOtherwise(p, o, m), usesIn(m.At, m.Text), m.At, keepString,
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
		if quoted && !takesAnyScalar(p, o, m) || whole && readsDifferently {
			p.ReportOnce(usesIn(m.At, m.Text), check.Warning, m.At,
				keepString+" If the chart wants it so, remove the quotes.",
				"%s: after %s is substituted, %s is %s and not a string",
				o.ID, m.Text, m.At.Path(), schema.Describe(m.Result))
		}
	}
}

var (
	numericSetting = regexp.MustCompile(`\.(runAsUser|runAsGroup|fsGroup|replicas|replicaCount|` +
		`(container|target|host|node)Port|(httpGet|tcpSocket|grpc|ports\.[^.]+)\.port)$`)
	templateEnv = regexp.MustCompile(`^spec\.values\.controllers\..*ontainers\.[^.]+\.env\.[^.]+$`)
)

// takesAnyScalar reports whether a chart is known to do well with what a quoted placeholder has become.
func takesAnyScalar(p *check.Pass, o *fluxbuild.Object, m fluxbuild.SubstitutionIssue) bool {
	// Helm spells a million as 1e+06.
	const largestPlain = 999_999
	n, isWhole := m.Result.Int()
	if isWhole && numericSetting.MatchString(m.At.Path()) {
		return true
	}
	isAppTemplate := func(r *charts.Release) bool { return r.Object == o && r.Chart == "app-template" }
	keepsText := isWhole && n <= largestPlain || m.Result.Type() == fluxbuild.Boolean
	return keepsText && templateEnv.MatchString(m.At.Path()) && slices.ContainsFunc(p.Releases(), isAppTemplate)
}

// mayComeOutOtherwise says why a placeholder may not give in the cluster what it gives here.
func mayComeOutOtherwise(p *check.Pass, o *fluxbuild.Object, m fluxbuild.SubstitutionIssue) fluxbuild.Doubt {
	for _, placeholder := range fluxbuild.Placeholders(m.Text) {
		for _, name := range placeholder.Names {
			if o.Owner.Variables.Unsure[name] {
				return fluxbuild.Unless("a later source of variables, which cannot be read, overrides the value")
			}
			if _, isDefined := o.Owner.Variables.Values[name]; isDefined {
				continue
			}
			if injector := p.VariableInjector(); injector != nil {
				return fluxbuild.Unless("%s defines the variable", injector)
			}
			if doubt := p.MayGetVariable(o.Owner, name); doubt.Exists() {
				return doubt
			}
		}
	}
	return fluxbuild.Doubt{}
}

var substitutionNotRun = &check.Rule{
	Name:    "substitution-not-run",
	Summary: "A placeholder reaches the cluster as it is.",
	Doc: `Flux substitutes only if the Kustomization that applies an object has a variable; a parent's do not pass down,
and without any, even a default stays as written. Nor does it look inside a Secret's base64, which is all that a
secretGenerator makes.

It is an error in a name or another field that the API server validates. Elsewhere it is a warning, if some other
Kustomization in the cluster defines the variable and the object does not set it for a script of its own. Where a
webhook or an admission policy may give Kustomizations variables, no placeholder is taken to lack one.`,
	Run:      runSubstitutionNotRun,
	Spreads:  true,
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
			placeholder, doubt := firstPlaceholder(v.At), v.Doubt
			if !doubt.Exists() && len(placeholder.Names) > 0 && !exempt(v.Object) {
				doubt = p.MayGetVariable(v.Object.Owner, placeholder.Names[0])
			}
			p.ReportUnless(doubt, usesIn(v.At, placeholder.Text), v.At, fix,
				"%s: %s keeps its placeholder, because %s, and %s", v.Object.ID, v.At.Path(), cause, v.Message)
		}
	}
	defined := map[string]bool{}
	for _, k := range p.Kustomizations {
		for name := range k.Variables.Values {
			defined[name] = true
		}
	}
	warn := func(o *fluxbuild.Object, text fluxbuild.Value, cause, fix string) {
		for _, placeholder := range fluxbuild.Placeholders(text.Text()) {
			isFluxVariable := len(placeholder.Names) > 0 && defined[placeholder.Names[0]]
			isInComment := inComment(text.Text(), placeholder.Offset)
			if isFluxVariable && !isInComment && !setsItself(o, placeholder.Names[0]) {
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
				warn(o, text, "secretGenerator has encoded it as base64",
					"Write the Secret as a manifest with stringData, or use configMapGenerator.")
			}
		} else if !o.Substituted {
			for _, text := range o.Get().Strings("${") {
				if !slices.Contains(refused[o], text.Path()) && !forChild(o, text) && !mayGetVariables(o) {
					cause, fix := whyNotSubstituted(o)
					warn(o, text, cause, fix)
				}
			}
		}
	}
}

// firstPlaceholder returns the first placeholder in a value, or all of it if there is none.
func firstPlaceholder(v fluxbuild.Value) fluxbuild.Placeholder {
	if found := fluxbuild.Placeholders(v.Text()); len(found) > 0 {
		return found[0]
	}
	return fluxbuild.Placeholder{Text: v.Text()}
}

// setsItself reports whether an object gives its own script a variable, in the environment or by an assignment.
func setsItself(o *fluxbuild.Object, name string) bool {
	return slices.ContainsFunc(o.Get().Strings(name), func(text fluxbuild.Value) bool {
		if text.Key() == "name" && strings.Contains(text.Path(), "env[") {
			return text.Text() == name
		}
		return slices.ContainsFunc(strings.Fields(text.Text()), func(word string) bool {
			return strings.HasPrefix(word, name+"=") && !strings.Contains(word, "${"+name+"}")
		})
	})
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
