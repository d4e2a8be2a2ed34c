package installers

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	programExtensions = strings.Fields(".go .py .ts .js .mjs .cs .rb")

	// templateBranch fits the parts of a Go template that only choose among its text.
	templateBranch = regexp.MustCompile(`\{\{[-\s]*(?:if|else|end)\b[^}]*\}\}`)

	// These fit the ways to write a variable, each with its name as the first group.
	templateVariable  = regexp.MustCompile(`\$?\{\{[-\s(.$]*([\w.]*).*?\}\}`)
	shellVariable     = regexp.MustCompile(`\$(?:env:)?(\w+|[@*])|\$\((\w+)\)|\$\{([\w.]+)[^}]*\}`)
	commandOutput     = regexp.MustCompile(`\$\([^()]*(?:\([^()]*\)[^()]*)*\)`)
	terraformVariable = regexp.MustCompile(`([\s(\[,=])((?:var|local|each|data|module)\.[\w.]+)`)
	programVariable   = regexp.MustCompile(`([,:=(]\s*)[*.]*([A-Za-z_][\w.]*)\s*([,)\]}]|$)`)
	formatVariable    = regexp.MustCompile(`(^|[^$])\{([\w.]+)\}`)
)

// withPlainVariables spells each variable in a line of a file as ${name}. The output of a command has no name.
func withPlainVariables(f *file, line string) string {
	line = templateBranch.ReplaceAllString(line, " ")
	line = templateVariable.ReplaceAllString(line, "$${$1}")
	line = shellVariable.ReplaceAllString(line, "$${$1$2$3}")
	line = commandOutput.ReplaceAllString(line, "$${}")
	switch {
	case isTerraform(f.name):
		line = terraformVariable.ReplaceAllString(" "+line, "$1$${$2}")
	case isProgram(f.name):
		line = formatVariable.ReplaceAllString(line, "$1$${$2}")
		// Neighbours share a comma, so one pass finds only every other.
		for range 2 {
			line = programVariable.ReplaceAllString(line, "$1$${$2}$3")
		}
	}
	return line
}

func isProgram(name string) bool { return slices.Contains(programExtensions, path.Ext(name)) }

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\"'`=,()[]<>", r) })
}

var (
	// These fit a setting that says what to install, with the value as the first group.
	chartSetting     = settingOf("chart|chart_?ref|chart_?name")
	terraformSetting = settingOf("chart|yaml_body|manifest")
	ansibleSetting   = settingOf("chart_ref|src")
	programSetting   = regexp.MustCompile(`(?i)\b(?:chart|files?)"?\s*[:=]\s*(\S+)`)
	// A helmfile often takes a chart from its release's name, which then says enough.
	helmfileSetting = regexp.MustCompile(`^\s{0,4}- name:\s*(.+)`)

	manifestList    = regexp.MustCompile(`^\s*extraManifests:`)
	manifestAddress = regexp.MustCompile(`https?://[^\s"']+\.ya?ml\b`)
)

func settingOf(keys string) *regexp.Regexp {
	return regexp.MustCompile(`^[\s-]*"?(?:` + keys + `)"?\s*[:=]\s*(.+)`)
}

var (
	// ansibleSigns are in a task whose src is a manifest.
	ansibleSigns = []string{".k8s:", " k8s:", "/server/manifests"}
	taskStart    = regexp.MustCompile(`(?m)^ {0,4}- name:`)
)

// stepsOf cuts a list of Ansible's tasks into those that install, since others have a src and a loop too. Any other
// installer is one step.
func stepsOf(d document) []document {
	if !containsAny(d.text, ansibleSigns) || !taskStart.MatchString(d.text) {
		return []document{d}
	}
	var steps []document
	for _, text := range taskStart.Split(d.text, -1) {
		if step := (document{text: text}); step.installs() {
			steps = append(steps, step)
		}
	}
	return steps
}

// sourcesIn returns the words of an installer that say which charts, manifests and folders it installs.
func sourcesIn(f *file, d document) []string {
	setting := chartSetting
	switch {
	case isTerraform(f.name):
		setting = terraformSetting
	case isProgram(f.name):
		setting = programSetting
	case strings.Contains("\n"+d.text, "\nreleases:"):
		setting = helmfileSetting
	case containsAny(d.text, ansibleSigns):
		setting = ansibleSetting
	}
	var sources []string
	lines := d.lines()
	for i, line := range lines {
		// What SOPS has encrypted is as unknown as a command's output.
		if manifestList.MatchString(line) && strings.Contains(strings.Join(blockBelow(lines, i), ""), "ENC[") {
			sources = append(sources, "${}")
		}
		// A subresource belongs to an object that exists.
		if onlyLooks(line) || containsAny(line, []string{"$schema", "--subresource"}) {
			continue
		}
		line = withPlainVariables(f, line)
		sources = append(sources, manifestAddress.FindAllString(line, -1)...)
		if isAct(line) && !isRehearsal(line) && !installsNoProject(line) {
			sources = append(sources, operandsOf(line)...)
		}
		if match := setting.FindStringSubmatch(line); match != nil {
			sources = append(sources, wordsOf(match[1])...)
		}
	}
	return sources
}

var (
	commandSeparator = regexp.MustCompile(`[|;]|&&`)
	fileFlags        = strings.Fields("-f -k --filename --kustomize")
	// valueFlags take the next word, which is then no operand.
	valueFlags = strings.Fields(`-n --namespace --version -f --values --set --set-string --set-file --set-json --repo
		--kubeconfig --context --kube-context --timeout -H --header -o --output -u --load-restrictor`)
)

// operandsOf returns what the commands in a line install.
func operandsOf(line string) []string {
	var operands []string
	for _, command := range commandSeparator.Split(line, -1) {
		words := wordsOf(command)
		verb := func(verbs ...string) int {
			return slices.IndexFunc(words, func(word string) bool { return slices.Contains(verbs, word) })
		}
		lower := strings.ToLower(command)
		isHelm := strings.Contains(lower, "helm") && !strings.Contains(lower, "helmfile")
		if at := verb("install", "upgrade", "template", "crds"); isHelm && at >= 0 {
			// A release's name comes before its chart, and may say what that is.
			given := positional(words[at+1:])
			if len(given) > 0 && !namesKnownProject(given[0]) {
				operands = append(operands, given[min(1, len(given)-1)])
			}
		} else if verb("apply", "create", "replace", "deploy") >= 0 {
			for i := 1; i < len(words); i++ {
				if slices.Contains(fileFlags, words[i-1]) {
					operands = append(operands, words[i])
				}
			}
		} else if at := verb("flux", "flux-local"); at >= 0 && at < verb("build") {
			// Whichever Kustomization it is given, it builds what is in git.
			continue
		} else if at := verb("curl", "wget", "cat", "build", "kustomize", "envsubst"); at >= 0 {
			operands = append(operands, positional(words[at+1:])...)
		}
	}
	return operands
}

func positional(words []string) []string {
	var found []string
	for i, word := range words {
		if !strings.HasPrefix(word, "-") && (i == 0 || !slices.Contains(valueFlags, words[i-1])) {
			found = append(found, word)
		}
	}
	return found
}
