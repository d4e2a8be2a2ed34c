package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A Violation is one way in which values break a chart's schema.
type Violation struct {
	// Path leads to the value, by keys and by indexes in decimal. For a key that is not allowed it ends with that key,
	// and for a missing one with the map that lacks it.
	Path []string
	// Message does not quote the value, which may be secret.
	Message string
}

func (v Violation) String() string {
	if len(v.Path) == 0 {
		return v.Message
	}
	return tidy(strings.Join(v.Path, ".")) + ": " + v.Message
}

func summarize(violations []Violation) string {
	var parts []string
	for _, v := range violations {
		parts = append(parts, v.String())
	}
	return tidy(strings.Join(parts, "; "))
}

// A finding is a line of the validator's report, with the lines that are indented below it.
type finding struct {
	Violation
	causes []*finding
}

const (
	// quoted matches a text as the validator quotes it.
	quoted = `'((?:[^'\\]|\\.)*)'`
	// mustBe starts its messages for const and enum.
	mustBe = "value must be "
)

// parseViolations reads the validator's report, which has a heading for the chart and for each subchart.
func parseViolations(chart, report string) []Violation {
	item := regexp.MustCompile(`^( *)- at ` + quoted + `: (.*)$`)
	unescape := strings.NewReplacer("~1", "/", "~0", "~", `\'`, "'", `\\`, `\`)
	var subchart []string
	parents := []*finding{{}}
	for line := range strings.SplitSeq(report, "\n") {
		m := item.FindStringSubmatch(line)
		if m == nil {
			if name, isHeading := strings.CutSuffix(line, ":"); isHeading && name != chart {
				subchart = []string{name}
			}
			continue
		}
		f := &finding{Violation: Violation{Path: slices.Clone(subchart), Message: m[3]}}
		for _, key := range strings.Split(m[2], "/")[1:] {
			f.Path = append(f.Path, unescape.Replace(key))
		}
		parents = parents[:min(len(m[1])/2+1, len(parents))]
		parent := parents[len(parents)-1]
		parent.causes = append(parent.causes, f)
		parents = append(parents, f)
	}
	var violations []Violation
	for _, f := range parents[0].causes {
		violations = append(violations, f.violations()...)
	}
	// The validator goes through maps in no order, and several parts of a schema may ask the same.
	slices.SortFunc(violations, compareViolations)
	return slices.CompactFunc(violations, func(a, b Violation) bool { return compareViolations(a, b) == 0 })
}

func compareViolations(a, b Violation) int {
	return cmp.Or(slices.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
}

func (f *finding) violations() []Violation {
	isChoice := strings.HasPrefix(f.Message, "'oneOf' failed") || strings.HasPrefix(f.Message, "'anyOf' failed")
	isGroup := f.Message == "validation failed" || f.Message == "'allOf' failed"
	switch {
	case isChoice && len(f.causes) > 0:
		return f.nearestChoice()
	case isGroup && len(f.causes) > 0:
		var violations []Violation
		for _, cause := range f.causes {
			violations = append(violations, cause.violations()...)
		}
		return violations
	}
	if keys, isExtra := strings.CutPrefix(f.Message, "additional properties "); isExtra {
		var violations []Violation
		for _, key := range regexp.MustCompile(quoted).FindAllStringSubmatch(keys, -1) {
			violations = append(violations, Violation{Path: slices.Concat(f.Path, key[1:]), Message: "is not allowed"})
		}
		return violations
	}
	message := regexp.MustCompile(`^`+quoted+` `).ReplaceAllString(f.Message, "")
	if strings.HasPrefix(message, "is not valid ") {
		message, _, _ = strings.Cut(message, ":") // the rest may quote the value again
	}
	return []Violation{{Path: f.Path, Message: tidy(message)}}
}

// nearestChoice returns the violations of the alternative that was most likely meant. One that wants another type, or
// another constant in a key such as "type", was not. If that goes for all, it lists what they want.
func (f *finding) nearestChoice() []Violation {
	const otherType, otherConstant = 10_000, 100
	var nearest []Violation
	var least int
	var got string
	var types []string
	constants := map[string][]string{} // by key
	for _, choice := range f.causes {
		violations := choice.violations()
		distance := len(violations)
		for _, v := range violations {
			has, wanted, isOfType := strings.Cut(v.Message, ", want ")
			switch depth := len(v.Path) - len(f.Path); {
			case depth == 0 && isOfType && strings.HasPrefix(has, "got "):
				distance += otherType
				got, types = has, append(types, strings.Split(wanted, " or ")...)
			case depth == 1 && strings.HasPrefix(v.Message, mustBe):
				distance += otherConstant
				key, list := v.Path[len(f.Path)], strings.TrimPrefix(v.Message[len(mustBe):], "one of ")
				constants[key] = append(constants[key], strings.Split(list, ", ")...)
			}
		}
		if nearest == nil || distance < least {
			nearest, least = violations, distance
		}
	}
	if least > otherType && len(types) > 0 {
		return []Violation{{Path: f.Path, Message: got + ", want " + strings.Join(distinct(types), " or ")}}
	}
	for i, v := range nearest {
		if len(v.Path) != len(f.Path)+1 || !strings.HasPrefix(v.Message, mustBe) {
			continue
		}
		if allowed := distinct(constants[v.Path[len(f.Path)]]); len(allowed) > 1 {
			nearest[i].Message = tidy(mustBe + "one of " + strings.Join(allowed, ", "))
		}
	}
	return nearest
}

func distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
