package compose

import (
	"regexp"
	"strings"

	"github.com/croft/croft/internal/imagename"
)

// isDistinctive reports whether a password's value is worth looking for. "gitea" is also a user, a path and a host.
func (im *importer) isDistinctive(value string) bool {
	return len(value) >= 6 && !hasMark(value) && !commonPassword.MatchString(value) && !im.isName(value)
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
	if p, _ := partOf(key); (p == userPart || p == namePart) && !isPassword(key, value) {
		im.knownNames[value] = true
	}
}

var (
	commonPassword = regexp.MustCompile(`(?i)^((my|super|top|very|some|a|the|default|db|root|admin|user|` +
		`strong|secure|test|dev)[-_ ]?)*(password|passwd|pass|secret|key|token|admin|root|test|demo|guest|` +
		`default|example|postgres|mysql|mariadb|mongo|redis|minio(admin)?)` +
		`([-_ ]?(key|password))?(123\d*)?!?$|^123456?7?8?9?$`)
	placeholderText = regexp.MustCompile(`(?i)^change([-_ ]|$)|change[-_ ]?(me|this|it)|replace[-_ ]?(me|this|with)|` +
		`placeholder|^(your|insert|enter|put|generate)[-_ ]|[-_ ]here$|example\.(com|org)$|^<.*>$|^\[[a-z_ -]*\]$|` +
		`^x{3,}$|^\*+$|^todo$|random[-_ ]?(string|secret|key|value|password)|^insecure|^please[-_ ]`)
	// wholePlaceholder matches a value of which nobody has chosen any part.
	wholePlaceholder = regexp.MustCompile(`(?i)^(<[a-z_ -]+>|(please[-_ ]?)?(change|replace)[-_ ]?(me|this|it)!?|` +
		`(change|your|insert|enter)[a-z_ -]*(here|password|key|secret|token)|placeholder|todo|x{3,})$`)
	// plainWords matches a value that may also be a title or the name of a folder.
	plainWords = regexp.MustCompile(`^[A-Za-z][a-z_ -]{0,14}$`)
	// fixedForm matches the start of a value that has to be encoded in a certain way, as a hash has.
	fixedForm = regexp.MustCompile(`^(base64:|hex:|\$\w+\$)`)
)

func (im *importer) isPlaceholder(value string) bool {
	isKeyFile := strings.Contains(value, "\n")
	asksForChange := placeholderText.MatchString(value) || wholePlaceholder.MatchString(value)
	return !isKeyFile && (commonPassword.MatchString(value) || asksForChange || im.isName(value))
}
