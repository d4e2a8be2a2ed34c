package builtin

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/fluxbuild"
	"github.com/croft/croft/internal/suggest"
)

// A checker gathers the violations of one object.
type checker struct{ found []Violation }

func isUnknown(v fluxbuild.Value) bool { return v.Type() == fluxbuild.String && !v.Known() }

// isEmpty reports whether a value is sure to be the same as none.
func isEmpty(v fluxbuild.Value) bool {
	switch data := v.Data().(type) {
	case string:
		return data == ""
	case []any:
		return len(data) == 0
	}
	return !v.Exists()
}

// isSet reports whether a value is sure to be more than none. An unknown is neither empty nor set.
func isSet(v fluxbuild.Value) bool { return !isEmpty(v) && !isUnknown(v) }

// textOf returns a string that is known, and otherwise the empty one.
func textOf(v fluxbuild.Value) string {
	if text, ok := v.Data().(string); ok && fluxbuild.Known(text) {
		return text
	}
	return ""
}

func numberOf(v fluxbuild.Value) (int64, bool) {
	n, ok := v.Data().(int64)
	return n, ok
}

func isZero(v fluxbuild.Value) bool { return v.Data() == int64(0) }

func isFalse(v fluxbuild.Value) bool { return v.Data() == false }

func quantityOf(v fluxbuild.Value) (resource.Quantity, bool) {
	quantity, err := resource.ParseQuantity(strings.TrimSpace(v.Text()))
	return quantity, err == nil
}

// hasKey also counts a key whose value is null, which arrives as an empty string.
func hasKey(v fluxbuild.Value, key string) bool {
	fields, _ := v.Data().(map[string]any)
	_, found := fields[key]
	return found
}

func (c *checker) refuse(at fluxbuild.Value, fix, format string, args ...any) {
	c.found = append(c.found, Violation{Cause: Present, At: at, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (c *checker) wrong(at fluxbuild.Value, format string, args ...any) {
	c.refuse(at, "Correct the value.", format, args...)
}

// lacking reports a value that is refused because of what another place lacks.
func (c *checker) lacking(at, lacks fluxbuild.Value, fix, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	c.found = append(c.found, Violation{Cause: Absent, At: at, Message: message, Fix: fix, Lacks: lacks})
}

// need reports a value that is empty, and returns whether it is there.
func (c *checker) need(v fluxbuild.Value) bool { return c.needFor(v, "") }

// needFor is need with the end of the message, which says when.
func (c *checker) needFor(v fluxbuild.Value, when string) bool {
	if isEmpty(v) {
		c.lacking(v, v, "Add it.", "%s", strings.TrimSpace("is required "+when))
	}
	return !isEmpty(v)
}

// needAll needs some fields of a map, if that is there. A list of names is separated by spaces, here and below.
func (c *checker) needAll(v fluxbuild.Value, fields string) {
	if v.Exists() {
		for field := range strings.FieldsSeq(fields) {
			c.need(v.Get(field))
		}
	}
}

// notBlank is for the fields in which an empty string is not the same as none.
func (c *checker) notBlank(v fluxbuild.Value) {
	if v.Data() == "" {
		c.refuse(v, "Give it a value, or leave it out.", "cannot be empty")
	}
}

// forbid reports a value that is set. when ends the message.
func (c *checker) forbid(v fluxbuild.Value, when string) {
	if isSet(v) {
		c.refuse(v, "Remove it, or change what rules it out.", "cannot be set %s", when)
	}
}

// onlyWith allows a value only if another has one of some values, of which none is its default.
func (c *checker) onlyWith(v, other fluxbuild.Value, allowed ...string) {
	if !isSet(v) || isUnknown(other) || slices.Contains(allowed, other.Text()) {
		return
	}
	when := "unless " + other.Key() + " is " + strings.Join(allowed, " or ")
	if isEmpty(other) {
		c.lacking(v, other, "Remove it, or set "+other.Key()+".", "cannot be set %s", when)
	} else {
		c.forbid(v, when)
	}
}

// atMostOne allows one of some fields of a map.
func (c *checker) atMostOne(v fluxbuild.Value, fields string) {
	var first string
	for field := range strings.FieldsSeq(fields) {
		if !hasKey(v, field) || !isSet(v.Get(field)) {
			continue
		}
		if first != "" {
			c.refuse(v.Get(field), "Keep one of the two.", "cannot be set beside %s", first)
			return
		}
		first = field
	}
}

// atLeastOne needs one of some fields of a map.
func (c *checker) atLeastOne(v fluxbuild.Value, fields string) {
	names := strings.Fields(fields)
	isGiven := func(name string) bool { return !isEmpty(v.Get(name)) }
	if slices.ContainsFunc(names, isGiven) {
		return
	}
	// A key that is nearly one of the names is the likely cause.
	lacks := v.Get(names[0])
	for _, key := range v.Keys() {
		if near, ok := suggest.Closest(key, names); ok {
			lacks = v.Get(near)
		}
	}
	c.lacking(v, lacks, "Add one.", "needs one of %s", strings.Join(names, ", "))
}

// exactlyOne needs one of some fields of a map, if that is there, and allows no second.
func (c *checker) exactlyOne(v fluxbuild.Value, fields string) {
	if v.Exists() {
		c.atLeastOne(v, fields)
		c.atMostOne(v, fields)
	}
}

func (c *checker) choice(v fluxbuild.Value, choices string) {
	text := textOf(v)
	if text == "" {
		return
	}
	if all := strings.Fields(choices); !slices.Contains(all, text) {
		c.wrong(v, "cannot be %q%s", text, suggest.Hint(text, all))
	}
}

func (c *checker) needChoice(v fluxbuild.Value, choices string) {
	c.need(v)
	c.choice(v, choices)
}

func (c *checker) atLeast(v fluxbuild.Value, least int64) {
	if n, ok := numberOf(v); ok && n < least {
		c.wrong(v, "must be at least %d", least)
	}
}

func (c *checker) between(v fluxbuild.Value, least, most int64) {
	if n, ok := numberOf(v); ok && (n < least || n > most) {
		c.wrong(v, "must be between %d and %d", least, most)
	}
}

func (c *checker) notNegative(v fluxbuild.Value, fields string) {
	for field := range strings.FieldsSeq(fields) {
		if hasKey(v, field) {
			c.atLeast(v.Get(field), 0)
		}
	}
}

func (c *checker) positiveQuantity(v fluxbuild.Value) {
	if quantity, ok := quantityOf(v); ok && quantity.Sign() <= 0 {
		c.wrong(v, "must be more than 0")
	}
}

// unique reports each item whose field, together with some others, is the same as in an earlier item.
func (c *checker) unique(cause Cause, items []fluxbuild.Value, field string, others ...string) {
	if len(items) < 2 {
		return
	}
	seen := make(map[string]fluxbuild.Value, len(items))
	for _, item := range items {
		own := item.Get(field)
		parts := []string{own.Text()}
		for _, other := range others {
			text := item.Get(other).Text()
			if other == "protocol" && text == "" {
				text = "TCP"
			}
			parts = append(parts, text)
		}
		key := strings.Join(parts, "\x00")
		if isEmpty(own) || isZero(own) || !fluxbuild.Known(key) {
			continue
		}
		if first, repeated := seen[key]; repeated {
			c.found = append(c.found, Violation{
				Cause: cause, At: own, Fix: "Change or remove one of the two.",
				Message: fmt.Sprintf("repeats %q from %s", own.Text(), first.Path()),
			})
		} else {
			seen[key] = item
		}
	}
}
