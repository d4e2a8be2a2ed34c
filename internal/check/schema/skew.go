package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/croft/croft/internal/fluxbuild"
)

// An Age says how the release of a project in a cluster compares with that of the built-in schemas.
type Age int

// The ages.
const (
	UnknownAge Age = iota
	NotNewer
	Newer
)

// allowForSkew weighs what a built-in schema found. A field or a choice that the schema lacks may be one of a later
// release, so it stays a violation only if that is all but ruled out.
func (s *Set) allowForSkew(o *fluxbuild.Object, body *Schema, found []Violation) []Violation {
	project := Projects[o.Group]
	if strings.HasSuffix(o.Group, "fluxcd.io") {
		project = Flux
	}
	if len(found) == 0 || project == nil || s.Defines(o.ID) {
		return found
	}
	age := UnknownAge
	if s.AgeOf != nil {
		age = s.AgeOf(project, o.Target)
	}
	if age != NotNewer {
		found = slices.DeleteFunc(found, func(v Violation) bool {
			return v.Kind == WrongValue && slices.Contains(strings.Fields(project.coming), v.At.Text())
		})
	}
	// croft follows Flux's releases closely.
	if project == Flux && age != Newer {
		return found
	}
	var kept []Violation
	for _, v := range found {
		word, isWord := unfamiliarWordOf(body, v)
		isRetired := v.Kind == UnknownField && slices.Contains(strings.Fields(project.retired), word.text)
		mayBeNew := strings.Contains(o.Version, "alpha") || project.grows(word.place)
		switch {
		case isRetired:
		case !isWord || age == NotNewer || word.isSlip():
			kept = append(kept, v)
		case age == UnknownAge && (word.isFamiliar() || !mayBeNew):
			kept = append(kept, v)
		case age == UnknownAge || word.isFamiliar():
			v.Kind = MaybeNewer
			v.Message += fmt.Sprintf(", unless it came after %s %s", project.Name, project.Release)
			kept = append(kept, v)
		}
	}
	return kept
}

func (p *Project) grows(place string) bool {
	return place == "spec" || slices.ContainsFunc(strings.Fields(p.growing), func(end string) bool {
		return strings.HasSuffix(place, "."+end)
	})
}

// An unfamiliarWord is the name of a field, or a choice, that a schema lacks.
type unfamiliarWord struct {
	text string
	// place is the path, without indexes, of the map that has the field, or of the choice.
	place string
	// known lists what the schema has there, and nearby the fields one level further out or in.
	known, nearby []string
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

func unfamiliarWordOf(body *Schema, v Violation) (unfamiliarWord, bool) {
	path := listIndex.ReplaceAllString(v.At.Path(), "")
	if v.Kind == WrongValue {
		choice, _ := body.at(path)
		isChoice := len(choice.enum) > 0 && !strings.Contains(v.At.Text(), "${")
		return unfamiliarWord{text: v.At.Text(), place: path, known: choice.enum}, isChoice
	}
	if v.Kind != UnknownField {
		return unfamiliarWord{}, false
	}
	word := unfamiliarWord{text: v.At.Key(), place: strings.TrimSuffix(strings.TrimSuffix(path, v.At.Key()), ".")}
	holder, outer := body.at(word.place)
	word.known, word.nearby = holder.names(), outer.names()
	for _, field := range holder.fields {
		word.nearby = append(word.nearby, field.element().names()...)
	}
	// An object's top and its metadata are the same in every release.
	return word, strings.HasPrefix(word.place, "spec")
}

// at follows a path without indexes. It also returns the last schema on the way.
func (s *Schema) at(path string) (inner, outer *Schema) {
	inner = s
	for key := range strings.SplitSeq(path, ".") {
		inner, outer = inner.fields[key].element(), inner
	}
	return inner, outer
}

// element returns the schema of a list's items, or else the schema itself. It is never nil.
func (s *Schema) element() *Schema {
	switch {
	case s == nil:
		return new(Schema)
	case s.items != nil:
		return s.items
	}
	return s
}

// isSlip reports whether the word is a known one, mistyped.
func (w unfamiliarWord) isSlip() bool {
	limit := 1
	if len(w.text) >= 8 {
		limit = 2
	}
	return slices.ContainsFunc(w.known, func(known string) bool {
		return levenshtein.ComputeDistance(strings.ToLower(known), strings.ToLower(w.text)) <= limit
	})
}

// isFamiliar reports whether the word is wrongly indented, or is one end of a known one. A longer form of a known word
// does not count, because many new fields are.
func (w unfamiliarWord) isFamiliar() bool {
	text := strings.ToLower(w.text)
	return slices.Contains(w.nearby, w.text) || slices.ContainsFunc(w.known, func(known string) bool {
		known = strings.ToLower(known)
		return strings.HasPrefix(known, text) || strings.HasSuffix(known, text)
	})
}
