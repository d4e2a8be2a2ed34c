package compose

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	passwordWord = regexp.MustCompile(
		`(PASSWORDS?|PASSWD|PASSPHRASE|SECRET|TOKEN|APIKEY|SECRETKEY|ACCESSKEY|AUTHKEY|PRIVATEKEY)$|` +
			`^(\w*(DB|ADMIN|ROOT|USER|SQL|SMTP|MAIL|REQUIRE|WEB|PG))?(PASS|PW|PWD)$|` +
			`^(SALT|PEPPER|CREDENTIALS?|PSK|MASTERAUTH)$`)
	// A name with one of these after the password says something about it.
	aboutPassword = "FILE FILES PATH DIR URL URI ENDPOINT ID NAME HEADER LENGTH LEN SIZE TTL TIMEOUT LIFETIME " +
		"AGE EXPIRY EXPIRE EXPIRES EXPIRATION DURATION VALIDITY INTERVAL ROUNDS ITERATIONS ALGORITHM ALGO TYPE " +
		"METHOD MODE POLICY ENABLED DISABLED REQUIRED RESET LOGIN AUTH FIELD ATTRIBUTE PREFIX PROVIDER BACKEND " +
		"STORE LIMIT COMPLEXITY ISSUER AUDIENCE COMMAND CMD HOST PORT USER USERNAME EMAIL"
	// A name with one of these anywhere holds a switch, or what is no secret.
	notPassword = "ENABLE DISABLE ALLOW USE SHOW HIDE REQUIRE MIN MAX PUBLIC PUB PUBLISHABLE"
	// KEY alone is too common a word.
	beforeKey = regexp.MustCompile(`^(SORT|CACHE|PRIMARY|FOREIGN|SITE|ROUTING|PARTITION|HOT|GROUP|CLAIM|HOST|SSL|TLS)$`)

	switchValue = regexp.MustCompile(`^(?i:true|false|yes|no|on|off|null|none|nil|0|1|~)$`)
	pathValue   = regexp.MustCompile(`^(file:/*)?(\.{1,2}|/(run|etc|var|opt|srv|usr|home|` +
		`app|data|config|certs?|keys?|ssl|secrets?|mnt|root|tmp))/|` +
		`^[\w./-]+\.(pem|key|crt|json|txt)$|^https?://[^@]*$`)
	// randomRun matches what may be a token, in a URL or a variable whose name does not say so.
	randomRun = regexp.MustCompile(`[A-Za-z0-9]{24,}`)
)

// isPasswordKey reports whether a name says that its value is a password, a key or a token.
func isPasswordKey(key string) bool {
	words := wordsOf(key)
	if hasWord(notPassword, words...) || key == "PWD" {
		return false
	}
	for i, word := range slices.Backward(words) {
		isKey := (word == "KEY" || word == "KEYS") && i > 0 && !beforeKey.MatchString(words[i-1])
		if isKey || passwordWord.MatchString(word) || key == "KEY" {
			return true
		}
		// In SERVICE_PASSWORD_ADMIN_USER, what follows says whose it is.
		if hasWord(aboutPassword, word) && !strings.HasPrefix(key, "SERVICE_PASSWORD") {
			return false
		}
	}
	return false
}

func isPassword(key, value string) bool {
	if value == "" || !isPasswordKey(key) || switchValue.MatchString(value) || pathValue.MatchString(value) {
		return false
	}
	// A short number is a setting, unless the name leaves no doubt.
	isNumber := len(value) < 8 && strings.Trim(value, "0123456789") == ""
	return !isNumber || strings.Contains(lastWord(key), "PASS") || lastWord(key) == "SECRET"
}

// A foundPassword is a place where a text has one. Its name is empty if nothing there gives one.
type foundPassword struct {
	span
	name, value string
	// inURL is set if the text spells the value otherwise.
	inURL string
}

// word matches a quoted or a bare value.
const word = `(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"']+))`

var (
	inLogin = regexp.MustCompile(`://[^\s:/@"']*:([^\s/"']+)@|://([A-Za-z0-9_-]{16,})@|^[\w.-]+:(\S+)@(?:tcp|unix)\(`)
	// After its key: key=value, key: value, "key": "value", 'key' => 'value' and define('KEY', 'value').
	afterKey     = regexp.MustCompile(`([A-Za-z_][\w.-]*)(?:["']\]?[ \t]*(?:=>|[=:,])|[ \t]*(?:=>|[=:]))[ \t]*`)
	shellDefault = regexp.MustCompile(`^:?[-=]([^{}"'\n]+)\}`)
	oneWord      = regexp.MustCompile(`^` + word)
	// afterWord matches the forms in which a space comes between.
	afterWord = regexp.MustCompile(`(?:(?:^|\s)--?([\w.-]+)|(?m:^[ \t#]*(requirepass|masterauth|password|secret))|` +
		`\b((?i:password|identified by))[ \t]+(?:E?')|\b(Bearer))[ \t]*`)
	inElement = regexp.MustCompile(`<([\w.-]+)>([^<\n]+)</|` +
		`(?:key|name)=["']([\w.-]+)["'](?:\s+value=["']([^"'\n]+)|>([^<\n]+)<)`)
	inTool = regexp.MustCompile(`\b(?:mysql\w*|mariadb[\w-]*)\b[^|;&\n]*?\s-p` + word +
		`|\b(?:(?:redis|valkey|keydb)-cli\b[^|;&\n]*?\s-a|mongo\w*\b[^|;&\n]*?\s-p)\s+` + word +
		`|\bcurl\b[^|;&\n]*?\s(?:-u|--user)\s+["']?[^\s:"']+:([^\s"']+)` +
		`|\bmc\s+(?:alias\s+set|config\s+host\s+add)\s+\S+\s+\S+\s+\S+\s+([^\s;"']+)`)
	// expression matches a value that a shell, a template or a program works out.
	expression = regexp.MustCompile(`^(\$[{(A-Za-z_]|[{\[(<|>!&*%=])|^[\w.]+[(\[]`)
)

// firstGroup returns the first group of a match that took part in it.
func firstGroup(match []int) span {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return span{match[i], match[i+1]}
		}
	}
	return span{}
}

// passwordsInText finds them by position in a command, a URL or a file. In code, only what is quoted is a value.
func passwordsInText(text string, isCode bool) []foundPassword {
	var found []foundPassword
	add := func(name string, at span) {
		value := text[at.start:at.end]
		isHash := strings.HasPrefix(value, "$argon") || strings.HasPrefix(value, "$apr1")
		if (isHash || !expression.MatchString(value)) && isPassword(name, value) {
			found = append(found, foundPassword{span: at, name: name, value: value})
		}
	}
	for _, match := range inLogin.FindAllStringSubmatchIndex(text, -1) {
		at := firstGroup(match)
		if value := text[at.start:at.end]; !expression.MatchString(value) || value[0] == '%' {
			found = append(found, foundPassword{span: at, value: value})
			if decoded, err := url.PathUnescape(value); err == nil && decoded != value && isText(decoded) {
				found[len(found)-1].value, found[len(found)-1].inURL = decoded, value
			}
		}
	}
	for _, match := range afterKey.FindAllStringSubmatchIndex(text, -1) {
		name := text[match[2]:match[3]]
		isUserInURL := strings.HasSuffix(text[:match[0]], "://") || strings.HasSuffix(text[:match[0]], "$") && !isCode
		if isUserInURL || !isPasswordKey(name) {
			continue
		}
		if strings.HasSuffix(text[:match[0]], "${") {
			// This is a shell's variable, whose default would be a password.
			if fallback := shellDefault.FindStringSubmatchIndex(text[match[3]:]); fallback != nil {
				add(name, span{match[3] + fallback[2], match[3] + fallback[3]})
			}
		} else if at, ok := valueAt(text, match[0], match[1], isCode); ok {
			add(name, at)
		}
	}
	for _, match := range afterWord.FindAllStringSubmatchIndex(text, -1) {
		key := firstGroup(match)
		name, start := text[key.start:key.end], match[1]
		if quote := strings.LastIndexByte(text[key.end:start], '\''); quote >= 0 {
			name, start = "PASSWORD", key.end+quote
		} else if name == "Bearer" {
			name = "TOKEN"
		}
		if start == key.end || !isPasswordKey(name) || strings.IndexAny(text[start:], "-=:") == 0 {
			continue
		}
		if at, ok := valueAt(text, match[0], start, false); ok {
			add(name, at)
		}
	}
	for _, match := range inElement.FindAllStringSubmatchIndex(text, -1) {
		key := firstGroup(match)
		at := firstGroup(match[slices.Index(match[2:], key.start)+2:])
		add(text[key.start:key.end], at)
	}
	for _, match := range inTool.FindAllStringSubmatchIndex(text, -1) {
		at := firstGroup(match)
		add("PASSWORD", at)
	}
	return withoutOverlaps(found)
}

func isText(value string) bool {
	return strings.ToValidUTF8(value, "") == value && !strings.ContainsRune(value, 0) && !hasMark(value)
}

// valueAt returns the value that starts at an offset, for a key that starts at another.
func valueAt(text string, keyStart, start int, isCode bool) (span, bool) {
	rest, _, _ := strings.Cut(text[start:min(len(text), start+maxInlineSize)], "\n")
	match := oneWord.FindStringSubmatchIndex(rest)
	if match == nil {
		return span{}, false
	}
	at := firstGroup(match)
	if isBare := match[6] >= 0; isBare {
		before := text[max(0, keyStart-maxContext):keyStart]
		before = before[strings.LastIndexByte(before, '\n')+1:]
		startsLine := strings.Trim(before, " \t-#") == "" && strings.Contains(text, "\n")
		if isCode && !hasMark(rest[:at.end]) && !startsLine || isCode && strings.Contains(text[keyStart:start], " ") {
			return span{}, false
		}
		// In a query or a list of settings another one follows, and on a line of its own it is all the value.
		if end := strings.IndexAny(rest[:at.end], "&;,}"); end >= 0 && (!startsLine || end == at.end-1) {
			at.end = end
		}
		isSetting := startsLine && !strings.ContainsAny(rest, "=\\|&") && strings.HasSuffix(text[:start], ": ")
		if whole, _, _ := strings.Cut(rest, " #"); isSetting && !strings.HasPrefix(strings.TrimSpace(before), "#") {
			at.end = len(strings.TrimRight(whole, " \t,"))
		}
	}
	return span{start + at.start, start + at.end}, true
}

func withoutOverlaps(found []foundPassword) (kept []foundPassword) {
	slices.SortStableFunc(found, func(a, b foundPassword) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	for _, f := range found {
		if len(kept) == 0 || f.start >= kept[len(kept)-1].end {
			kept = append(kept, f)
		}
	}
	return kept
}

// passwordsIn finds those of one of a container's texts.
func (im *importer) passwordsIn(c *container, t text) []foundPassword {
	value := *t.value
	whole := []foundPassword{{span: span{0, len(value)}, name: t.key(), value: value}}
	flag := strings.TrimLeft(t.previous, "-")
	switch {
	case t.file != nil && isSecretFile(t.file):
		whole[0].name = path.Base(t.file.path)
		return whole
	case t.file != nil:
		return passwordsInText(value, hasWord(".py .js .mjs .ts .php .rb .lua .exs .html .css", path.Ext(t.file.path)))
	case t.variable != nil && isPassword(t.key(), value), strings.Contains(value, "PRIVATE KEY-----"):
		return whole
	case lastWord(t.key()) == "AUTH" && userAndPassword.MatchString(value):
		start := strings.IndexAny(value, ":/") + 1
		return []foundPassword{{span: span{start, len(value)}, name: t.key() + "_PASSWORD", value: value[start:]}}
	case t.variable == nil && !strings.HasPrefix(value, "-") && flag != t.previous && c.isPasswordFlag(flag, value):
		if isPasswordKey(flag) {
			whole[0].name = flag
		}
		return whole
	case t.variable == nil && strings.HasPrefix(value, "-p") && mysqlTool.MatchString(c.commandLine()):
		return []foundPassword{{span: span{2, len(value)}, name: "PASSWORD", value: value[2:]}}
	}
	found := passwordsInText(value, false)
	if found == nil && t.variable != nil && im.holdsToken(t.variable) {
		return whole
	}
	return found
}

var (
	userAndPassword = regexp.MustCompile(`^[^\s:/]+[:/][^\s/]\S*$`)
	mysqlTool       = regexp.MustCompile(`^\S*(mysql|mariadb)`)
)

// isPasswordFlag reports whether the word after a flag is a password.
func (c *container) isPasswordFlag(flag, value string) bool {
	switch line := c.commandLine(); flag {
	case "a":
		return strings.Contains(line, "-cli ")
	case "p":
		return strings.HasPrefix(line, "mongo")
	case "u", "user":
		return strings.Contains(line, "curl ") && strings.Contains(value, ":")
	}
	return isPassword(flag, value) && !expression.MatchString(value)
}

// holdsToken reports whether a variable looks secret although its name does not, as a webhook's URL does.
func (im *importer) holdsToken(v *variable) bool {
	run := randomRun.FindString(v.value)
	isMixed := strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	if !isMixed || hasMark(v.value) || hasWord("PUBLIC PUB ID SHA SHA256 COMMIT IMAGE", wordsOf(v.key)...) {
		return false
	}
	return strings.Contains(v.key, "WEBHOOK") || im.isFromUser(v.value)
}
