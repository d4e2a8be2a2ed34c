package programs

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/model"
	"github.com/croft/croft/internal/fluxbuild"
)

// grafanaExpanded lists the parts of a provisioning file in which Grafana expands variables.
var grafanaExpanded = strings.Fields(`datasources groups.*.name groups.*.folder groups.*.rules.*.title
	groups.*.rules.*.labels contactPoints policies`)

// grafanaOwnVariable matches the names that are meant for Grafana's templates and links.
var grafanaOwnVariable = regexp.MustCompile(`^(labels|values?)$|^__`)

// grafanaPreset lists the variables that the image and the chart set.
var grafanaPreset = strings.Fields(`GF_PATHS_CONFIG GF_PATHS_DATA GF_PATHS_HOME GF_PATHS_LOGS GF_PATHS_PLUGINS
	GF_PATHS_PROVISIONING GF_SECURITY_ADMIN_USER GF_SECURITY_ADMIN_PASSWORD GF_SMTP_USER GF_SMTP_PASSWORD POD_IP`)

func checkGrafanaVariables(p *check.Pass, c *model.Process, labelled labelledStores) {
	e := expander{c, "Grafana", p.Environment(c), blanked, doubledDollars}
	var files []model.MountedFile
	if folder, ok := e.env.Path("GF_PATHS_PROVISIONING", "/etc/grafana/provisioning"); ok {
		view := p.FilesOf(c)
		files = slices.Concat(
			view.YamlUnder(path.Join(folder, "alerting")),
			view.YamlUnder(path.Join(folder, "datasources")),
		)
	}
	assume(e.env, grafanaPreset...)
	// The image's script turns GF_NAME__FILE into GF_NAME.
	for _, name := range slices.Collect(maps.Keys(e.env.Variables)) {
		assume(e.env, strings.TrimSuffix(name, "__FILE"))
	}
	inspect := func(document fluxbuild.Value, templated bool) {
		for _, part := range grafanaExpanded {
			checkShellVariables(p, e, templated, document.Select(part)...)
		}
	}
	alerts := collectedBy(p, c, "alerts", "grafana_alert", labelled)
	dataSources := collectedBy(p, c, "datasources", "grafana_datasource", labelled)
	for _, file := range slices.Concat(files, alerts, dataSources) {
		documents, _ := file.Text.Documents()
		for _, document := range documents {
			inspect(document, file.Templated)
		}
	}
	for _, section := range []string{"alerting", "datasources"} {
		for _, name := range c.Values.Get(section).Keys() {
			if model.IsYAMLName(name) {
				inspect(c.Values.Get(section, name), true)
				inspect(c.Values.Get(section, name, "secret"), true)
			}
		}
	}
	checkShellVariables(p, e, true, c.Values.Get("additionalDataSources"))
}

// labelledStores holds the ConfigMaps and Secrets that have a label, whose key is the ID's name. Under an empty
// namespace are those of all.
type labelledStores map[fluxbuild.ID][]*fluxbuild.Object

func (l labelledStores) fill(p *check.Pass) {
	l[fluxbuild.ID{}] = nil
	for _, o := range p.OfType("ConfigMap", "Secret") {
		for _, label := range o.Get("metadata", "labels").Keys() {
			for _, namespace := range slices.Compact([]string{"", o.Namespace}) {
				id := fluxbuild.ID{Target: o.Target, Namespace: namespace, Name: label}
				l[id] = append(l[id], o)
			}
		}
	}
}

// renderedSidecar reads the container that collects one kind of file, and returns the values that stand for it.
func renderedSidecar(workload *fluxbuild.Object, name string) fluxbuild.Value {
	keys := map[string]string{
		"LABEL": "label", "LABEL_VALUE": "labelValue", "RESOURCE": "resource", "NAMESPACE": "searchNamespace",
	}
	for _, container := range workload.Select("spec.template.spec.*.*") {
		if strings.HasSuffix(container.Get("name").Text(), "-sc-"+name) {
			settings := map[string]any{"enabled": true}
			for _, variable := range container.Select("env.*") {
				if key, ok := keys[variable.Get("name").Text()]; ok {
					settings[key] = variable.Get("value").Text()
				}
			}
			return container.With(settings)
		}
	}
	return fluxbuild.Value{}
}

// collectedBy lists the files that one of the chart's sidecars hands to Grafana.
func collectedBy(
	p *check.Pass, c *model.Process, name, defaultLabel string, labelled labelledStores,
) []model.MountedFile {
	sidecar := c.Values.Get("sidecar", name)
	if c.By.Release != nil {
		sidecar = renderedSidecar(c.By, name)
	}
	// The stacks, in whose values the chart's are under a key, turn on the sidecar for data sources.
	inStack := c.Values.Key() == "grafana"
	onByDefault := inStack && name == "datasources" && !model.Disabled(sidecar)
	if !sidecar.Get("enabled").True() && !onByDefault {
		return nil
	}
	if len(labelled) == 0 {
		labelled.fill(p)
	}
	var namespaces []string
	for _, entry := range model.ItemsOrOne(sidecar.Get("searchNamespace")) {
		namespaces = append(namespaces, strings.Split(entry.Text(), ",")...)
	}
	if slices.Contains(namespaces, "ALL") {
		namespaces = []string{""}
	} else if len(namespaces) == 0 {
		namespaces = []string{c.Namespace}
	}
	label, want := cmp.Or(sidecar.Get("label").Text(), defaultLabel), sidecar.Get("labelValue").Text()
	kind := cmp.Or(sidecar.Get("resource").Text(), "both")
	var files []model.MountedFile
	for _, namespace := range namespaces {
		for _, o := range labelled[fluxbuild.ID{Target: c.Target, Namespace: namespace, Name: label}] {
			store := p.Store(o.ID)
			otherValue := want != "" && o.Label(label).Text() != want
			otherKind := kind != "both" && !strings.EqualFold(kind, o.Kind)
			if store == nil || otherValue || otherKind {
				continue
			}
			for key, text := range store.Data {
				if model.IsYAMLName(key) {
					files = append(files, model.MountedFile{Path: key, Text: text})
				}
			}
		}
	}
	return files
}
