package compose

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A foundPassword is a place where a text has one. Its name is empty if nothing there gives one.
type foundPassword struct {
	span
	name, value string
	// inURL is set if the text spells the value otherwise.
	inURL string
}

// word matches a quoted or a bare value.
const word = `(?:"((?:[^"\\\n]|\\.)*)"|'((?:[^'\n]|'')*)'|([^\s"']+))`

var (
	// In a URL, the user may be a mail address. A password may hold a slash, unless it starts as a port does.
	inLogin = regexp.MustCompile(`://[^\s:/"']*:([^\s/"']+)@|` +
		`://[^\s:/"'\[]*:(\d*[^\d\s"'/,;?${` + markClass + `][^\s"'@]*)@|` +
		`://([A-Za-z0-9_-]{16,})@|^[\w.-]+:(\S+)@(?:tcp|unix)\(`)
	// After its key: key=value, key: value, "key": "value", 'key' => 'value' and define('KEY', 'value').
	afterKey     = regexp.MustCompile(`([A-Za-z_][\w.-]*)(?:["']\]?[ \t]*(?:=>|[=:,])|[ \t]*(?:=>|[=:]))[ \t]*`)
	javaProperty = regexp.MustCompile(`^-D[a-z]`)
	shellDefault = regexp.MustCompile(`^:?[-=]([^{}"'\n]+)\}`)
	oneWord      = regexp.MustCompile(`^` + word)
	// afterWord matches the forms in which a space comes between.
	afterWord = regexp.MustCompile(`(?:(?:^|\s)--?([\w.-]+)|(?m:^[ \t#]*(requirepass|masterauth|password|secret))|` +
		`\b(Bearer|Basic))[ \t]+`)
	inSQL = regexp.MustCompile(`(?i)\b(?:password|identified(?:\s+(?:with|via)\s+\S+)?\s+(?:by|as|using))` +
		`(?:\s+|\s*\(\s*)(?:E?'((?:[^'\n]|'')*)'|\$\w*\$([^$\n]+)\$\w*\$)|\bidentified\s+by\s+"([^"\n]+)"`)
	inElement = regexp.MustCompile(`<([\w.-]+)>([^<\n]+)</|` +
		`(?:key|name)=["']([\w.-]+)["'](?:\s+value=["']([^"'\n]+)|>([^<\n]+)<)`)
	inTool = regexp.MustCompile(`\b(?:mysql\w*|mariadb[\w-]*)\b[^|;&\n]*?\s-p` + word +
		`|\b(?:(?:redis|valkey|keydb)-cli\b[^|;&\n]*?\s-a|mongo\w*\b[^|;&\n]*?\s-p)\s+` + word +
		`|\bcurl\b[^|;&\n]*?\s(?:-u|--user)\s+["']?[^\s:"']+:([^\s"']+)` +
		`|\bmc\s+(?:alias\s+set|config\s+host\s+add)\s+\S+\s+\S+\s+\S+\s+([^\s;"']+)`)
	redisUser     = regexp.MustCompile(`(?i)\b(?:set)?user[ \t]+\S+[ \t]+["']?(?:on|off)\b.*`)
	redisPassword = regexp.MustCompile(`\s["']?>([^\s"'/&][^\s"']*)`)

	// substitution matches a value that a shell or a template fills in, even in quotes or in a URL.
	substitution = regexp.MustCompile(`^(\$([{(]|([A-Z_][A-Z0-9_]*|[a-z_][a-z0-9_]*|[A-Za-z_]+)\b)|\{[{%]|<%|#\{|` +
		`%(\(|env\(|[sv]$|\w+%$)|\{([A-Za-z_.]*|\d)\}$|<.*>$)`)
	// expression matches a bare value that a program may work out.
	expression = regexp.MustCompile(`^[{\[(<|>=]|^[\w.]+[(\[]`)
	hashStart  = regexp.MustCompile(`^\$(argon|apr1|pbkdf2|scrypt)`)
	// randomRun matches what may be a token, in a URL or a variable whose name does not say so.
	randomRun = regexp.MustCompile(`[A-Za-z0-9]{24,}`)
)

func isSubstituted(value string) bool {
	return substitution.MatchString(value) && !hashStart.MatchString(value)
}

// firstGroup returns the first group of a match that took part in it.
func firstGroup(match []int) span {
	for i := 2; i < len(match); i += 2 {
		if match[i] >= 0 {
			return span{match[i], match[i+1]}
		}
	}
	return span{}
}

// passwordAt returns the password in a part of a text that is a key's value, if it holds one.
func passwordAt(text, key string, at span) []foundPassword {
	start, ok := passwordStart(key, text[at.start:at.end])
	at.start += start
	if !ok || isSubstituted(text[at.start:at.end]) {
		return nil
	}
	if start > 0 && lastWord(key) == "AUTH" {
		key += "_PASSWORD"
	}
	return []foundPassword{{span: at, name: key, value: text[at.start:at.end]}}
}

// passwordsInText finds them by position in a command, a URL or a file. In code, only what is quoted is a value.
func passwordsInText(text string, isCode bool) []foundPassword {
	found := slices.Concat(passwordsInURLs(text), passwordsAfterKeys(text, isCode), passwordsAfterWords(text))
	for _, match := range inElement.FindAllStringSubmatchIndex(text, -1) {
		key := firstGroup(match)
		at := firstGroup(match[slices.Index(match[2:], key.start)+2:])
		found = append(found, passwordAt(text, text[key.start:key.end], at)...)
	}
	for _, form := range []*regexp.Regexp{inTool, inSQL} {
		for _, match := range form.FindAllStringSubmatchIndex(text, -1) {
			// A line may end in the word "password", and the next start with a quoted key.
			isNextLine := strings.Contains(text[match[0]:match[1]], "\n")
			if isKey := isCode || strings.HasPrefix(text[match[1]:], ":"); !isNextLine || !isKey {
				found = append(found, passwordAt(text, "PASSWORD", firstGroup(match))...)
			}
		}
	}
	for _, line := range redisUser.FindAllStringIndex(text, -1) {
		for _, match := range redisPassword.FindAllStringSubmatchIndex(text[line[0]:line[1]], -1) {
			found = append(found, passwordAt(text, "REDIS_PASSWORD", span{line[0] + match[2], line[0] + match[3]})...)
		}
	}
	return withoutOverlaps(found)
}

func passwordsInURLs(text string) (found []foundPassword) {
	for _, match := range inLogin.FindAllStringSubmatchIndex(text, -1) {
		at := firstGroup(match)
		f := foundPassword{span: at, value: text[at.start:at.end]}
		if isSubstituted(f.value) {
			continue
		}
		if decoded, err := url.PathUnescape(f.value); err == nil && decoded != f.value && isText(decoded) {
			f.value, f.inURL = decoded, f.value
		}
		found = append(found, f)
	}
	return found
}

func mayHoldPassword(key string) bool {
	return isPasswordKey(key) || isDoubtfulKey(key) || isLoginKey(key)
}

func passwordsAfterKeys(text string, isCode bool) (found []foundPassword) {
	for _, match := range afterKey.FindAllStringSubmatchIndex(text, -1) {
		before, name := text[:match[0]], text[match[2]:match[3]]
		isUserInURL := strings.HasSuffix(before, "://") || strings.HasSuffix(before, "$") && !isCode
		if isUserInURL || !mayHoldPassword(name) {
			continue
		}
		if javaProperty.MatchString(text[max(0, match[0]-1):]) {
			name = name[1:]
		}
		if strings.HasSuffix(before, "${") {
			// This is a shell's variable, whose default would be a password.
			if fallback := shellDefault.FindStringSubmatchIndex(text[match[3]:]); fallback != nil {
				found = append(found, passwordAt(text, name, span{match[3] + fallback[2], match[3] + fallback[3]})...)
			}
		} else if at, ok := valueAt(text, match[0], match[1], isCode); ok {
			found = append(found, passwordAt(text, name, at)...)
		}
	}
	return found
}

func passwordsAfterWords(text string) (found []foundPassword) {
	for _, match := range afterWord.FindAllStringSubmatchIndex(text, -1) {
		key := firstGroup(match)
		name := text[key.start:key.end]
		name = cmp.Or(when(name == "Bearer", "TOKEN"), when(name == "Basic", "key"), name)
		if !mayHoldPassword(name) || strings.IndexAny(text[match[1]:], "-=:") == 0 {
			continue
		}
		if at, ok := valueAt(text, match[0], match[1], false); ok {
			found = append(found, passwordAt(text, name, at)...)
		}
	}
	return found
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
		if isExpression(rest[:at.end], isCode || strings.HasSuffix(text[:start], ": ")) {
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

// isExpression reports whether a bare value is no plain text. Only YAML and code give a meaning to signs such as "!".
func isExpression(value string, hasSigns bool) bool {
	return expression.MatchString(value) || hasSigns && strings.IndexAny(value, "!&*%") == 0 && !looksRandom(value)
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
	from := func(start int, name string) []foundPassword {
		return []foundPassword{{span: span{start, len(value)}, name: name, value: value[start:]}}
	}
	switch {
	case t.file != nil && isSecretFile(t.file):
		return from(0, path.Base(t.file.path))
	case t.file != nil:
		return im.passwordsInFile(t.file)
	case t.variable != nil && isPassword(t.key(), value), strings.Contains(value, "PRIVATE KEY-----"):
		return from(0, t.key())
	}
	key, isArgument := t.key(), t.variable == nil
	if isArgument && strings.HasPrefix(t.previous, "-") && !strings.HasPrefix(value, "-") {
		key = strings.TrimLeft(t.previous, "-")
	}
	switch found := passwordAt(value, key, span{0, len(value)}); {
	case found != nil:
		return found
	case isArgument && c.isPasswordFlag(key, value):
		return from(0, "")
	case isArgument && strings.HasPrefix(value, "-p") && mysqlTool.MatchString(c.commandLine()):
		return from(2, "PASSWORD")
	case isArgument && strings.HasPrefix(value, ">") && c.program.family == redisServer:
		return from(1, "REDIS_PASSWORD")
	}
	found := passwordsInText(value, false)
	if found == nil && !isArgument && im.holdsToken(key, value) {
		return from(0, key)
	}
	return found
}

var mysqlTool = regexp.MustCompile(`^\S*(mysql|mariadb)`)

// isPasswordFlag reports whether the word after a flag that does not say so is a password.
func (c *container) isPasswordFlag(flag, value string) bool {
	switch line := c.commandLine(); flag {
	case "a":
		return strings.Contains(line, "-cli ")
	case "p":
		return strings.HasPrefix(line, "mongo") || looksRandom(value) && !strings.ContainsAny(value, ":/.")
	case "u", "user":
		return strings.Contains(line, "curl ") && strings.Contains(value, ":")
	}
	return false
}

// holdsToken reports whether a value looks secret although its key does not, as a webhook's URL does.
func (im *importer) holdsToken(key, value string) bool {
	run := randomRun.FindString(value)
	isMixed := strings.ContainsAny(run, "0123456789") && strings.Trim(run, "0123456789") != ""
	if !isMixed || hasMark(value) || hasWord("PUBLIC PUB ID SHA SHA256 COMMIT IMAGE", wordsOf(key)...) {
		return false
	}
	return strings.Contains(strings.ToLower(key+value), "hook") || im.isFromUser(value)
}
