package alerts

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	prometheus "github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/suggest"
)

func (o *own) fail(at *yaml.Node, format string, args ...any) {
	o.problems = append(o.problems, o.file.At(max(at.Line, 1), max(at.Column, 1), format, args...))
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// given returns a key's value, or nil if it is missing or null, which are the same to Grafana.
func given(mapping *yaml.Node, key string) *yaml.Node {
	if value := field(mapping, key); !isNull(value) {
		return value
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n == nil || n.ShortTag() == "!!null" }

func isBlank(n *yaml.Node) bool {
	return isNull(n) || strings.TrimSpace(n.Value) == "" && len(n.Content) == 0
}

// keys checks that n is a mapping with all the required keys, and with no others but the optional ones. Grafana passes
// over a key that it does not know.
func (o *own) keys(n *yaml.Node, what, required, optional string) bool {
	known, before := strings.Fields(required+" "+optional), len(o.problems)
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if key := n.Content[i]; !slices.Contains(known, key.Value) {
			o.fail(key, "%s has no key %q%s", what, key.Value, suggest.Hint(key.Value, known))
		}
	}
	o.requires(n, what, required)
	o.choice(n, "orgId", "1")
	return len(o.problems) == before
}

// requires checks that n is a mapping with some keys.
func (o *own) requires(n *yaml.Node, what, required string) bool {
	if n.Kind != yaml.MappingNode {
		shape := "a mapping"
		if required != "" {
			shape += ", with " + strings.ReplaceAll(required, " ", ", ")
		}
		o.fail(n, "%s is %s", what, shape)
		return false
	}
	before := len(o.problems)
	for key := range strings.FieldsSeq(required) {
		if isBlank(field(n, key)) {
			o.fail(n, "%s needs %s", what, key)
		}
	}
	return len(o.problems) == before
}

func (o *own) items(n *yaml.Node, key string) []*yaml.Node {
	list := given(n, key)
	if list != nil && list.Kind != yaml.SequenceNode {
		o.fail(list, "%s is a list", key)
	} else if list != nil {
		return list.Content
	}
	return nil
}

// mapping returns a key's value, or an empty mapping if it has none.
func (o *own) mapping(n *yaml.Node, key string) *yaml.Node {
	value := given(n, key)
	if value != nil && value.Kind == yaml.MappingNode {
		return value
	}
	if value != nil {
		o.fail(value, "%s is a mapping", key)
	}
	return &yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Column: n.Column}
}

// expand returns a value as Grafana reads it, with its variables filled in. What depends on a secret or on a reference
// is not known.
func (o *own) expand(n *yaml.Node) (text string, known bool) {
	known = true
	text = variable.ReplaceAllStringFunc(n.Value, func(use string) string {
		if use == "$$" {
			return "$"
		}
		value := string(o.env[strings.Trim(use, "${}")])
		known = known && value != "" && !strings.Contains(value, "((")
		return value
	})
	return text, known
}

// form checks that a value, if there is one, is a scalar that is valid as far as it is known. The message leaves the
// value out, since it may be a credential.
func (o *own) form(value *yaml.Node, key string, valid func(string) bool, what string) {
	if isNull(value) {
		return
	}
	text, known := o.expand(value)
	if value.Kind != yaml.ScalarNode || known && !valid(text) {
		o.fail(value, "%s is %s", key, what)
	}
}

// forms is form for the values of several keys.
func (o *own) forms(n *yaml.Node, keys string, valid func(string) bool, what string) {
	for key := range strings.FieldsSeq(keys) {
		o.form(field(n, key), key, valid, what)
	}
}

func (o *own) scalars(n *yaml.Node, keys string) {
	o.forms(n, keys, func(string) bool { return true }, "text, and not a list or a mapping")
}

func (o *own) choice(n *yaml.Node, key string, choices ...string) {
	if value := given(n, key); value != nil && !slices.Contains(choices, value.Value) {
		o.fail(value, "%s is one of %s", key, strings.Join(choices, ", "))
	}
}

func (o *own) uid(n *yaml.Node) {
	o.forms(n, "uid", uid.MatchString, "at most 40 letters, digits, - and _")
}

var uid = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// text checks a value that Grafana reads through JSON, where a number or a boolean does not pass for text.
func (o *own) text(value *yaml.Node, what string) bool {
	switch {
	case isNull(value):
		return true
	case value.Kind != yaml.ScalarNode:
		o.fail(value, "%s is text, and not a list or a mapping", what)
	case slices.Contains([]string{"!!int", "!!float", "!!bool"}, value.ShortTag()):
		o.fail(value, "%s is text; put it in quotes", what)
	default:
		return true
	}
	return false
}

// flag checks a value that Grafana reads through JSON, where text does not pass for a boolean.
func (o *own) flag(value *yaml.Node, what string) {
	if !isNull(value) && value.ShortTag() != "!!bool" {
		o.fail(value, "%s is true or false, without quotes", what)
	}
}

func isBoolean(text string) bool {
	_, err := strconv.ParseBool(text)
	return err == nil
}

// integerIn returns a test for a whole number within bounds. Grafana takes empty text for no number.
func integerIn(least, most int64) func(string) bool {
	return func(text string) bool {
		number, err := strconv.ParseInt(text, 10, 64)
		return text == "" || err == nil && least <= number && number <= most
	}
}

func parseDuration(text string) (time.Duration, bool) {
	duration, err := prometheus.ParseDuration(text)
	return time.Duration(duration), err == nil
}

const aDuration = "a duration, such as 5m or 1h30m"

func isDuration(text string) bool {
	_, ok := parseDuration(text)
	return ok
}

func isPositiveDuration(text string) bool {
	duration, ok := parseDuration(text)
	return ok && duration > 0
}

func orEmpty(valid func(string) bool) func(string) bool {
	return func(text string) bool { return text == "" || valid(text) }
}
