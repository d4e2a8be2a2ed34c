package spec

import (
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

// FuzzMentions holds the reader that reports mistakes to the one that fills references in.
func FuzzMentions(f *testing.F) {
	for _, seed := range []string{
		"é ((url))\n(((apps.a.random.B)))",
		"((((x)) ((databse.url)) (( ",
		"((files./a.b))((secret.))",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var found []plan.Reference
		for m := range mentions(plan.Text(text)) {
			found = append(found, m.reference)
			if rest := string([]rune(strings.Split(text, "\n")[m.line])[m.column:]); !strings.HasPrefix(rest, "((") {
				t.Errorf("in %q, ((%s)) is placed at %q", text, m.reference, rest)
			}
			for _, sc := range scopes {
				if meant, _ := sc.match(m.reference); meant != "" && sc.mistake(meant) != "" {
					t.Errorf("((%s)) is corrected to ((%s)), which is wrong too", m.reference, meant)
				}
			}
		}
		_, err := plan.Text(text).Segments()
		agreeOnMalformed := (err != nil) == slices.Contains(found, "")
		if !agreeOnMalformed || err == nil && !slices.Equal(found, plan.Text(text).References()) {
			t.Errorf("%q mentions %q, and has the references %q (%v)", text, found, plan.Text(text).References(), err)
		}
	})
}
