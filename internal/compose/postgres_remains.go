package compose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// checkRemains looks at what the edits would leave of a container. A value never causes an edit, but one that may
// still mean the server or its login keeps that a service.
func (s *swap) checkRemains(c *container, isClient bool, hosts []hostVariable) error {
	if c.program.isBackend() && !isClient && !c.runsClient() {
		return nil
	}
	name, known := shortened(c.name), s.hostsFor(c)
	for _, t := range c.texts() {
		if replaced, ok := s.edits[t.value]; ok {
			t.value = &replaced
		}
		if slices.ContainsFunc(known.strays(t), func(m mention) bool { return m.target == s.server }) {
			return fmt.Errorf("%s may use its name in a way that is not understood, at %s", name, t.at)
		}
		if v := t.variable; v != nil && !s.isReplaced[v] {
			if err := s.checkVariable(c, v, isClient, hosts); err != nil {
				return err
			}
		}
		if s.holdsPassword(c, t) || isClient && s.holdsAccount(t) {
			return fmt.Errorf("%s may have a part of its login at %s, where that cannot be replaced", name, t.at)
		}
	}
	return nil
}

// checkVariable is for one that stays as it is.
func (s *swap) checkVariable(c *container, v *variable, isClient bool, hosts []hostVariable) error {
	name, value := shortened(c.name), c.valueOf(v)
	if _, isEdited := s.edits[value]; isEdited {
		return fmt.Errorf("%s of %s names a file that has its login too", v.key, name)
	}
	holds := func(p part) bool { return *value != "" && s.same(*value, s.values[p]) }
	p, _ := partOf(v.key)
	// A schema or a table is often named as its database is.
	isOtherName := hasWord("SCHEMA TABLE APPLICATION PREFIX", wordsOf(v.key)...) && (p == "" || p == namePart)
	switch {
	case isOtherName || isKindKey(v.key) || s.subjectOf(c, v.key, hosts) == somethingElse:
	case !isClient && p != userPart && p != namePart && holds(passwordPart):
		return fmt.Errorf("no variable says how %s finds it", name)
	case isClient && slices.ContainsFunc([]part{portPart, namePart, userPart, passwordPart}, holds):
		return fmt.Errorf("%s of %s may be about it or about another database", v.key, name)
	}
	return nil
}

// otherLogin matches that of a URL. Those for the server have been replaced.
var otherLogin = regexp.MustCompile(`://[^\s/]*@`)

// holdsPassword reports whether a text has the server's password, without a variable's name or a URL to say whose it
// is there.
func (s *swap) holdsPassword(c *container, t text) bool {
	password, rest := s.values[passwordPart], otherLogin.ReplaceAllString(*t.value, "://")
	if password == "" || t.variable != nil && s.same(rest, password) {
		return false
	}
	revealed := s.marks.revealed(password)
	isUnmistakable := hasMark(revealed) || s.isDistinctive(revealed)
	if isUnmistakable && strings.Contains(s.marks.revealed(rest), revealed) {
		return true
	}
	t.value = &rest
	isSame := func(found foundPassword) bool { return s.same(found.value, password) }
	return isOneMark(password) && strings.Contains(rest, password) || slices.ContainsFunc(s.passwordsIn(c, t), isSame)
}

// holdsAccount reports whether a text has the server's user or database after a key or a flag for such a thing.
func (s *swap) holdsAccount(t text) bool {
	value := s.marks.revealed(*t.value)
	for _, at := range hostWord.FindAllStringIndex(value, -1) {
		if word := value[at[0]:at[1]]; !s.same(word, s.values[userPart]) && !s.same(word, s.values[namePart]) {
			continue
		}
		key := t.keyBefore(value[:at[0]])
		p, prefix := partOf(key)
		isAccountKey := p == userPart || p == namePart && (prefix == "" || aboutDatabase.MatchString(inCapitals(key)))
		if isAccountKey || hasWord("-U -u -d", key) {
			return true
		}
	}
	return false
}
