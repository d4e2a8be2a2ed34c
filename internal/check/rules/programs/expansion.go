package programs

import (
	"regexp"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

var appEnvExpansion = &check.Rule{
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
	Run: func(p *check.Pass) {
		labelled := labelledStores{}
		for _, c := range p.Processes() {
			switch {
			case c.Runs(glanceImage):
				checkGlanceVariables(p, c)
			case c.Runs("gatus"):
				checkGatusVariables(p, c)
			case c.Runs("grafana", "grafana-oss", "grafana-enterprise"):
				checkGrafanaVariables(p, c, labelled)
			}
		}
	},
}

// An expander is a program at work on its configuration.
type expander struct {
	*model.Process
	program string
	env     model.Environment
	// outcome says what an unset name leads to, and escape how to write a dollar sign.
	outcome, escape string
}

const (
	blanked        = "puts nothing in its place"
	doubledDollars = "write $$ for the dollar sign, which is $$$$ where Flux substitutes"
)

// needVariable reports a variable that is not set. written is the reference as it stands in the text.
func needVariable(p *check.Pass, e expander, at fluxbuild.Value, name, written string) {
	switch {
	case e.env.Has(name):
	case e.env.Complete:
		p.Report(check.Warning, at, "Set the variable in "+e.By.String()+", or "+e.escape+".",
			"%s takes %s for a variable, which its pod does not have, and %s",
			e.program, quoted(p, at, name, written), e.outcome)
	case e.program == "Grafana" && grafanaOwnVariable.MatchString(name):
		p.Report(check.Note, at, "To keep it, "+e.escape+".",
			"%s takes %s for a variable of its pod, and %s unless that is set",
			e.program, quoted(p, at, name, written), e.outcome)
	default:
		p.Skip(e.By.String(),
			"its environment is not fully known, so the variables in its configuration were not checked")
	}
}

// quoted returns a reference for a message, unless it is in a Secret or may have been substituted from one.
func quoted(p *check.Pass, at fluxbuild.Value, name, written string) string {
	if file, _ := p.Repository.Text(at.Position().File); at.InSecret() || !strings.Contains(file.Text(), name) {
		return "what follows a dollar sign"
	}
	return written
}

var glanceVariable = regexp.MustCompile(`\$\{(?:env:|readFileFromEnv:)?([A-Z0-9_]+)\}`)

func checkGlanceVariables(p *check.Pass, c *model.Process) {
	e := expander{
		Process: c,
		program: "Glance",
		env:     p.Environment(c),
		outcome: "does not start",
		escape:  `write \${...}, which is \$${...} where Flux substitutes`,
	}
	for _, file := range glanceOf(p, c).read {
		text := file.Text.Text()
		for _, match := range glanceVariable.FindAllStringSubmatchIndex(text, -1) {
			// Glance's pattern takes the character before, which a line break is not.
			if match[0] == 0 || text[match[0]-1] != '\\' && text[match[0]-1] != '\n' {
				needVariable(p, e, file.Text.At(match[0]), text[match[2]:match[3]], text[match[0]:match[1]])
			}
		}
	}
}

func checkGatusVariables(p *check.Pass, c *model.Process) {
	e := expander{c, "Gatus", p.Environment(c), blanked, doubledDollars}
	variable := "GATUS_CONFIG_PATH"
	if !e.env.Has(variable) {
		variable = "GATUS_CONFIG_FILE"
	}
	var files []model.MountedFile
	if location, ok := e.env.Path(variable, "/config/config.yaml"); ok {
		view := p.FilesOf(c)
		files = view.YamlUnder(location)
		if len(files) == 0 && view.Lacks(location) {
			files = view.YamlUnder("/config/config.yml")
		}
	}
	assume(e.env, "PORT", "GATUS_CONFIG_PATH", "GATUS_LOG_LEVEL")
	for _, file := range files {
		// What Gatus does to a comment does no harm.
		documents, _ := file.Text.Documents()
		checkShellVariables(p, e, file.Templated, documents...)
	}
	if c.Values.Get("externalConfigMap").Text() == "" {
		checkShellVariables(p, e, true, c.Values.Get("config").Strings("")...)
	}
}

// assume adds variables that an image or a chart sets.
func assume(e model.Environment, names ...string) {
	for _, name := range names {
		if _, set := e.Variables[name]; !set {
			e.Variables[name] = model.EnvEntry{Name: name}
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

func checkShellVariables(p *check.Pass, e expander, templated bool, within ...fluxbuild.Value) {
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
					needVariable(p, e, v.At(match[0]), name, written)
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
