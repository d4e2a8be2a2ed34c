package compose

import (
	"regexp"
	"slices"
	"strings"
)

var (
	startOfWord = regexp.MustCompile(`(^|[\s,="'(\[]|/dev/tcp/)$`)
	endOfWord   = regexp.MustCompile(`^($|[\s,;"')\]]|[:/][0-9$` + markClass + `])`)
	// notAValue matches what follows a key, or a subcommand as in "flask db upgrade".
	notAValue = regexp.MustCompile(`^["']?[ \t]*[=:{](\s|$|["'])|^\]\s*\n|` +
		`^ +(upgrade|migrate|push|init|seed|setup|prepare)\b`)
	keyAtEnd    = regexp.MustCompile(`([\w.-]+)["']?[ \t]*(=>|[=: \t])[ \t]*["']?$`)
	commentLine = regexp.MustCompile(`(^|\n)[ \t]*(#|//|;|-- )[^\n]*$`)
)

// keyBefore returns the key, the flag or the word with which the start of a text ends, or "".
func (t text) keyBefore(start string) string {
	if match := keyAtEnd.FindStringSubmatch(t.previous + " " + start[max(0, len(start)-maxContext):]); match != nil {
		return match[1]
	}
	return ""
}

// isKindKey reports whether a key chooses among kinds of thing, as DB_TYPE does.
func isKindKey(key string) bool {
	const kinds = "TYPE DBTYPE KIND DRIVER DIALECT ENGINE CLIENT VENDOR ADAPTER BACKEND CONNECTION PROVIDER STORE " +
		"STORAGE MODE METHOD SCHEME PROTOCOL PROFILE PROFILES ACTIVE ROLE MODULE"
	return hasWord(kinds, lastWord(key))
}

// holdsNoHost reports whether a key says that a word in its value is something else.
func holdsNoHost(key, word string) bool {
	words := wordsOf(key)
	p, prefix := partOf(key)
	// DB alone may be given the host or the kind.
	isBare := prefix == "" && hasWord("DB DATABASE", lastWord(key)) && !programOf(word).isBackend()
	return !hasWord("WAIT", words...) && (isKindKey(key) || p != "" && !isBare || hasWord("SCHEMA PREFIX", words...))
}

// strays lists the words of a text that are a container's name and may be hosts, though no position says so.
func (known hosts) strays(t text) (found []mention) {
	value, isMention := *t.value, map[span]bool{}
	for _, m := range known.mentions(t) {
		isMention[m.span] = true
	}
	for _, at := range hostWord.FindAllStringIndex(value, -1) {
		word := value[at[0]:at[1]]
		m := mention{span: span{at[0], at[1]}, target: known[word]}
		if m.target == nil || isMention[m.span] {
			continue
		}
		before, after := value[max(0, m.start-maxContext):m.start], value[m.end:min(len(value), m.end+maxContext)]
		if after == "" && t.next != "" {
			after = " " + t.next
		}
		isValue := startOfWord.MatchString(before) && endOfWord.MatchString(after) && !notAValue.MatchString(after)
		isOtherValue := holdsNoHost(t.key(), word) || holdsNoHost(t.keyBefore(before), word)
		if isValue && !isOtherValue && !commentLine.MatchString(before) {
			found = append(found, m)
		}
	}
	return found
}

// mayBeNamed reports whether another container has a word that may be the target's name as a host.
func (im *importer) mayBeNamed(target *container) bool {
	return im.isMentioned(target) || slices.ContainsFunc(im.others(target), func(c *container) bool {
		known := im.hostsFor(c)
		return slices.ContainsFunc(c.texts(), func(t text) bool {
			return slices.ContainsFunc(known.strays(t), func(m mention) bool { return m.target == target })
		})
	})
}

// flagOldNames reports the strays of a text that no container will answer to.
func (c *container) flagOldNames(known hosts, t text) {
	for _, m := range known.strays(t) {
		word := (*t.value)[m.start:m.end]
		// Commands and files are full of words such as app and server.
		isProse := t.variable == nil && !strings.ContainsAny(word, "_-") &&
			!strings.Contains(t.previous+*t.value, "wait")
		if m.target != c && word != m.target.newName && !isProse {
			c.flag(t.at, "%s is left as it is; if it is a host here, write %s", shortened(word), m.target.newName)
		}
	}
}
