package rules

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var valuesFromSetSyntax = &check.Rule{
	Name:    "values-from-set-syntax",
	Summary: "A value with a targetPath does not survive Helm's --set grammar.",
	Doc: `With a targetPath, Flux hands Helm path=value as --set would. A comma then starts another assignment, and a
leading brace a list, so the release fails on a list of hosts or on JSON.

It is an error if the value is known and nothing is suspended. literal: true, from Flux 2.9, turns the grammar off.`,
	Run: func(p *check.Pass) {
		for _, r := range p.Releases() {
			for _, reference := range r.Select("spec.valuesFrom.*") {
				value := charts.ValuesText(p.Cluster.Cluster, r.Object, reference)
				literal := reference.Get("literal")
				parsedAsSet := reference.Get("targetPath").Exists() && !literal.True() && literal.Known()
				if parsedAsSet && value.Known() && !fitsSetGrammar(value.Text()) {
					const fix = `Set literal: true, escape each comma as \, or put the value in a values file.`
					doubt := model.Suspended(r.Object)
					p.ReportUnless(doubt, nil, reference.Get("targetPath"), fix,
						"Helm cannot read the value for %s from %s %s: a comma or a brace in it is taken for syntax",
						reference.Get("targetPath").Text(), reference.Get("kind").Text(), reference.Get("name").Text())
				}
			}
		}
	},
}

// fitsSetGrammar reports whether Helm accepts key=value, where value is a list in braces or text up to a comma, and
// further assignments may follow.
func fitsSetGrammar(value string) bool {
	// Flux strips quotes from around the value, and parses what is inside all the same.
	for _, quote := range []string{"'", `"`} {
		if len(value) > 1 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			value = strings.Trim(value, `'"`)
		}
	}
	for {
		var rest string
		if strings.HasPrefix(value, "{") {
			var closed bool
			if _, rest, closed = cutUnescaped(value, "}"); !closed {
				return false
			}
			rest = strings.TrimPrefix(rest, ",")
		} else {
			_, rest, _ = cutUnescaped(value, ",")
		}
		if rest == "" {
			return true
		}
		key, next, found := cutUnescaped(rest, "=,")
		if !found || rest[len(key)] == ',' {
			return false
		}
		value = next
	}
}

func cutUnescaped(text, stops string) (before, after string, found bool) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(stops, text[i]) >= 0 {
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

var valuesListReplaced = &check.Rule{
	Name:    "values-list-replaced",
	Summary: "Two entries of valuesFrom set the same list.",
	Doc: `Helm merges maps, but a later list replaces an earlier one; they do not add up.

It is a warning, if the later list is not empty and lacks an item of the earlier one.`,
	Run: func(p *check.Pass) {
		for _, r := range p.Releases() {
			sources := r.Layers[:len(r.Layers)-1]
			for i, later := range sources {
				for _, earlier := range sources[:i] {
					compareLists(p, r, earlier, later)
				}
			}
		}
	},
}

func compareLists(p *check.Pass, r *charts.Release, earlier, later fluxbuild.Value) {
	for key, field := range later.Fields() {
		if earlier.Get(key).Exists() {
			compareLists(p, r, earlier.Get(key), field)
		}
	}
	replacements := later.Items()
	for _, item := range earlier.Items() {
		if len(replacements) > 0 && !slices.ContainsFunc(replacements, item.Equal) {
			p.Report(check.Warning, later, "Put the whole list in one of them.",
				"%s: this %s replaces the list at %s, and does not add to it", r.ID, later.Path(), earlier.Position())
			return
		}
	}
}
