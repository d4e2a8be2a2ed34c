package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A password is one value, or one variable that has none, with all its uses.
type password struct {
	value string
	marks []*mark
	uses  []use
	// lacksClient is set if a store is set up with it, and nothing is given it to log in.
	lacksClient bool
}

type use struct {
	text
	container *container
}

// takeOutPasswords puts a reference in the place of each.
func (im *importer) takeOutPasswords() error {
	for _, c := range im.containers {
		for _, t := range c.texts() {
			im.markPasswords(c, t)
		}
	}
	if err := im.markRepeats(); err != nil {
		return err
	}
	randomNames := map[string]bool{}
	var generated []string
	var first Place
	all := im.collectPasswords()
	for _, p := range all {
		p.lacksClient = im.lacksClient(p, all)
		fate := im.fateOf(p)
		im.warnOfFate(p, fate)
		switch fate {
		case madeAnew:
			name := unique(func(name string) bool { return randomNames[name] }, "_", p.name())
			randomNames[name], generated, first = true, append(generated, name), cmp.Or(first, p.uses[0].at)
			for _, m := range p.marks {
				m.reference = "random." + name
			}
		case kept:
			for _, m := range p.marks {
				m.reference = "secret." + im.addSecret(p.name(), cmp.Or(m.inURL, m.value))
			}
		case asked:
			name := im.addSecret(p.name(), "")
			for _, m := range p.marks {
				m.reference = "secret." + name
			}
			im.warn(p.uses[0].at, "%s has no value, so it is the secret %s, for you to set", p.marks[0].name, name)
		case leftOut:
			im.commentOut(p)
		}
	}
	if len(generated) > 0 {
		im.inform(first, "croft generates %s; to see a value: croft secrets get random/%s/%s",
			prose.List(generated), im.name, generated[0])
	}
	return nil
}

// markPasswords replaces those that a text spells out by marks, and notes which variables stand in the place of one.
func (im *importer) markPasswords(c *container, t text) {
	if v := t.variable; v != nil && v.value == "" && isPasswordKey(v.key) && isOwnKey(v.key) && !isExternalKey(v.key) {
		v.value = im.marks.unset(v.key, v.at) // a blank for the user to fill with anything random
	}
	var edits []edit
	all := im.passwordsIn(c, t)
	if t.file != nil {
		c.flagUnreadPasswords(t.file, all)
	}
	for _, found := range all {
		if found.value == "" || t.file != nil && isInComment(*t.value, found.start) && im.isPlaceholder(found.value) {
			continue
		}
		literal := im.marks.replace(found.value, func(*mark, string) string { return "" })
		revealed := im.marks.revealed(found.value)
		// A prefix such as "base64:" is no part of the password.
		if hasMark(revealed) || literal != found.value && (literal == "" || strings.ContainsAny(literal, ": /")) {
			for _, m := range im.marks.in(found.value) {
				m.isPassword = m.kind != reference
			}
			continue
		}
		name := found.name
		if name == "" {
			name = addressEnding.ReplaceAllString(t.key(), "") + "_PASSWORD"
		}
		key := markKey{kind: passwordLiteral, name: name, value: revealed, inURL: found.inURL}
		edits = append(edits, edit{found.span, im.marks.add(key, t.at)})
	}
	*t.value = edited(*t.value, edits)
}

func isInComment(text string, offset int) bool {
	line := strings.TrimSpace(text[strings.LastIndexByte(text[:offset], '\n')+1 : offset])
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, ";")
}

var addressEnding = regexp.MustCompile(`(?i)_*(URL|URI|DSN|CONNECTION_?STRING)$`)

// name prefers that of a variable to that of a key, and either to one that was made up.
func (p *password) name() string {
	rank := func(m *mark) int {
		if m.name == "" {
			return int(reference) + 1
		}
		isMadeUp := !slices.ContainsFunc(p.uses, func(u use) bool { return u.key() == m.name })
		if m.kind == passwordLiteral && isMadeUp {
			return int(reference)
		}
		return int(m.kind)
	}
	name := strings.Join(wordsOf(slices.MinFunc(p.marks, func(a, b *mark) int { return rank(a) - rank(b) }).name), "_")
	return cmp.Or(name[:min(len(name), 60)], "PASSWORD")
}

// addSecret returns the name of a secret with a value. Names are the platform's, so it starts with the app's.
func (im *importer) addSecret(name, value string) string {
	if i := slices.IndexFunc(im.secrets, func(s Secret) bool { return s.Value == value }); i >= 0 && value != "" {
		return im.secrets[i].Name
	}
	prefix := strings.Join(wordsOf(im.name), "_") + "_"
	name = unique(func(name string) bool {
		isOwn := slices.ContainsFunc(im.secrets, func(s Secret) bool { return s.Name == name })
		return isOwn || im.SecretTaken != nil && im.SecretTaken(name, value)
	}, "_", prefix+strings.TrimPrefix(name, prefix))
	im.secrets = append(im.secrets, Secret{name, value})
	return name
}

// commentOut offers the variables for a password that the app can do without.
func (im *importer) commentOut(p *password) {
	if !slices.ContainsFunc(p.uses, func(u use) bool { return !u.variable.isInherited }) {
		return // it is listed with the other names that stand alone
	}
	name := im.addSecret(p.name(), "")
	im.secrets = im.secrets[:len(im.secrets)-1]
	for _, u := range p.uses {
		u.variable.isOff, u.variable.value = true, im.marks.ref("secret."+name)
	}
	im.warn(p.uses[0].at, "%s has no value, so it is commented out; to use it, turn it on and set the secret %s",
		p.marks[0].name, name)
}

// usedSecrets leaves out those of containers that were dropped.
func (im *importer) usedSecrets(text string) []Secret {
	return slices.DeleteFunc(im.secrets, func(s Secret) bool {
		return !strings.Contains(text, string(plan.Ref("secret", s.Name)))
	})
}
