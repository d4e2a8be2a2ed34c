package fluxbuild

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"
)

// A SubstitutionIssue is something that substitution did to a string, and that its writer may not have meant.
type SubstitutionIssue struct {
	Kind SubstitutionIssueKind
	// At is the string as it was written, with the position of the placeholder.
	At Value
	// Text is the placeholder, and Offset is where it starts in the string.
	Text   string
	Offset int
	// Detail is the variable's name for Undefined, and the parser's error for Unparsable and BreaksYAML.
	Detail string
	// Result is what a Retyped string became.
	Result Value
}

// A SubstitutionIssueKind sorts issues.
type SubstitutionIssueKind int

// The kinds of issue.
const (
	Undefined  SubstitutionIssueKind = iota // a variable has neither a value nor a default
	Unparsable                              // Flux cannot parse the placeholder
	BreaksYAML                              // with the value in it, the object is no longer YAML
	Retyped                                 // the string is a string no longer
	Collapsed                               // $$ became $
)

// SubstituteMarker is the label or annotation that exempts an object when its value is "disabled".
const SubstituteMarker = "kustomize.toolkit.fluxcd.io/substitute"

// A substitution is one object's. Flux writes the whole object as YAML, substitutes in the text and parses it again.
// Doing that to each string on its own gives the same object, and finds every mistake with its place, not only the
// first.
type substitution struct {
	Variables
	strict bool
	issues []SubstitutionIssue
}

func (s *substitution) apply(v Value) any {
	if !containsString(v.data, "$") {
		return v.data
	}
	switch data := v.data.(type) {
	case string:
		return s.scalar(v, v.path != nil && v.path.index >= 0)
	case []any:
		items := make([]any, len(data))
		for i, item := range v.Items() {
			items[i] = s.apply(item)
		}
		return items
	case map[string]any:
		fields := maps.Clone(data)
		for key, field := range v.Fields() {
			if strings.Contains(key, "$") {
				delete(fields, key)
				key = Value{data: s.scalar(field.with(key), false)}.Text()
			}
			fields[key] = s.apply(field)
		}
		return fields
	}
	return v.data
}

func (s *substitution) note(kind SubstitutionIssueKind, v Value, p Placeholder, detail string) {
	s.issues = append(s.issues, SubstitutionIssue{
		Kind:   kind,
		At:     v.At(p.Offset),
		Text:   p.Text,
		Offset: p.Offset,
		Detail: detail,
	})
}

func (s *substitution) scalar(v Value, inList bool) any {
	text := v.Text()
	placeholders := Placeholders(text)
	if len(placeholders) == 0 {
		return text
	}
	// A placeholder whose result cannot be known gives way to a variable that holds an unknown.
	var prepared strings.Builder
	standIns, done, bringsText := map[string]string{}, 0, false
	for _, p := range placeholders {
		if result := s.unknownResult(v, p); result != "" {
			name := fmt.Sprintf("croft_unknown_%d", len(standIns))
			standIns[name] = result
			prepared.WriteString(text[done:p.Offset] + "${" + name + "}")
			done = p.Offset + len(p.Text)
		} else if p.Text != "$$" {
			bringsText = true
		}
	}
	prepared.WriteString(text[done:])

	lookup := func(name string) (string, bool) {
		if standIn, ok := standIns[name]; ok {
			return standIn, true
		}
		return s.Values[name], true
	}
	// Neither a dollar nor an unknown can change what YAML makes of a string, and whole files are such strings.
	if !bringsText {
		if result, err := evaluate(prepared.String(), lookup); err == nil {
			return result
		}
	}
	result, err := throughYAML(prepared.String(), inList, lookup)
	first := placeholders[max(0, slices.IndexFunc(placeholders, func(p Placeholder) bool { return len(p.Names) > 0 }))]
	if err != nil {
		// An unknown may well be the quote that mends it.
		if len(standIns) == 0 {
			s.note(BreaksYAML, v, first, err.Error())
		}
		return unknown("value")
	}
	if _, isString := result.(string); !isString {
		s.note(Retyped, v, first, "")
		s.issues[len(s.issues)-1].Result = v.with(result)
	}
	return result
}

// unknownResult records what is wrong with a placeholder, and returns an unknown if its result cannot be told.
func (s *substitution) unknownResult(v Value, p Placeholder) string {
	switch {
	case p.Err != nil:
		s.note(Unparsable, v, p, p.Err.Error())
		return unknown("value")
	case p.Text == "$$":
		s.note(Collapsed, v, p, "")
		return ""
	}
	for _, name := range p.Names {
		// A function of an unknown is another unknown.
		value, defined := s.Values[name]
		mayBeDefinedElsewhere := !defined && s.Open
		transformsUnknown := !Known(value) && p.Text != "${"+name+"}"
		if mayBeDefinedElsewhere || transformsUnknown || value == unknownSecret {
			return unknown(name)
		}
	}
	result := ""
	for _, name := range p.Required {
		if _, defined := s.Values[name]; !defined {
			s.note(Undefined, v, p, name)
			if s.strict {
				result = unknown(name)
			}
		}
	}
	return result
}

// throughYAML substitutes in a string as it stands in YAML, which is without quotes unless it needs them.
func throughYAML(text string, inList bool, lookup func(string) (string, bool)) (any, error) {
	var wrapped any = map[string]string{"k": text}
	if inList {
		wrapped = []string{text}
	}
	written, err := sigsyaml.Marshal(wrapped)
	if err != nil {
		return nil, err
	}
	substituted, err := evaluate(string(written), lookup)
	if err != nil {
		return nil, err
	}
	encoded, err := sigsyaml.YAMLToJSON([]byte(substituted))
	if err != nil {
		return nil, &lineError{reason: reasonOf(err)}
	}
	var result Value
	if err := json.Unmarshal(encoded, &result.data); err != nil {
		return nil, err
	}
	if inList {
		return result.Index(0).data, nil
	}
	return result.Get("k").data, nil
}

func evaluate(text string, lookup func(string) (string, bool)) (result string, err error) {
	defer recoverFrom(&err) // a substring with a negative length panics
	return envsubst.Eval(text, lookup)
}
