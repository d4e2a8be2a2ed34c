package compose

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/template"
)

// A scope holds the variables that a compose file can use. They come from env files alone.
type scope map[string]string

var (
	variableUse = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*)(:?[-+?])?`)
	withDefault = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*)(:?)-((?:[^${}\n]|\$\$)*)\}`)
	bareUse     = regexp.MustCompile(`\$\$|\$([A-Za-z_]\w*)`)
)

// maxRescan bounds the time that compose-go takes, which reads the rest of a line again at each "${".
const maxRescan = 2 << 20

// lookup returns the function with which compose-go is to substitute variables in a text. A variable that has no value
// or holds a password becomes a mark. Past a limit, the function gives blanks and sets *failure.
func (im *importer) lookup(key, text string, at Place, failure *error, scopes ...scope) (template.Mapping, error) {
	for line := range strings.Lines(text) {
		if uses := strings.Count(line, "${"); uses > 1 {
			im.rescanned += uses * len(line)
		}
	}
	if im.rescanned > maxRescan {
		return nil, at.errorf("the lines of the compose file hold more variables than the limit allows")
	}
	hasFallback, isRequired := map[string]bool{}, map[string]bool{}
	for _, use := range variableUse.FindAllStringSubmatch(text, -1) {
		hasFallback[use[1]] = hasFallback[use[1]] || strings.ContainsAny(use[2], "-+")
		isRequired[use[1]] = isRequired[use[1]] || strings.Contains(use[2], "?")
	}
	strays := strayDollars(key, text)
	return func(name string) (string, bool) {
		value, isSet := valueIn(scopes, name)
		if *failure = cmp.Or(*failure, im.files.spend(at, 0, len(value)), im.marks.err); *failure != nil {
			return "", true
		}
		switch line, isStray := strays[name]; {
		case !isSet && isStray:
			// The name is a part of the password, so it is not shown.
			im.warn(Place{at.File, at.Line + line}, "a $ in this password starts a variable that has no value, so "+
				"that part is left out, as in Compose; for a dollar sign, write $$")
			return "", true
		case value == "" && hasFallback[name] && !isRequired[name]:
			return "", isSet
		case value == "":
			unset := im.marks.unset(name, at)
			im.marks.only(unset).isRequired = im.marks.only(unset).isRequired || isRequired[name]
			return unset, true
		case !hasMark(value) && isPassword(name, value):
			return im.marks.add(markKey{kind: passwordVariable, name: name, value: value}, at), true
		}
		return value, true
	}, nil
}

// strayDollars finds the names that follow a "$" in a password and were hardly meant as variables. It returns how many
// lines of the text come before each.
func strayDollars(key, text string) map[string]int {
	strays := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		if !strings.Contains(line, "$") {
			continue
		}
		places := []string{when(isPasswordKey(key), line)}
		if match := assignmentStart.FindStringSubmatch(line); match != nil && isPasswordKey(match[1]) {
			places = append(places, line[len(match[0]):])
		}
		for _, found := range passwordsInText(line, false) {
			places = append(places, found.value)
		}
		for _, place := range places {
			for _, use := range bareUse.FindAllStringSubmatchIndex(place, -1) {
				name := place[use[0]+1 : use[1]]
				isInsideWord := use[0] > 0 && isNameRune(rune(place[use[0]-1]))
				isLikeName := name == strings.ToUpper(name) || strings.Contains(name, "_") || isPasswordKey(name)
				if name != "$" && (isInsideWord || !isLikeName) {
					strays[name] = i
				}
			}
		}
	}
	return strays
}

func valueIn(scopes []scope, name string) (string, bool) {
	for _, s := range scopes {
		if value, isSet := s[name]; isSet {
			return value, true
		}
	}
	return "", false
}

// substitute fills in the variables of one value.
func (im *importer) substitute(key, text string, at Place, variables scope) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	// compose-go does not say when it has used a default, and that of a password is a password too.
	text = withDefault.ReplaceAllStringFunc(text, func(use string) string {
		match := withDefault.FindStringSubmatch(use)
		name, fallback := match[1], strings.ReplaceAll(match[3], "$$", "$")
		value, isSet := variables[name]
		isUsed := !isSet || value == "" && match[2] == ":"
		holdsPassword := isPassword(name, fallback) || fallback == "" && isPasswordKey(name)
		if !isUsed || !holdsPassword {
			return use
		}
		return im.marks.add(markKey{kind: passwordDefault, name: name, value: fallback}, at)
	})
	var failure error
	lookup, err := im.lookup(key, text, at, &failure, variables)
	if err != nil {
		return "", err
	}
	text, err = template.Substitute(text, lookup)
	if failure == nil && err != nil {
		// Its message would quote the value.
		failure = at.errorf(`a "${" here starts no variable such as ${NAME}; for a dollar sign, write $$`)
	}
	return text, failure
}

// interpolate fills in the variables of all that a node holds.
func (im *importer) interpolate(root *node, variables scope) error {
	return root.walk(func(n *node) (err error) {
		n.text, err = im.substitute(n.key, n.text, n.at, variables)
		return err
	})
}

const projectVariable = "COMPOSE_PROJECT_NAME"

// nameProject gives COMPOSE_PROJECT_NAME the value that Compose would, unless it has one.
func (im *importer) nameProject(document *node, variables scope) {
	if variables[projectVariable] != "" {
		return
	}
	// A mistake in the name is reported when the whole document is filled in.
	name, _ := im.substitute("", document.get("name").value(), im.start, variables)
	variables[projectVariable] = cmp.Or(loader.NormalizeProjectName(name),
		loader.NormalizeProjectName(filepath.Base(im.files.dir)))
}
