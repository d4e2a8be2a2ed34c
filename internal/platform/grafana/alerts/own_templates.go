package alerts

import (
	"regexp"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"
)

// templateFunctions are those that Grafana adds to Go's own in a notification template.
const templateFunctions = "coll data date grafanaExploreURL join match queryFromGeneratorURL reReplaceAll safeHtml " +
	"stringSlice tenantID time title tmpl toLower toUpper trimSpace tz"

var definition = regexp.MustCompile(`\{\{\s*define`)

func (o *own) template(t *yaml.Node) {
	if !o.requires(t, "a template", "name template") {
		return
	}
	o.organisation(t)
	o.scalars(t, "name template")
	functions := template.FuncMap{}
	for name := range strings.FieldsSeq(templateFunctions) {
		functions[name] = func() string { return "" } // parsing needs only the names
	}
	content := field(t, "template")
	text := content.Value
	if !definition.MatchString(text) {
		// Grafana wraps such a template in the same way.
		text = `{{ define "` + field(t, "name").Value + `" }}` + text + "{{ end }}"
	}
	if _, err := template.New("line").Funcs(functions).Parse(text); err != nil {
		lineAndCause := strings.TrimPrefix(err.Error(), "template: line:")
		o.fail(content, "the template does not parse at its line %s", lineAndCause)
	}
}
