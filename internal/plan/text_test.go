package plan_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/croft/croft/internal/plan"
)

// fill replaces each reference in text.
func fill(t interface{ Fatal(...any) }, text plan.Text, value func(plan.Reference) string) string {
	segments, err := text.Segments()
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	for _, segment := range segments {
		out.WriteString(segment.Literal)
		if segment.Reference != "" {
			out.WriteString(value(segment.Reference))
		}
	}
	return out.String()
}

func angled(r plan.Reference) string { return "<" + string(r) + ">" }

func TestSegments(t *testing.T) {
	for text, want := range map[plan.Text]string{
		"":                         "",
		"((url))/x((port))":        "<url>/x<port>",
		"(( url ))":                "<url>",
		"(((url)))":                "(<url>)",
		"$((((1+2))":               "$((1+2))",
		"((((((url))":              "((<url>",
		"$X ${X} $$ $(X) {{ x }})": "$X ${X} $$ $(X) {{ x }})",
		"((files./etc/a-b.conf))":  "<files./etc/a-b.conf>",
	} {
		if got := fill(t, text, angled); got != want {
			t.Errorf("%q reads as %q, want %q", text, got, want)
		}
	}
	for _, text := range []plan.Text{"((", "((url)", "$((1+2))", "(())", "((a\nb))"} {
		if _, err := text.Segments(); err == nil || !strings.Contains(err.Error(), `"(((("`) {
			t.Errorf("%q gives %v, want an error that shows the escape", text, err)
		}
	}
}

// awkward draws strings that are dense in the characters that some layer treats specially.
func awkward() *rapid.Generator[string] {
	return rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("(()){}$X\\\"'#: \n\t-é\u0085\u2028"))), rapid.String())
}

func TestAnyLiteralSurvivesBesideAReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := awkward().Draw(t, "before"), awkward().Draw(t, "after")
		text := plan.As("app", plan.Literal(before)+"((url))"+plan.Literal(after))
		if got, want := fill(t, text, angled), before+"<as.app.url>"+after; got != want {
			t.Fatalf("%q reads as %q, want %q", text, got, want)
		}
	})
}

func TestAYAMLFileGivesItsProgramEveryValueUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkYAMLFile(t, awkward().Draw(t, "plain"), awkward().Draw(t, "typed"), awkward().Draw(t, "value"))
	})
}

func FuzzYAMLFile(f *testing.F) {
	f.Add("\ta\n$X", "\ufeff((", `"\$$`)
	f.Fuzz(func(t *testing.T, plain, typed, value string) {
		isNotText := func(s string) bool { return !utf8.ValidString(s) || strings.Contains(s, "\x00") }
		if !slices.ContainsFunc([]string{plain, typed, value}, isNotText) {
			checkYAMLFile(t, plain, typed, value)
		}
	})
}

// checkYAMLFile reads a file as Gatus does.
func checkYAMLFile(t rapid.TB, plain, typed, value string) {
	type config struct {
		Plain, Text, Variable string
		Port                  int
	}
	file, err := plan.YAMLFile("config.yaml", struct {
		Plain    string
		Text     plan.Text
		Variable plan.Variable
		Port     plan.Number
	}{plain, plan.Literal(typed) + "((secret.X))", "HOME", "((port))"}, plan.DoubledDollars)
	if err != nil {
		t.Fatal(err)
	}
	content := fill(t, file.Content, func(r plan.Reference) string {
		return file.Quoting.Quote(map[plan.Reference]string{"secret.X": value, "port": "80"}[r])
	})
	environment := map[string]string{"$": "$", "HOME": "/home"}
	expanded := os.Expand(content, func(name string) string { return environment[name] })
	var got config
	if err := yaml.Unmarshal([]byte(expanded), &got); err != nil {
		t.Fatalf("%v in:\n%s", err, expanded)
	}
	if diff := cmp.Diff(config{plain, typed + value, "/home", 80}, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// FuzzSegments holds the parser to the rule as the manual gives it, which is to read from the left.
func FuzzSegments(f *testing.F) {
	seeds := []string{
		"((url))/x(( port ))", "(((url)))", "$((((1+2))", "((((((url))", "((a\nb))", "((", "\xff((files./a@b))",
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	token := regexp.MustCompile(`(?s)^(?:\(\(\(\(|\(?\(\( *([A-Za-z][\w./@-]*) *\)\)|\(\(|.)`)
	f.Fuzz(func(t *testing.T, text string) {
		if got := fill(t, plan.Literal(text), angled); got != text {
			t.Errorf("as a literal, %q reads as %q", text, got)
		}
		var want strings.Builder
		for rest := text; rest != ""; {
			match := token.FindStringSubmatch(rest)
			switch rest = rest[len(match[0]):]; {
			case match[0] == "((":
				if _, err := plan.Text(text).Segments(); err == nil {
					t.Errorf("%q is accepted", text)
				}
				return
			case match[0] == "((((":
				want.WriteString("((")
			case match[1] != "":
				want.WriteString(strings.Repeat("(", strings.Count(match[0], "(")-2) + "<" + match[1] + ">")
			default:
				want.WriteString(match[0])
			}
		}
		if got := fill(t, plan.Text(text), angled); got != want.String() {
			t.Errorf("%q reads as %q, want %q", text, got, &want)
		}
		inner := func(r plan.Reference) string { return angled(r[len("as.app."):]) }
		if got := fill(t, plan.As("app", plan.Text(text)), inner); got != want.String() {
			t.Errorf("in another component, %q reads as %q, want %q", text, got, &want)
		}
	})
}
