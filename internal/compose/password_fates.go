package compose

import (
	"cmp"
	"slices"
	"strings"
)

// A fate is what becomes of a password.
type fate int

const (
	madeAnew fate = iota
	// kept goes into the secrets file.
	kept
	// asked is for the user to set, and leftOut for the user to turn on.
	asked
	leftOut
)

func (p *password) hasMark(test func(*mark) bool) bool { return slices.ContainsFunc(p.marks, test) }

func (p *password) isDefault() bool {
	return p.hasMark(func(m *mark) bool { return m.kind == passwordDefault })
}

// isUsers reports whether a password is the user's, and not the publisher's.
func (im *importer) isUsers(p *password) bool {
	return p.hasMark(func(m *mark) bool {
		return m.kind == passwordVariable || im.isFromUser(m.value) || im.isFromUser(cmp.Or(m.inURL, m.value))
	})
}

// fateOf keeps a value unless a new one is sure to do, on every side.
func (im *importer) fateOf(p *password) fate {
	if p.value == "" {
		return p.fateWithoutValue()
	}
	hasOtherSide := p.lacksClient || im.lacksServer(p) || p.hasMark(func(m *mark) bool { return m.isLeftElsewhere })
	isChosen := im.isUsers(p) && !wholePlaceholder.MatchString(p.value)
	switch {
	case isChosen || hasOtherSide || fixedForm.MatchString(p.value):
		return kept
	case im.isPlaceholder(p.value), p.guardsStore() && p.isShared():
		return madeAnew
	case p.isExternal() || strings.Contains(p.value, "\n") || !p.hasKey(isPasswordKey):
		return kept
	case p.isLogin() && !p.guardsStore():
		return kept
	case p.isShared() || p.isDefault():
		return madeAnew
	}
	return kept
}

func (p *password) fateWithoutValue() fate {
	m := p.marks[0]
	isPassword := m.isPassword || isPasswordKey(m.name)
	isOptional := !slices.ContainsFunc(p.uses, func(u use) bool { return u.variable == nil || !u.variable.isInherited })
	isWholeValue := !slices.ContainsFunc(p.uses, func(u use) bool { return u.variable == nil || !isOneMark(*u.value) })
	switch {
	case isPassword && (p.guardsStore() || p.isBetweenPrograms() && !p.isExternal() && !isOptional):
		return madeAnew
	case m.isRequired:
		return asked
	case !isOptional && !p.isExternal() && !p.isLogin() && p.mayBeAnything():
		return madeAnew
	case isWholeValue:
		return leftOut
	}
	return asked
}

// mayBeAnything reports whether its name is that of a password or a key that people make up.
func (p *password) mayBeAnything() bool {
	return p.hasKey(func(key string) bool { return isOwnKey(key) || strings.Contains(strings.ToUpper(key), "PASS") })
}

// warnOfFate asks for a look where a password's fate is a guess.
func (im *importer) warnOfFate(p *password, f fate) {
	first := p.uses[0]
	isPlaceholder := im.isPlaceholder(p.value) && p.value != ""
	isPublic := isPlaceholder || p.isDefault()
	isForOthers := p.isExternal() || p.isLogin() || !p.mayBeAnything() && !p.hasWord("ADMIN") && !p.isBetweenPrograms()
	switch {
	case p.lacksClient && f == madeAnew:
		first.container.flag(first.at, "no other container is given its password %s, which is now random; "+
			"give the app the same reference as here", p.name())
	case p.lacksClient && isPublic:
		first.container.flag(first.at, "no other container is given its password %s, so that keeps its value, which "+
			"the app's image may have as a default; to change it, give the app the same reference as here", p.name())
	case f == kept && isPublic && (!im.isUsers(p) || placeholderText.MatchString(p.value)):
		im.warn(first.at, "%s is easy to guess, but keeps its value as a secret, since a random one may not work; "+
			"change it on every side", p.name())
	case f != madeAnew || p.value == "":
	case im.isUsers(p):
		im.warn(first.at, "%s was a placeholder in your env file, and is now random; if existing data or another "+
			"system needs it, write ((secret.NAME)) instead", p.name())
	case isPlaceholder && isForOthers && !p.guardsStore():
		im.warn(first.at, "%s was a placeholder, and is now random; if another system has to know it, "+
			"write ((secret.NAME)) instead", p.name())
	}
}
