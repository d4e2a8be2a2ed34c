package fluxbuild

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	sigsyaml "sigs.k8s.io/yaml"
)

func TestSubstitutionIssues(t *testing.T) {
	values := map[string]string{"SET": "v", "EMPTY": "", "NUMBER": "0123", "STAR": "*.test", "SECRET": unknownSecret}
	for _, c := range []struct {
		text  string
		open  bool
		want  any
		issue string
	}{
		{text: "a${SET}b $SET $(SET)", want: "avb $SET $(SET)"},
		{text: "a${X}b", want: "a<X>b", issue: "0 X"},
		{text: "${X:=d} ${EMPTY:-d} ${X:?d}", want: "d d d"},
		{text: "${SET:=${X}}", want: "<X>", issue: "0 X"},
		{text: "${X^^}", want: "<X>", issue: "0 X"},
		{text: "$${X} $$${SET}", want: "${X} $v", issue: "4 ,4 "},
		{text: "${a[@]} ${SET}", want: "<value> v", issue: "1 missing closing brace"},
		{text: "${NUMBER}", want: int64(83), issue: "3 "},
		{text: "${EMPTY}", want: nil, issue: "3 "},
		{text: "${STAR}", want: "<value>", issue: "2 did not find expected alphabetic or numeric character"},
		{text: "${SECRET:0:2}.${SET}", want: "<SECRET>.v"},
		{text: "${X:=d}.${SET}", open: true, want: "<X>.v"},
	} {
		s := substitution{Variables: Variables{Values: values, Open: c.open}, strict: true}
		got := s.apply(Value{data: c.text})
		if text, ok := got.(string); ok {
			got = Readable(text)
		}
		var issues []string
		for _, m := range s.issues {
			issues = append(issues, fmt.Sprint(int(m.Kind), " ", m.Detail))
		}
		if got != c.want || strings.Join(issues, ",") != c.issue {
			t.Errorf("%s: got %#v with %q, want %#v with %q", c.text, got, issues, c.want, c.issue)
		}
	}
}

// Substituting string by string must give what Flux gets from the whole object.
func TestSubstitutionIsFluxs(t *testing.T) {
	pieces := []string{
		"${A}", "${B}", "${UNSET}", "${UNSET:=a b}", "${A^^}",
		"$$", "$", "x", " ", "\n", ": ", " #", "'", `"`, "-", strings.Repeat("word ", 20),
	}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5), func(parts []string) any {
		return strings.Join(parts, "")
	})
	value := rapid.SampledFrom([]string{"", "v", "1.10", "yes", "null", "[a, b]", "a #b", "a: b", `"8"`, "a b", "@x"})
	rapid.Check(t, func(t *rapid.T) {
		values := map[string]string{"A": value.Draw(t, "A"), "B": value.Draw(t, "B")}
		// There is one such string, since a quote that one left open could be closed by the next.
		drawn := text.Draw(t, "text")
		if rapid.Bool().Draw(t, "in a list") {
			drawn = []any{drawn}
		}
		object := map[string]any{"nested": map[string]any{"field": drawn, "last": "x"}}
		// Where a value turns a folded string into something else, the result depends on the column of each fold.
		changesShape := strings.ContainsAny(values["A"]+values["B"], `:#["`) || values["A"] == "" || values["B"] == ""
		if containsString(object, "word") && changesShape {
			return
		}
		s := substitution{Variables: Variables{Values: values}}
		got := s.apply(Value{data: object})

		written, _ := sigsyaml.Marshal(object)
		lookup := func(name string) (string, bool) { return values[name], true }
		substituted, err := envsubst.Eval(string(written), lookup)
		var want any
		if err == nil {
			var encoded []byte
			if encoded, err = sigsyaml.YAMLToJSON([]byte(substituted)); err == nil {
				err = json.Unmarshal(encoded, &want)
			}
		}
		refused := slices.ContainsFunc(s.issues, func(m SubstitutionIssue) bool {
			return m.Kind == Unparsable || m.Kind == BreaksYAML
		})
		if refused != (err != nil) {
			t.Fatalf("refused is %v, and Flux says: %v\n%s", refused, err, substituted)
		}
		if difference := cmp.Diff(want, got); !refused && difference != "" {
			t.Fatal(difference)
		}
	})
}
