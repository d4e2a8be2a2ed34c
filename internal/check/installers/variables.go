package installers

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check/words"
)

// A resolver follows the variables of one installer to their values.
type resolver struct {
	// scan gathers what those values name.
	scan    *scan
	file    *file
	step    document
	unbuilt []*file
	// seen holds the variables and addresses that have been followed.
	seen map[string]bool
}

var plainVariable = regexp.MustCompile(`\$\{([^}]*)\}`)

// isOpaque reports whether a source is one whose content neither the checkout nor its own name gives away.
func (r resolver) isOpaque(source string) bool {
	if namesKnownProject(source) {
		return false
	}
	// The start of a path only says where the checkout is.
	naming, isRemote := path.Base(source), strings.Contains(source, "://")
	if isRemote {
		naming = source
	}
	variables := slices.DeleteFunc(plainVariable.FindAllStringSubmatch(naming, -1), func(match []string) bool {
		return words.Has(match[1], "version", "ver", "tag", "branch")
	})
	switch {
	case len(variables) > 0:
		return slices.ContainsFunc(variables, func(match []string) bool { return r.isOpaqueVariable(match[1]) })
	case manifestAddress.MatchString(source):
		return !IsOneProject(source) && !r.followIntoCheckout(source)
	}
	return MayBeBundle(naming) && (isRemote || len(r.scan.paths().resolve(path.Dir(r.file.name), source)) == 0)
}

// followIntoCheckout takes the evidence from the checkout's file, if an address ends in its folder and name.
func (r resolver) followIntoCheckout(address string) bool {
	for rest := address; strings.Contains(rest, "/"); _, rest, _ = strings.Cut(rest, "/") {
		if r.scan.paths().has(rest) {
			r.seen[address] = true
			r.scan.follow(rest, false, false)
			return true
		}
	}
	return false
}

// loopKeys maps the variable of a loop in Terraform, Ansible or a Taskfile to the keys that give its list.
var loopKeys = map[string]string{"each": "for_each", "item": `loop|with_\w+|for`}

// scopes are the words that may stand before a variable's name.
var scopes = strings.Fields("var local env vars values self this config matrix")

func (r resolver) isOpaqueVariable(reference string) bool {
	name, rest, _ := strings.Cut(strings.ToLower(reference), ".")
	if rest != "" && slices.Contains(scopes, name) {
		name, _, _ = strings.Cut(rest, ".")
	}
	if r.seen[name] {
		return false
	}
	r.seen[name] = true
	// An argument, or the output of a command.
	if strings.Trim(name, "0123456789@*") == "" {
		return name == "" || !r.isRunByHand()
	}
	if r.isWrittenInPlace(reference) {
		return false
	}
	values := valuesIn(&file{name: r.file.name, documents: []document{r.step}}, name)
	if len(values) == 0 {
		values = valuesIn(r.file, name)
	}
	// A script's variable in lower case is its own. Any other may be set in a file of settings.
	isShared := reference != strings.ToLower(reference) || isTerraform(r.file.name) || isYAML(r.file.name)
	if len(values) == 0 && isShared && loopKeys[name] == "" {
		for _, f := range r.unbuilt {
			if isTerraform(f.name) == isTerraform(r.file.name) && !isProgram(f.name) {
				values = append(values, valuesIn(f, name)...)
			}
		}
	}
	for _, value := range values {
		r.scan.projects.add(r.scan.followPaths(r.file, value, true))
	}
	if len(values) == 0 {
		// A role's option that the inventory leaves unset installs nothing.
		isOptional := func(d document) bool { return strings.Contains(d.text, reference+" is defined") }
		return !slices.ContainsFunc(r.file.documents, isOptional)
	}
	return slices.ContainsFunc(wordsOf(strings.Join(values, " ")), r.isOpaque)
}

// ownArguments fits the ways in which a script gives arguments to a part of itself.
var ownArguments = regexp.MustCompile(
	`(?m)^\s*(?:function\s|[\w:-]+\s*\(\s*\))|\b(?:set --|xargs|(?:ba)?sh -c)\s`)

// isRunByHand reports whether nothing in the checkout gives a script its arguments. It then tells no more of what is in
// a cluster than kubectl does by being there.
func (r resolver) isRunByHand() bool {
	// A script for any chart is likelier to be for what Flux does not install.
	takesChart := strings.Contains(r.step.text, "helm")
	if path.Ext(r.file.name) != ".sh" || takesChart || ownArguments.MatchString(r.step.text) {
		return false
	}
	call := regexp.MustCompile(regexp.QuoteMeta(path.Base(r.file.name)) + `(?:["']?,?[ \t]+\S|"?\s+args)`)
	return !slices.ContainsFunc(r.unbuilt, func(f *file) bool {
		return f != r.file && call.MatchString(r.scan.checkout.Head(f.name, maxRead))
	})
}

// isWrittenInPlace reports whether a variable names a file that gets only here-documents, which the script shows.
func (r resolver) isWrittenInPlace(reference string) bool {
	writes := regexp.MustCompile(`(?:>|\s-[a-zA-Z]*[oO]|--output|\btee(?: -a)?|\b(?:cp|mv)\s.*)\s*["']?` +
		regexp.QuoteMeta("${"+strings.ToValidUTF8(reference, "\uFFFD")+"}"))
	written := false
	for _, line := range r.step.lines() {
		if strings.Contains(line, reference) && writes.MatchString(withPlainVariables(r.file, line)) {
			if !hereDocument.MatchString(line) {
				return false
			}
			written = true
		}
	}
	return written
}

func isYAML(name string) bool {
	return strings.Contains(name, ".yml") || strings.Contains(name, ".yaml")
}

// valuesIn returns each value that a file gives to a variable, whose name is in lower case.
func valuesIn(f *file, name string) []string {
	var values []string
	var definition *regexp.Regexp
	for _, d := range f.documents {
		if d.isManifest() || loopKeys[name] == "" && !strings.Contains(strings.ToLower(d.text), name) {
			continue
		}
		if definition == nil {
			definition = definitionOf(name)
		}
		lines := d.lines()
		for i, line := range lines {
			start := definition.FindStringIndex(line)
			if start == nil {
				continue
			}
			value := []string{withPlainVariables(f, "="+line[start[1]:])}
			if strings.Contains(line[:start[1]], " in ") {
				value[0], _, _ = strings.Cut(value[0], ";")
			} else {
				for _, next := range blockBelow(lines, i) {
					value = append(value, withPlainVariables(f, next))
				}
			}
			text := strings.Join(value, " ")
			isDeclaration := strings.HasPrefix(line, "variable ") && !strings.Contains(text, "default")
			if !isDeclaration && strings.Trim(text, ` ="'[]{}()`) != "" && !passesOn(text, name) {
				values = append(values, text)
			}
		}
	}
	return values
}

// passesOn reports whether a value is only the variable of the same name, as in chart = var.chart.
func passesOn(value, name string) bool {
	value = strings.ToLower(strings.Trim(value, ` ="'`))
	return value == "${"+name+"}" || strings.HasPrefix(value, "${") && strings.HasSuffix(value, "."+name+"}")
}

// definitionOf fits all that stands before a variable's value.
func definitionOf(name string) *regexp.Regexp {
	key := regexp.QuoteMeta(name)
	if keys := loopKeys[name]; keys != "" {
		key += "|" + keys
	}
	const declarers = `(?:(?:export|local|readonly|declare|const|let|var|-\w+)\s+)*`
	return regexp.MustCompile(`(?i)^[\s-]*` + declarers + `["$]?(?:` + key + `)"?\s*(?:[:?+]?=|:)|` +
		`\bfor\s+(?:` + key + `)\s+in\s|^variable\s+"(?:` + key + `)"`)
}

// blockBelow returns the lines that belong to one: those that are indented further, and the items of its list.
func blockBelow(lines []string, i int) []string {
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }
	end := i + 1
	for end < len(lines) && depth(lines[end]) > depth(lines[i]) {
		end++
	}
	return lines[i+1 : end]
}
