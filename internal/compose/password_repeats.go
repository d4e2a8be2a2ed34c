package compose

import (
	"slices"
	"strings"
)

// markRepeats finds the passwords again by their values, wherever those cannot be anything else.
func (im *importer) markRepeats() error {
	marksByValue := map[string]string{}
	for _, m := range im.marks.all {
		if m.value != "" && marksByValue[m.value] == "" && im.isDistinctive(m.value) {
			// Nothing says which of the passwords with this value a repeat is, so it has no name.
			marksByValue[m.value] = im.marks.add(markKey{kind: passwordLiteral, value: m.value}, m.at)
			im.hidden = append(im.hidden, m.value)
		}
		if len(im.hidden) > maxEntries {
			return m.at.errorf("the compose file has more passwords than the limit of %d", maxEntries)
		}
	}
	slices.SortStableFunc(im.hidden, func(a, b string) int { return len(b) - len(a) })
	for _, c := range im.containers {
		for _, t := range c.texts() {
			for _, value := range im.hidden {
				im.markRepeat(c, t, value, marksByValue[value])
			}
		}
		if slices.ContainsFunc(im.hidden, func(value string) bool { return strings.Contains(c.healthPath, value) }) {
			c.healthPath = ""
			c.flag(c.placeOf("healthcheck"), "healthcheck is not carried: its URL holds a password")
		}
	}
	return nil
}

func (im *importer) markRepeat(c *container, t text, value, with string) {
	replaced := replaceAlone(*t.value, value, with)
	switch {
	case replaced == *t.value:
	case placeholderText.MatchString(value):
		// The same "replace-me" may stand for a user's address too.
		if t.variable == nil || *t.value != value {
			*t.value = replaced
		}
	case plainWords.MatchString(value):
		for _, m := range im.marks.all {
			m.isLeftElsewhere = m.isLeftElsewhere || m.value == value
		}
		c.flag(t.at, "%s has a word that is also a password; if it means that, give it the password's reference",
			t.describe())
	default:
		*t.value = replaced
	}
}

// unmistakable is the length from which a value cannot be a part of another word by chance.
const unmistakable = 10

func replaceAlone(text, value, with string) string {
	var edits []edit
	for start := 0; ; start += len(value) {
		i := strings.Index(text[start:], value)
		if i < 0 {
			break
		}
		if start += i; len(value) >= unmistakable || standsAlone(text, start, start+len(value)) {
			edits = append(edits, edit{span{start, start + len(value)}, with})
		}
	}
	if edits == nil {
		return text
	}
	return edited(text, edits)
}
