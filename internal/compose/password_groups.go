package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// collectPasswords lists them in the order of their first use. Equal values are one password, except that the same
// placeholder may stand for several.
func (im *importer) collectPasswords() (all []*password) {
	var singles []*password
	byMark := map[*mark]*password{}
	for _, c := range im.inOrder() {
		for _, t := range c.texts() {
			for _, m := range im.marks.in(*t.value) {
				isSecret := m.isPassword || m.isRequired || isPasswordKey(m.name)
				if m.reference != "" || !isSecret {
					continue
				}
				if byMark[m] == nil {
					byMark[m] = &password{value: m.value, marks: []*mark{m}}
					singles = append(singles, byMark[m])
				}
				byMark[m].uses = append(byMark[m].uses, use{t, c})
			}
		}
	}
	byValue, isTaken := map[string][]*password{}, map[*password]bool{}
	for _, p := range singles {
		byValue[p.value] = append(byValue[p.value], p)
	}
	for _, p := range singles {
		if isTaken[p] {
			continue
		}
		whole := &password{value: p.value}
		for _, part := range im.relatives(p, byValue[p.value]) {
			isTaken[part] = true
			whole.marks, whole.uses = append(whole.marks, part.marks...), append(whole.uses, part.uses...)
		}
		all = append(all, whole)
	}
	return all
}

// maxTellApart is how many names one placeholder may have, and still be told apart. Each pair is compared.
const maxTellApart = 100

// relatives returns those of some equal passwords that have to stay equal to the first, and that one.
func (im *importer) relatives(first *password, equals []*password) []*password {
	found := []*password{first}
	switch {
	case first.value == "":
		return found
	case !im.isPlaceholder(first.value) || len(equals) > maxTellApart:
		return equals
	}
	purposes := map[*password]purpose{}
	for _, p := range equals {
		purposes[p] = im.purposeOf(p, equals)
	}
	for i := 0; i < len(found); i++ {
		for _, other := range equals {
			if !slices.Contains(found, other) && mustMatch(found[i], other, purposes[found[i]], purposes[other]) {
				found = append(found, other)
			}
		}
	}
	return found
}

// A purpose is what a password's names and places say that it is for.
type purpose int

const (
	unknownPurpose purpose = iota
	storeLogin
	// ownPurpose is that of an app's key, of its administrator or of a mail server: none is the login to a store.
	ownPurpose
	// unusedRoot is a database's root, as whom nothing logs in.
	unusedRoot
	// accessKey is S3's word for a user's name.
	accessKey
)

var (
	accessKeyName = regexp.MustCompile(`(?i)ACCESS_?KEY$`)
	rootLogin     = regexp.MustCompile(`(?i)(\b|-u)root\b`)
)

func (im *importer) purposeOf(p *password, equals []*password) purpose {
	isAccessKey := p.hasKey(func(key string) bool {
		return accessKeyName.MatchString(key) && !hasWord("SECRET", wordsOf(key)...)
	})
	switch {
	case isAccessKey:
		return accessKey
	case im.isUnusedRoot(p, equals):
		return unusedRoot
	case p.guardsStore() || p.hasKey(isStoreKey):
		return storeLogin
	case p.isExternal() || p.hasKey(isOwnKey) || p.hasWord("ADMIN SUPERUSER TOKEN"):
		return ownPurpose
	}
	return unknownPurpose
}

// isUnusedRoot reports whether a password is that of MySQL's root, where the app logs in with an equal one.
func (im *importer) isUnusedRoot(p *password, equals []*password) bool {
	server := p.uses[0].container
	if server.program.family != mysqlServer || !p.hasWord("ROOT") || len(p.uses) > 1 {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(equals), func(other *password) bool { return other == p })
	hasUser := slices.ContainsFunc(others, func(other *password) bool { return other.isIn(server) })
	isNamed := slices.ContainsFunc(others, func(other *password) bool { return other.hasWord("ROOT") })
	isUsed := slices.ContainsFunc(im.containers, func(c *container) bool {
		return slices.ContainsFunc(c.texts(), func(t text) bool { return rootLogin.MatchString(*t.value) })
	})
	return hasUser && !isNamed && !isUsed
}

// mustMatch reports whether two equal placeholders may be the two sides of one password. When in doubt, they are.
func mustMatch(a, b *password, ofA, ofB purpose) bool {
	nameA, nameB := a.marks[0].name, b.marks[0].name
	switch {
	case ofA == accessKey || ofB == accessKey:
		return ofA == ofB
	case nameA == "" || nameB == "" || strings.EqualFold(nameA, nameB):
		return true
	case ofA == unusedRoot || ofB == unusedRoot:
		return false
	case ofA != ownPurpose && ofB != ownPurpose:
		return true
	case ofA == storeLogin || ofB == storeLogin:
		return false
	}
	// A program that has both tells them apart itself.
	return !slices.ContainsFunc(a.uses, func(u use) bool { return b.isIn(u.container) })
}

func (p *password) isIn(c *container) bool {
	return slices.ContainsFunc(p.uses, func(u use) bool { return u.container == c })
}

func (p *password) isShared() bool {
	return slices.ContainsFunc(p.uses, func(u use) bool { return u.container != p.uses[0].container })
}

// isBetweenPrograms is more than being shared, since a worker has the same variables as its app.
func (p *password) isBetweenPrograms() bool {
	return slices.ContainsFunc(p.uses, func(u use) bool { return u.container.image != p.uses[0].container.image })
}

// guardsStore reports whether one of the app's own stores is set up with it.
func (p *password) guardsStore() bool {
	return slices.ContainsFunc(p.uses, func(u use) bool {
		return u.container.program.isBackend() && (u.variable == nil || isStoreKey(u.key()))
	})
}

// hasKey reports whether one of the names that it goes by passes a test.
func (p *password) hasKey(test func(string) bool) bool {
	return slices.ContainsFunc(p.marks, func(m *mark) bool { return test(m.name) }) ||
		slices.ContainsFunc(p.uses, func(u use) bool { return isOneMark(*u.value) && test(u.key()) })
}

func (p *password) hasWord(list string) bool {
	return p.hasKey(func(key string) bool { return hasWord(list, wordsOf(key)...) })
}

func (p *password) isExternal() bool { return p.hasKey(isExternalKey) }

// isLogin reports whether it is given to a server, which has to know it.
func (p *password) isLogin() bool {
	return p.hasKey(isStoreKey) || slices.ContainsFunc(p.uses, func(u use) bool {
		return u.file == nil && inLogin.MatchString(*u.value)
	})
}

// lacksClient reports whether a store is set up with a password, and the app is not seen to be given any of the
// store's. The app's image may then have it as a default.
func (im *importer) lacksClient(p *password, all []*password) bool {
	server := p.uses[0].container
	if !p.guardsStore() || p.isShared() || server == im.web || server.setting("POSTGRES_HOST_AUTH_METHOD") == "trust" {
		return false
	}
	return !slices.ContainsFunc(all, func(other *password) bool {
		return other.isIn(server) && (other.isIn(im.web) || other.isShared() && p.hasWord("ROOT"))
	})
}

// lacksServer reports whether a password may be for one of the app's services that is not set up with it. That one's
// image then has it as a default, or its data holds it.
func (im *importer) lacksServer(p *password) bool {
	if p.guardsStore() {
		return false
	}
	hasStore := slices.ContainsFunc(im.containers, func(c *container) bool { return c.program.isBackend() })
	return hasStore && p.hasKey(isStoreKey) || slices.ContainsFunc(p.uses, func(u use) bool {
		return slices.ContainsFunc(im.hostsBeside(u), func(c *container) bool { return !p.isIn(c) })
	})
}

// hostsBeside lists the containers that a password's own variable names, or one such as X_HOST beside X_PASSWORD.
func (im *importer) hostsBeside(u use) (named []*container) {
	if u.file != nil {
		return nil
	}
	known := im.hostsFor(u.container)
	for _, c := range im.containers {
		known[cmp.Or(c.newName, c.name)] = c
	}
	_, prefix := partOf(u.key())
	for _, t := range u.container.texts() {
		hostPrefix := strings.TrimRight(hostKey.ReplaceAllString(inCapitals(t.key()), ""), "_")
		if t.value == u.value || prefix != "" && hostPrefix == prefix && isHostKey(t.key()) {
			for _, m := range known.mentions(t) {
				named = append(named, m.target)
			}
		}
	}
	return named
}
