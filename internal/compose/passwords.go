package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A password is one value, or one variable that has none, with all its uses.
type password struct {
	value string
	marks []*mark
	uses  []use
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
	for _, p := range im.collectPasswords() {
		switch im.fateOf(p) {
		case madeAnew:
			name := unique(func(name string) bool { return randomNames[name] }, "_", p.name())
			randomNames[name], generated, first = true, append(generated, name), cmp.Or(first, p.uses[0].at)
			for _, m := range p.marks {
				m.reference = "random." + name
			}
			if p.value != "" && p.isExternal() && !p.guardsStore() {
				im.warn(p.uses[0].at, "%s was a placeholder, and is now random; if another system has to know it, "+
					"write ((secret.NAME)) instead", name)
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
	for _, found := range im.passwordsIn(c, t) {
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

// markRepeats finds the passwords again by their values, wherever those cannot be anything else.
func (im *importer) markRepeats() error {
	marksByValue := map[string]string{}
	for i, m := range im.marks.all {
		if m.value != "" && marksByValue[m.value] == "" && im.isDistinctive(m.value) {
			marksByValue[m.value], im.hidden = string(firstMark+rune(i)), append(im.hidden, m.value)
		}
		if len(im.hidden) > maxEntries {
			return m.at.errorf("the compose file has more passwords than the limit of %d", maxEntries)
		}
	}
	for _, former := range im.formerPasswords {
		if marksByValue[former] == "" && im.isDistinctive(former) {
			marksByValue[former], im.hidden = im.marks.ref("database.password"), append(im.hidden, former)
		}
	}
	slices.SortStableFunc(im.hidden, func(a, b string) int { return len(b) - len(a) })
	for _, c := range im.containers {
		for _, t := range c.texts() {
			for _, value := range im.hidden {
				// The same "replace-me" may stand for a user's address too.
				if t.variable == nil || *t.value != value || !placeholderText.MatchString(value) {
					*t.value = replaceAlone(*t.value, value, marksByValue[value])
				}
			}
		}
		if slices.ContainsFunc(im.hidden, func(value string) bool { return strings.Contains(c.healthPath, value) }) {
			c.healthPath = ""
			c.flag(c.placeOf("healthcheck"), "healthcheck is not carried: its URL holds a password")
		}
	}
	return nil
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

// isDistinctive reports whether a password's value can mean nothing else. "gitea" is also a user, a path and a host.
func (im *importer) isDistinctive(value string) bool {
	isPlainWord := len(value) < 8 && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") == ""
	return len(value) >= 6 && !hasMark(value) && !isPlainWord && !commonPassword.MatchString(value) && !im.isName(value)
}

// isName reports whether a value also names a service, an image, a user or a database.
func (im *importer) isName(value string) bool {
	if im.knownNames == nil {
		im.knownNames = map[string]bool{im.name: true}
		for _, d := range im.services {
			im.knownNames[d.name], im.knownNames[imagename.Split(d.last("image").value()).Base()] = true, true
			for _, l := range d.layers {
				for _, pair := range l.get("environment").pairs() {
					im.addName(pair.key, pair.text)
				}
			}
		}
		for _, c := range im.containers {
			for _, v := range c.env {
				im.addName(v.key, v.value)
			}
		}
	}
	return im.knownNames[value]
}

func (im *importer) addName(key, value string) {
	if p, _ := partOf(key); p == userPart || p == namePart {
		im.knownNames[value] = true
	}
}

var (
	commonPassword = regexp.MustCompile(`(?i)^((my|super|top|very|some|a|the|default|db|root|admin|user|` +
		`strong|secure|test|dev)[-_ ]?)*(password|passwd|pass|secret|key|token|admin|root|test|demo|guest|` +
		`default|example|postgres|mysql|mariadb|mongo|redis|minio(admin)?)` +
		`([-_ ]?(key|password))?(123\d*)?!?$|^123456?7?8?9?$`)
	placeholderText = regexp.MustCompile(`(?i)^change|change[-_ ]?(me|this|it)|replace[-_ ]?(me|this|with)|` +
		`placeholder|^(your|insert|enter|put|generate)[-_ ]|[-_ ]here$|example\.(com|org)$|^<.*>$|^\[.*\]$|` +
		`^x{3,}$|^\*+$|^todo$|random[-_ ]?(string|secret|key|value|password)|^insecure|^please`)
)

func (im *importer) isPlaceholder(value string) bool {
	isKeyFile := strings.Contains(value, "\n")
	return !isKeyFile && (commonPassword.MatchString(value) || placeholderText.MatchString(value) || im.isName(value))
}

// collectPasswords lists them in the order of their first use.
func (im *importer) collectPasswords() (all []*password) {
	byIdentity := map[string]*password{}
	for _, c := range im.inOrder() {
		for _, t := range c.texts() {
			for _, m := range im.marks.in(*t.value) {
				isSecret := m.isPassword || m.isRequired || isPasswordKey(m.name)
				if m.reference != "" || !isSecret {
					continue
				}
				identity := cmp.Or(m.value, "\x00"+m.name)
				p := byIdentity[identity]
				if p == nil {
					p = &password{value: m.value}
					byIdentity[identity], all = p, append(all, p)
				}
				if !slices.Contains(p.marks, m) {
					p.marks = append(p.marks, m)
				}
				p.uses = append(p.uses, use{t, c})
			}
		}
	}
	return all
}

// name prefers that of a variable to that of a key, and either to one that was made up.
func (p *password) name() string {
	rank := func(m *mark) int {
		isMadeUp := !slices.ContainsFunc(p.uses, func(u use) bool { return u.key() == m.name })
		if m.kind == passwordLiteral && isMadeUp {
			return int(reference)
		}
		return int(m.kind)
	}
	name := strings.Join(wordsOf(slices.MinFunc(p.marks, func(a, b *mark) int { return rank(a) - rank(b) }).name), "_")
	return cmp.Or(name[:min(len(name), 60)], "PASSWORD")
}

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

func (im *importer) fateOf(p *password) fate {
	hasKind := func(kind markKind) bool {
		return slices.ContainsFunc(p.marks, func(m *mark) bool { return m.kind == kind })
	}
	switch {
	case p.value == "":
		return p.fateWithoutValue()
	case im.isPlaceholder(p.value):
		return madeAnew
	case hasKind(passwordVariable) || im.isFromUser(p.value) || im.isFromUser(cmp.Or(p.marks[0].inURL, p.value)):
		return kept
	case p.guardsStore() && p.isShared():
		return madeAnew
	case p.isExternal() || strings.Contains(p.value, "\n"):
		return kept
	case p.isShared() || hasKind(passwordDefault):
		return madeAnew
	}
	return kept
}

func (p *password) fateWithoutValue() fate {
	m := p.marks[0]
	isPassword := m.isPassword || isPasswordKey(m.name)
	// A worker has the same variables as its app, so only two programs show that a password is between them.
	isBetweenPrograms := slices.ContainsFunc(p.uses, func(u use) bool {
		return u.container.image != p.uses[0].container.image
	})
	isOptional := !slices.ContainsFunc(p.uses, func(u use) bool { return u.variable == nil || !u.variable.isInherited })
	isWholeValue := !slices.ContainsFunc(p.uses, func(u use) bool { return u.variable == nil || !isOneMark(*u.value) })
	isForOthers := p.isExternal() || p.hasKey(func(key string) bool {
		return storeKey.MatchString(key) || aboutDatabase.MatchString(key)
	})
	switch {
	case isPassword && (p.guardsStore() || isBetweenPrograms && !p.isExternal() && !isOptional):
		return madeAnew
	case m.isRequired:
		return asked
	case !isOptional && !isForOthers && p.hasKey(func(key string) bool {
		return isOwnKey(key) || strings.Contains(key, "PASS")
	}):
		return madeAnew
	case isWholeValue:
		return leftOut
	}
	return asked
}

func (p *password) isShared() bool {
	return slices.ContainsFunc(p.uses, func(u use) bool { return u.container != p.uses[0].container })
}

// guardsStore reports whether one of the app's own stores is set up with it.
func (p *password) guardsStore() bool {
	return slices.ContainsFunc(p.uses, func(u use) bool {
		return u.container.program.isBackend() && (u.variable == nil || storeKey.MatchString(u.key()))
	})
}

// hasKey reports whether one of the names that it goes by passes a test.
func (p *password) hasKey(test func(string) bool) bool {
	return slices.ContainsFunc(p.marks, func(m *mark) bool { return test(m.name) }) ||
		slices.ContainsFunc(p.uses, func(u use) bool { return isOneMark(*u.value) && test(u.key()) })
}

func (p *password) isExternal() bool { return p.hasKey(isExternalKey) }

// isExternalKey reports whether a name is that of a password which another system gives out.
func isExternalKey(key string) bool {
	const systems = "SMTP MAIL EMAIL MAILER IMAP LDAP OIDC OAUTH OAUTH2 OPENID SSO SAML CLIENT AWS S3 AZURE " +
		"GOOGLE GITHUB GITLAB DISCORD SLACK TELEGRAM TWILIO STRIPE OPENAI ANTHROPIC CLOUDFLARE LICENSE VPN " +
		"OPENVPN WIREGUARD TUNNEL CAPTCHA RECAPTCHA HCAPTCHA TURNSTILE MAILGUN SENDGRID BOT WEBHOOK APIKEY"
	words := wordsOf(key)
	return hasWord(systems, words...) || hasWord("API", words...) && hasWord("KEY TOKEN", words...)
}

// isOwnKey reports whether a name is that of a key which an app signs or encrypts with, and which may be anything.
func isOwnKey(key string) bool {
	words := wordsOf(key)
	signsOrEncrypts := hasWord("SECRET SALT PEPPER JWT ENCRYPTION SESSION COOKIE SIGNING MASTER", words...)
	return signsOrEncrypts && !hasWord("ACCESS", words...) || strings.HasSuffix(key, "APP_KEY")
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
