package compose

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// settingLine matches the indent, the key and the value of a line in YAML, an INI file or an env file.
	settingLine = regexp.MustCompile(`(?m)^([ \t]*)(?:- +|export +)?([A-Za-z_][\w.-]*)[ \t]*[=:][ \t]*(.*)$`)
	valueEnd    = regexp.MustCompile(`(^|\s+)#.*$|\s+;.*$|[\s,;]*$`)
	nextSetting = regexp.MustCompile(`[\s;]\w+=`)
	blockStart  = regexp.MustCompile(`^([|>][-+]?)?$`)
	// blockLine matches the indent and the value of a line that is no mapping.
	blockLine = regexp.MustCompile(`^( +|-)[- ]*["']?((?:[^\s:#"']|:\S)(?:[^:"'\n]|:\S)*?)["']?[ \t]*(?:#.*)?(?:\n|$)`)
	// unreadValue matches the start of a list, of a long string, or of a value with a YAML anchor or tag.
	unreadValue = regexp.MustCompile(`^(\[\s*[^\s\]]|"""|'''|[&!(]|\n\s*"[^"\n]*"\s*[,}])`)
)

func (f *file) isCode() bool {
	return hasWord(".py .js .mjs .ts .php .rb .lua .exs .html .css", path.Ext(f.path))
}

// hasSettingLines reports whether a value in the file goes on to the end of its line.
func (f *file) hasSettingLines() bool {
	return !f.isCode() && !strings.HasPrefix(f.content, "#!") && !hasWord(".sh .bash .sql .xml", path.Ext(f.path))
}

func (im *importer) passwordsInFile(f *file) []foundPassword {
	text := f.content
	found := passwordsInText(text, f.isCode())
	if !f.hasSettingLines() {
		return found
	}
	for _, match := range settingLine.FindAllStringSubmatchIndex(text, -1) {
		key, rest := text[match[4]:match[5]], text[match[6]:match[7]]
		value := rest[:valueEnd.FindStringIndex(rest)[0]]
		at := span{match[6], match[6] + len(value)}
		isYAML := strings.Contains(text[match[5]:match[6]], ":")
		switch {
		case isYAML && blockStart.MatchString(value):
			found = append(found, passwordsInBlock(text, key, match[1]+1, match[3]-match[2])...)
		case im.holdsToken(key, value) && !mayHoldPassword(key) && passwordsInText(value, false) == nil:
			unquoted := strings.Trim(value, `"'`)
			at.start += strings.Index(value, unquoted)
			at.end = at.start + len(unquoted)
			found = append(found, foundPassword{span: at, name: key, value: unquoted})
		case strings.IndexAny(value, `"'`) != 0 && !isExpression(value, isYAML) && !nextSetting.MatchString(value):
			found = append(found, passwordAt(text, key, at)...)
		}
	}
	return withoutOverlaps(found)
}

// passwordsInBlock finds those on the lines below a YAML key: a text, or the items of a list.
func passwordsInBlock(text, key string, start, indent int) (found []foundPassword) {
	for start < len(text) && mayHoldPassword(key) {
		match := blockLine.FindStringSubmatchIndex(text[start:])
		if match == nil || match[4] <= indent {
			break
		}
		found = append(found, passwordAt(text, key, span{start + match[4], start + match[5]})...)
		start += match[1]
	}
	return found
}

// flagUnreadPasswords is for the keys of a file that say that they hold one, in a form that was not understood.
func (c *container) flagUnreadPasswords(f *file, found []foundPassword) {
	if f.isCode() {
		return
	}
	for _, match := range afterKey.FindAllStringSubmatchIndex(f.content, -1) {
		key := f.content[match[2]:match[3]]
		if !isPasswordKey(key) && !hasWord("TOKENS SECRETS", lastWord(key)) {
			continue
		}
		isRead := slices.ContainsFunc(found, func(p foundPassword) bool {
			return p.start <= match[1] && match[1] < p.end
		})
		if !isRead && unreadValue.MatchString(f.content[match[1]:]) {
			c.flag(f.at, "%s in %s may hold a password in a form that croft does not read; if so, "+
				"write ((secret.NAME)) in its place", shortened(key), f.path)
			return
		}
	}
}
