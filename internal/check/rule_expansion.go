package check

import (
	"regexp"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

var appEnvExpansion = &Rule{
	Name:    "app-env-expansion",
	Summary: "A program takes some of its configuration for a variable, which its pod does not have.",
	Doc: `Some programs expand variables in their files, after Flux has had its turn.

Glance expands ${NAME}, even in a comment, and does not start if it is unset; \${NAME} is left alone. Gatus expands
$NAME and ${NAME} in every value, such as a GraphQL body. So does Grafana in provisioned data sources, contact points,
policies and the titles and labels of alert rules, though not in annotations or queries. Both put nothing for an unset
name, and take $$ for a dollar sign. Where Flux substitutes, each of those is doubled again.

It is a warning if the pod's environment is fully known and lacks the name. If it is not known, only Grafana's own
template variables, such as $labels, are reported, as a note. The rule reads pods, the values of the gatus, grafana and
app-template charts and of the stacks that include Grafana, and the ConfigMaps that Grafana's sidecars collect.`,
	Run: func(p *Pass) {
		labelled := labelledStores{}
		for _, c := range p.processes() {
			switch {
			case c.runs(glanceImage):
				p.checkGlanceVariables(c)
			case c.runs("gatus"):
				p.checkGatusVariables(c)
			case c.runs("grafana", "grafana-oss", "grafana-enterprise"):
				p.checkGrafanaVariables(c, labelled)
			}
		}
	},
}

// An expander is a program at work on its configuration.
type expander struct {
	*process
	program string
	env     environment
	// outcome says what an unset name leads to, and escape how to write a dollar sign.
	outcome, escape string
}

const (
	blanked        = "puts nothing in its place"
	doubledDollars = "write $$ for the dollar sign, which is $$$$ where Flux substitutes"
)

// needVariable reports a variable that is not set. written is the reference as it stands in the text.
func (p *Pass) needVariable(e expander, at fluxbuild.Value, name, written string) {
	switch {
	case e.env.has(name):
	case e.env.complete:
		p.Report(Warning, at, "Set the variable in "+e.by.String()+", or "+e.escape+".",
			"%s takes %s for a variable, which its pod does not have, and %s",
			e.program, p.quoted(at, name, written), e.outcome)
	case e.program == "Grafana" && grafanaOwnVariable.MatchString(name):
		p.Report(Note, at, "To keep it, "+e.escape+".",
			"%s takes %s for a variable of its pod, and %s unless that is set",
			e.program, p.quoted(at, name, written), e.outcome)
	default:
		p.Skip(e.by.String(),
			"its environment is not fully known, so the variables in its configuration were not checked")
	}
}

// quoted returns a reference for a message, unless it is in a Secret or may have been substituted from one.
func (p *Pass) quoted(at fluxbuild.Value, name, written string) string {
	if file, _ := p.Repository.Text(at.Position().File); at.InSecret() || !strings.Contains(file.Text(), name) {
		return "what follows a dollar sign"
	}
	return written
}

var glanceVariable = regexp.MustCompile(`\$\{(?:env:|readFileFromEnv:)?([A-Z0-9_]+)\}`)

func (p *Pass) checkGlanceVariables(c *process) {
	e := expander{
		process: c,
		program: "Glance",
		env:     p.environment(c),
		outcome: "does not start",
		escape:  `write \${...}, which is \$${...} where Flux substitutes`,
	}
	for _, file := range p.glanceOf(c).read {
		text := file.text.Text()
		for _, match := range glanceVariable.FindAllStringSubmatchIndex(text, -1) {
			// Glance's pattern takes the character before, which a line break is not.
			if match[0] == 0 || text[match[0]-1] != '\\' && text[match[0]-1] != '\n' {
				p.needVariable(e, file.text.At(match[0]), text[match[2]:match[3]], text[match[0]:match[1]])
			}
		}
	}
}

func (p *Pass) checkGatusVariables(c *process) {
	e := expander{c, "Gatus", p.environment(c), blanked, doubledDollars}
	variable := "GATUS_CONFIG_PATH"
	if !e.env.has(variable) {
		variable = "GATUS_CONFIG_FILE"
	}
	var files []mountedFile
	if location, ok := e.env.path(variable, "/config/config.yaml"); ok {
		view := p.filesOf(c)
		files = view.yamlUnder(location)
		if len(files) == 0 && view.lacks(location) {
			files = view.yamlUnder("/config/config.yml")
		}
	}
	e.env.assume("PORT", "GATUS_CONFIG_PATH", "GATUS_LOG_LEVEL")
	for _, file := range files {
		// What Gatus does to a comment does no harm.
		documents, _ := file.text.Documents()
		p.checkShellVariables(e, file.templated, documents...)
	}
	if c.values.Get("externalConfigMap").Text() == "" {
		p.checkShellVariables(e, true, c.values.Get("config").Strings("")...)
	}
}

// assume adds variables that an image or a chart sets.
func (e environment) assume(names ...string) {
	for _, name := range names {
		if _, set := e.variables[name]; !set {
			e.variables[name] = envEntry{name: name}
		}
	}
}

var (
	// shellVariable matches what Go's os.Expand does, after $$ and Grafana's $__provider{...} are taken out.
	shellVariable = regexp.MustCompile(
		`\$(?:\$|__env\{([^}]+)\}|__(?:file|vault)\{[^}]+\}|\{([^}]+)\}|([0-9*#@!?-]|\w+))`)
	helmAction = regexp.MustCompile(`\{\{(?:` + helmStringPattern + "|[^`\"])*?" + `\}\}`)
	helmToken  = regexp.MustCompile(helmStringPattern + `|\$`)
)

const helmStringPattern = "`[^`]*`" + `|"(?:[^"\\]|\\.)*"`

func (p *Pass) checkShellVariables(e expander, templated bool, within ...fluxbuild.Value) {
	for _, part := range within {
		for _, v := range part.Strings("$") {
			text := v.Text()
			if templated {
				text = withoutHelmVariables(text)
			}
			for _, match := range shellVariable.FindAllStringSubmatchIndex(text, -1) {
				written, rest := text[match[0]:match[1]], text[match[1]:]
				name := string(shellVariable.ExpandString(nil, "$1$2$3", text, match))
				// The name may go on in an unknown, which takes three bytes to start.
				known := fluxbuild.Known(written + rest[:min(3, len(rest))])
				leftToHelm := templated && strings.Contains(written+rest[:min(2, len(rest))], "{{")
				if name != "" && known && !leftToHelm {
					p.needVariable(e, v.At(match[0]), name, written)
				}
			}
		}
	}
}

// withoutHelmVariables blanks the dollar signs that Helm's own actions consume, and keeps every offset.
func withoutHelmVariables(text string) string {
	return helmAction.ReplaceAllStringFunc(text, func(action string) string {
		return helmToken.ReplaceAllStringFunc(action, func(token string) string {
			if token == "$" {
				return " "
			}
			return token
		})
	})
}
