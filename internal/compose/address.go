package compose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// addressWords are what a name for the app's own address is made of, besides the app's name.
const addressWords = "APP APPLICATION BASE PUBLIC SITE ROOT EXTERNAL SERVICE WEB SERVER FRONTEND MAIN CANONICAL " +
	"NEXTAUTH NEXT URL BASEURL URI ORIGIN DOMAIN FQDN HOSTNAME HOST NAME LOCAL"

// ownAddress returns "url" or "host" if a name such as APP_URL can only mean the app's own, and otherwise "".
func (im *importer) ownAddress(name string) string {
	words, own := wordsOf(name), im.ownWords()
	for _, word := range words {
		if !hasWord(addressWords, word) && !slices.Contains(own, word) && portNumber(word) == 0 {
			return ""
		}
	}
	switch {
	case hasWord("URL BASEURL ORIGIN", words...):
		return "url"
	case hasWord("DOMAIN FQDN HOSTNAME", words...):
		return "host"
	}
	return ""
}

var (
	// A URL's origin, whose host may be a variable.
	urlOrigin = regexp.MustCompile(`(?:https?|[` + markClass + `])://([\w.` + markClass + `-]+)` +
		`(?::([0-9]+|[` + markClass + `]))?`)
	loopback = regexp.MustCompile(`^(localhost|127\.0\.0\.1)$`)
	// addressVariable is how Coolify is asked for an address, and for a route to a port.
	addressVariable = regexp.MustCompile(`^SERVICE_(?:URL|FQDN)_\w+?(?:_([0-9]+))?$`)
)

func (c *container) hasAddressVariable() bool {
	return slices.ContainsFunc(c.env, func(v *variable) bool {
		return v.isInherited && addressVariable.MatchString(v.key)
	})
}

// useOwnAddress puts ((url)) and ((host)) where the compose file has the address at which people opened the app.
func (im *importer) useOwnAddress() {
	if im.web.port == 0 {
		return
	}
	for _, c := range im.containers {
		for _, t := range c.texts() {
			v := t.variable
			if c.program.isBackend() || v != nil && v.isInherited && isOneMark(v.value) {
				continue
			}
			if v != nil {
				v.value = im.withOwnURL(c, v)
			}
			*t.value = im.marks.replace(*t.value, func(m *mark, own string) string {
				if m.kind == unsetVariable && im.ownAddress(m.name) != "" {
					return im.marks.ref(im.ownAddress(m.name))
				}
				return own
			})
			if v != nil {
				im.fillOwnAddress(v)
				im.flagFormerAddress(c, v)
			}
		}
	}
}

var allowedHostsKey = regexp.MustCompile(`(ALLOWED|TRUSTED|APPLICATION)_(HOSTS|DOMAINS)$`)

// fillOwnAddress is for a variable whose name says that it holds the app's address, and whose value stands in for that.
func (im *importer) fillOwnAddress(v *variable) {
	kind, m := im.ownAddress(v.key), im.marks.only(v.value)
	host, _, _ := strings.Cut(v.value, ":")
	isUnknown := m != nil && m.kind == unsetVariable || placeholderText.MatchString(v.value) && !hasMark(v.value)
	hosts := strings.Split(v.value, ",")
	switch {
	case lastWord(v.key) == "HOSTNAME": // a server may listen there
	case kind != "" && isUnknown, kind == "host" && loopback.MatchString(host):
		v.value = im.marks.ref(kind)
	case allowedHostsKey.MatchString(v.key) && v.value == "localhost":
		v.value = im.marks.ref("host")
	case allowedHostsKey.MatchString(v.key) && slices.Contains(hosts, "localhost"):
		v.value = im.marks.ref("host") + "," + v.value
	}
}

// namedAddress matches a host's name with a domain, alone or as the start of a URL.
var namedAddress = regexp.MustCompile(`(?i)^(?:https?://)?[*.]*((?:[a-z0-9-]+\.)+[a-z]{2,})(?:[:/][^@]*)?$`)

// flagFormerAddress is for a variable that says at which addresses the app is opened, and still names one.
func (im *importer) flagFormerAddress(c *container, v *variable) {
	words := wordsOf(v.key)
	listsHosts := hasWord("ALLOWED ALLOW TRUSTED APPLICATION CSRF CORS", words...) &&
		hasWord("HOST HOSTS HOSTNAMES DOMAIN DOMAINS", words...)
	isAboutApp := listsHosts || hasWord("ORIGIN ORIGINS", words...) || im.ownAddress(v.key) != ""
	if !isAboutApp || hasWord("EMAIL MAIL SMTP SIGNUP SIGNUPS REGISTRATION WEBHOOK", words...) {
		return
	}
	for _, item := range strings.FieldsFunc(v.value, func(r rune) bool { return strings.ContainsRune(`,; []"'`, r) }) {
		if match := namedAddress.FindStringSubmatch(item); match != nil {
			c.flag(v.at, "%s names %s; if that was the app's address, write %s in its place", v.key,
				shortened(match[1]), cmp.Or(when(strings.Contains(item, "://"), "((url))"), "((host))"))
			return
		}
	}
}

func (im *importer) withOwnURL(c *container, v *variable) string {
	words := wordsOf(v.key)
	if hasWord("INTERNAL PRIVATE HEALTH HEALTHCHECK LISTEN BIND UPSTREAM PROXY ASPNETCORE", words...) {
		return v.value
	}
	isOwnKey := im.ownAddress(v.key) != ""
	isCertainKey := isOwnKey && c == im.web && hasWord("APP BASE BASEURL PUBLIC SITE ROOT EXTERNAL", words...)
	return urlOrigin.ReplaceAllStringFunc(v.value, func(origin string) string {
		match := urlOrigin.FindStringSubmatch(origin)
		host, number := match[1], match[2]
		unset := im.marks.only(host)
		isLocal := loopback.MatchString(host)
		isPublished := slices.ContainsFunc(im.web.ports, func(p *port) bool {
			return p.number == im.web.port && p.published != 0 && p.published == portNumber(number)
		})
		switch {
		case unset != nil && unset.kind == unsetVariable && (isOwnKey || im.ownAddress(unset.name) != ""):
		case isLocal && (isPublished || isOwnKey || isOneMark(number)):
		case isCertainKey && strings.Contains(host, ".") && host != "0.0.0.0":
			im.inform(v.at, "%s is now the app's own address, in place of %s", v.key, shortened(host))
		default:
			return origin
		}
		return im.marks.ref("url")
	})
}
