package infisical_test

import (
	"strings"
	"testing"
	"text/template"
	"unicode/utf8"

	"github.com/Masterminds/sprig/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets/infisical"
)

// FuzzTemplate runs a template with the libraries that the operator runs it with.
func FuzzTemplate(f *testing.F) {
	f.Add("{{{", "${X}\"\\é\n", "}} {{- x", uint8(plan.YAMLString|plan.DoubledDollars))
	f.Add("a {", " {\r\n}\n", "{", uint8(plan.OneLine))
	f.Add("", "croft-base64:YQ==", "", uint8(0))
	f.Add(`"`, "\"\\\a\v\x01\x7f<&\U000e0001\"", `"`, uint8(plan.JSONString))
	for _, layer := range []plan.Quoting{plan.URLValue, plan.URLText} {
		f.Add("", `a|b c+%41%2F%zz%/?#[]@:!$&'()*,;="é`, "", uint8(layer|plan.YAMLString|plan.DoubledDollars))
	}
	functions := sprig.TxtFuncMap()
	f.Fuzz(func(t *testing.T, before, value, after string, layers uint8) {
		if value == "" || !utf8.ValidString(before) || !utf8.ValidString(value) || !utf8.ValidString(after) {
			return
		}
		quoting := plan.Quoting(layers) & (plan.YAMLString | plan.DoubledDollars | plan.OneLine |
			plan.URLValue | plan.URLText | plan.JSONString)
		action, err := infisical.StoredSecret{Folder: "/infra", Key: "1-KEY"}.Template(quoting)
		if err != nil {
			t.Fatal(err)
		}
		text := infisical.Verbatim(before) + action + infisical.Verbatim(after)
		parsed, err := template.New("").Funcs(functions).Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		err = parsed.Execute(&got, map[string]struct{ Value string }{"1-KEY": {infisical.Encode(value)}})
		if want := before + quoting.Quote(value) + after; err != nil || got.String() != want {
			t.Errorf("got %q (%v), want %q", &got, err, want)
		}
	})
}
