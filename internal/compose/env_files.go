package compose

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
)

var (
	assignmentStart = regexp.MustCompile(`^\s*(?:export\s+)?([^\s=:#]+)`)
	complaintLine   = regexp.MustCompile(`line (\d+): (unterminated)?`)
)

// readEnvFiles returns the variables of a container's env files. As in Compose, each file can use the project's
// variables, the container's own, and those of the files before it.
func (im *importer) readEnvFiles(c *container, own []*variable) (all []*variable, err error) {
	earlier := scope{}
	for _, l := range c.layers {
		outer := scope{}
		for _, v := range own {
			if !v.isInherited {
				outer[v.key] = v.value
			}
		}
		maps.Copy(outer, l.variables)
		for _, entry := range l.get("env_file").items() {
			variables, err := im.readEnvFile(c, entry, l.dir, outer, earlier)
			if err != nil {
				return nil, err
			}
			for _, v := range variables {
				earlier[v.key] = v.value
			}
			all = append(all, variables...)
		}
	}
	return all, nil
}

func (im *importer) readEnvFile(c *container, entry *node, dir string, outer, earlier scope) ([]*variable, error) {
	name := entry.value() + entry.get("path").value()
	path, content, err := im.files.readFrom(dir, name)
	switch {
	case isFatal(err):
		return nil, err
	case err != nil && entry.get("required").value() == "false":
		im.inform(entry.at, "the optional env file %s %v", im.quoted(name), err)
		return nil, nil
	case err != nil:
		c.lacksEnvFile = true
		c.flag(entry.at, "the variables of the env file %s are missing: it %v", im.quoted(name), err)
		return nil, nil
	case entry.get("format").value() == "raw":
		return im.parseRawEnvFile(im.files.name(path), content), nil
	}
	return im.parseEnvFile(im.files.name(path), content, outer, earlier)
}

// parseEnvFile returns the variables of an env file in order. It can use those of outer, which win over its own, and
// those of earlier files, which do not.
func (im *importer) parseEnvFile(file, text string, outer, earlier scope) ([]*variable, error) {
	values, at := scope{}, Place{file, 1}
	var failure error
	lookup, err := im.lookup("", text, at, &failure, outer, values, earlier)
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
		for _, found := range passwordsInText(v.value, false) {
			im.userValues.WriteString(found.value + "\n")
		}
	}
}

// isFromUser reports whether a password is in an env file or a file of secrets, and so not the publisher's.
func (im *importer) isFromUser(password string) bool {
	values := im.userValues.String()
	if !im.isDistinctive(password) {
		return strings.HasPrefix(values, password+"\n") || strings.Contains(values, "\n"+password+"\n")
	}
	for {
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
	variables, err := im.parseEnvFile(im.files.name(path), text, visible, nil)
	for _, v := range variables {
		to[v.key] = v.value
	}
	maps.Copy(to, outer)
	return err
}
