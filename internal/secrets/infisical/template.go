package infisical

import (
	"fmt"
	"go/token"
	"regexp"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// Verbatim returns the operator's template that gives exactly text, whatever template follows it.
func Verbatim(text string) string {
	text = strings.ReplaceAll(text, "{{", `{{ "{{" }}`)
	if rest, found := strings.CutSuffix(text, "{"); found {
		return rest + `{{ "{" }}`
	}
	return text
}

// Character returns the template, itself all ASCII, that gives one character.
func Character(char rune) string {
	return "{{ " + strconv.QuoteToASCII(string(char)) + " }}"
}

// quotings has the Sprig functions that do what [plan.Quoting.Quote] does, in the same order.
var quotings = []struct {
	layer     plan.Quoting
	functions string
}{
	{plan.URLValue, escapeURL(plan.URLValueKeeps)},
	{plan.URLText, escapeURL(plan.URLTextKeeps)},
	{plan.JSONString, ` | toJson | trimPrefix "\"" | trimSuffix "\""`},
	{plan.YAMLString, ` | quote | trimPrefix "\"" | trimSuffix "\""`},
	{plan.DoubledDollars, ` | replace "$" "$$"`},
}

// escapeURL returns the functions that percent-encode all but the characters in keep.
func escapeURL(keep string) string {
	var functions strings.Builder
	functions.WriteString(` | urlquery | replace "+" "%20"`)
	for _, char := range keep {
		fmt.Fprintf(&functions, ` | replace "%%%02X" %q`, char, string(char))
	}
	return functions.String()
}

// Template returns the template that gives the filed value. If that is missing or empty the template fails, where a
// plain field would give "<no value>" and let that become a password.
func (s StoredSecret) Template(quoting plan.Quoting) (string, error) {
	field := "." + s.Key
	if !token.IsIdentifier(s.Key) {
		field = fmt.Sprintf("(index . %q)", s.Key)
	}
	guarded := fmt.Sprintf("or %s.Value (fail %q)", field, s.Key+" is missing from "+s.Folder)
	if s.Secret.Recipe == plan.Token { // it needs neither encoding nor quoting
		return "{{ " + guarded + " }}", nil
	}
	value := fmt.Sprintf("ternary (trimPrefix %q . | b64dec) . (hasPrefix %[1]q .)", encodedPrefix)
	for _, q := range quotings {
		if quoting&q.layer != 0 {
			value, quoting = value+q.functions, quoting&^q.layer
			if q.layer == plan.URLValue || q.layer == plan.URLText {
				// This function does not take its text last, and so cannot stand in a pipeline.
				value = fmt.Sprintf(`regexReplaceAll %q (%s) "%%$1"`, plan.EscapedTwice, value)
			}
		}
	}
	if quoting&plan.OneLine != 0 {
		value = "with " + value + ` | trim | replace "\r" "" }}` +
			`{{ replace "\n" (ternary " " "\\n" (hasPrefix "{" .)) . }}{{ end`
	}
	if quoting&^plan.OneLine != 0 {
		return "", fmt.Errorf("the Infisical operator cannot quote %s as its reader needs", s.Secret.Name)
	}
	return "{{ with " + guarded + " }}{{ " + value + " }}{{ end }}", nil
}

var guardFailed = regexp.MustCompile(`error calling fail: (\S+ is missing from [/\w-]+)`)

// MissingKey returns what a template's guard said, if that is why the operator complains, and otherwise "".
func MissingKey(complaint string) string {
	if match := guardFailed.FindStringSubmatch(complaint); match != nil {
		return match[1]
	}
	return ""
}
