package compose

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
)

// A scope holds the variables that a compose file can use. They come from env files alone.
type scope map[string]string

var (
	variableUse = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*)(:?[-+?])?`)
	withDefault = regexp.MustCompile(`\$\$|\$\{([A-Za-z_]\w*):?-([^${}\n]+)\}`)
)

// maxRescan bounds the time that compose-go takes, which reads the rest of a line again at each "${".
const maxRescan = 2 << 20

// lookup returns the function with which compose-go is to substitute variables in a text. A variable that has no value
// or holds a password becomes a mark. Past a limit, the function gives blanks and sets *failure.
func (im *importer) lookup(text string, at Place, failure *error, scopes ...scope) (template.Mapping, error) {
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
	return func(name string) (string, bool) {
		value, isSet := valueIn(scopes, name)
		if *failure = cmp.Or(*failure, im.files.spend(at, 0, len(value)), im.marks.err); *failure != nil {
			return "", true
		}
		switch {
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

func valueIn(scopes []scope, name string) (string, bool) {
	for _, s := range scopes {
		if value, isSet := s[name]; isSet {
			return value, true
		}
	}
	return "", false
}

// substitute fills in the variables of one value.
func (im *importer) substitute(text string, at Place, variables scope) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	// compose-go does not say when it has used a default, and that of a password is a password too.
	text = withDefault.ReplaceAllStringFunc(text, func(use string) string {
		match := withDefault.FindStringSubmatch(use)
		if _, isSet := variables[match[1]]; isSet || !isPassword(match[1], match[2]) {
			return use
		}
		return im.marks.add(markKey{kind: passwordDefault, name: match[1], value: match[2]}, at)
	})
	var failure error
	lookup, err := im.lookup(text, at, &failure, variables)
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
		n.text, err = im.substitute(n.text, n.at, variables)
		return err
	})
}

var (
	assignmentStart = regexp.MustCompile(`^\s*(?:export\s+)?([^\s=:#]+)`)
	complaintLine   = regexp.MustCompile(`line (\d+): (unterminated)?`)
)

// parseEnvFile returns the variables of an env file in order. It can use those of outer, which win.
func (im *importer) parseEnvFile(file, text string, outer scope) ([]*variable, error) {
	values, at := scope{}, Place{file, 1}
	var failure error
	lookup, err := im.lookup(text, at, &failure, outer, values)
	if err != nil {
		return nil, err
	}
	// compose-go overlooks a name alone on a last line that does not end.
	err = dotenv.ParseWithFormat(strings.NewReader(text+"\n"), "", values, dotenv.LookupFn(lookup), "")
	if failure != nil {
		return nil, failure
	}
	if err != nil {
		return nil, envFileError(at, err)
	}
	lines := map[string]int{}
	for i, line := range slices.Backward(strings.Split(text, "\n")) {
		if match := assignmentStart.FindStringSubmatch(line); match != nil {
			lines[match[1]] = i + 1
		}
	}
	var variables []*variable
	for _, key := range slices.Sorted(maps.Keys(values)) {
		variables = append(variables, &variable{key: key, value: values[key], at: Place{file, max(lines[key], 1)}})
	}
	slices.SortStableFunc(variables, func(a, b *variable) int { return a.at.Line - b.at.Line })
	im.addUserValues(variables)
	return variables, im.files.spend(at, len(variables), 0)
}

// parseRawEnvFile reads the format in which a value is all that follows the "=".
func (im *importer) parseRawEnvFile(file, text string) (variables []*variable) {
	for i, line := range strings.Split(text, "\n") {
		if key, value, ok := strings.Cut(strings.TrimLeft(line, " \t"), "="); ok && !strings.HasPrefix(key, "#") {
			variables = append(variables, &variable{key: key, value: value, at: Place{file, i + 1}})
		}
	}
	im.addUserValues(variables)
	return variables
}

func (im *importer) addUserValues(variables []*variable) {
	for _, v := range variables {
		im.userValues.WriteString(v.value + "\n")
	}
}

// isFromUser reports whether a password is in an env file or a file of secrets, and so not the publisher's.
func (im *importer) isFromUser(password string) bool {
	for values := im.userValues.String(); ; {
		i := strings.Index(values, password)
		if i < 0 {
			return false
		}
		if standsAlone(values, i, i+len(password)) {
			return true
		}
		values = values[i+len(password):]
	}
}

// envFileError does not repeat compose-go's message, which quotes the line.
func envFileError(at Place, err error) error {
	match := complaintLine.FindStringSubmatch(err.Error())
	if match == nil {
		return at.errorf(`a "${" in this file starts no variable such as ${NAME}; put that value in single quotes`)
	}
	at.Line, _ = strconv.Atoi(match[1])
	if match[2] != "" {
		return at.errorf("a quote above this line is never closed")
	}
	return at.errorf("expected NAME=value")
}

// addEnvFile adds a file's variables to a scope. Those of outer win.
func (im *importer) addEnvFile(to scope, path, text string, outer scope) error {
	visible := maps.Clone(to)
	maps.Copy(visible, outer)
	variables, err := im.parseEnvFile(im.files.name(path), text, visible)
	for _, v := range variables {
		to[v.key] = v.value
	}
	maps.Copy(to, outer)
	return err
}
