package dashboards

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/textfile"
)

// An object is part of a user's dashboard, whose shape depends on its age and its plugins.
type object = map[string]any

func text(o object, key string) string  { s, _ := o[key].(string); return s }
func child(o object, key string) object { c, _ := o[key].(object); return c }

func children(o object, key string) (all []object) {
	items, _ := o[key].([]any)
	for _, item := range items {
		if c, ok := item.(object); ok {
			all = append(all, c)
		}
	}
	return all
}

const (
	ownFolder = "Custom"
	// indentUpTo is the size above which a dashboard is written on one line, to stay inside a ConfigMap.
	indentUpTo = 256 << 10
)

var (
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
	validUID  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
)

// Own returns the user's dashboards, with their data sources pinned to the platform's. A subfolder is a folder in
// Grafana.
func Own(extras []spec.Extra, g *plan.Graph) (files []File, problems spec.Problems) {
	owners := map[string]string{}
	for _, extra := range extras {
		stem := strings.TrimSuffix(extra.Name, path.Ext(extra.Name))
		slug := strings.Trim(notInName.ReplaceAllString(strings.ToLower(stem), "-"), "-")
		file := File{
			Name:   fmt.Sprintf("own-%.28s-%.3x", slug, sha256.Sum256([]byte(extra.Name))),
			Folder: path.Base(path.Join(ownFolder, path.Dir(extra.Name))),
		}
		p := &pinner{file: extra, logs: g.Running(plan.LogStore) != nil, inputs: map[string]string{}}
		root, uid, title := p.open(file.Name)
		if root == nil {
			problems = append(problems, p.problems...)
			continue
		}
		// Grafana stops loading every dashboard over one of these.
		for _, claim := range [][2]string{
			{"the uid " + uid, uid},
			{"the title " + strconv.Quote(title) + " in " + file.Folder, title},
		} {
			if other, taken := owners[claim[0]]; taken {
				p.fail(claim[1], "%s has %s too", other, claim[0])
			}
			owners[claim[0]] = extra.Path
		}
		if file.Folder == Folder {
			p.fail("", "the folder %s is croft's; choose another", Folder)
		}
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		if len(extra.Content) < indentUpTo {
			encoder.SetIndent("", "  ")
		}
		if pinned := p.pin(root, 0); !p.refused {
			_ = encoder.Encode(pinned) // it came from JSON
		}
		file.JSON = out.String()
		files, problems = append(files, file), append(problems, p.problems...)
	}
	return files, problems
}

// A pinner adapts one dashboard.
type pinner struct {
	file spec.Extra
	logs bool
	// inputs holds what Grafana's import page would have asked for, and the data source variables: by each way of
	// writing the name, the plugin. constants replaces the other inputs.
	inputs    map[string]string
	constants *strings.Replacer
	// library holds the shared panels that came with an export, by uid.
	library  object
	problems spec.Problems

	// size counts toward maxExpanded, and refused is set past a limit.
	size, longestConstant int
	refused               bool
}

// fail reports a mistake at the first place that has a string.
func (p *pinner) fail(about, format string, args ...any) {
	problem := p.file.AtOffset(strings.Index(p.file.Content, strconv.Quote(about)), format, args...)
	sameMessage := func(other spec.Problem) bool { return other.Message == problem.Message }
	if !slices.ContainsFunc(p.problems, sameMessage) {
		p.problems = append(p.problems, problem)
	}
}

// open takes a classic dashboard, an answer from the API with one in it, or a resource of any version.
func (p *pinner) open(fallback string) (root object, uid, title string) {
	if offset, found := tooDeepAt(p.file.Content); found {
		p.problems = append(p.problems, p.file.AtOffset(offset, "%s", textfile.TooDeep))
		return nil, "", ""
	}
	var whole json.RawMessage
	if mistake, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(p.file.Content), &whole)); ok {
		p.problems = append(p.problems, p.file.AtOffset(int(mistake.Offset)-1, "this is not JSON: %v", mistake))
		return nil, "", ""
	}
	decoder := json.NewDecoder(strings.NewReader(p.file.Content))
	decoder.UseNumber()
	_ = decoder.Decode(&root) // anything but an object has no title
	if inner := child(root, "dashboard"); inner != nil {
		root = inner
	}
	body := root
	if text(root, "kind") == "Dashboard" {
		body, uid = child(root, "spec"), cmp.Or(text(child(root, "metadata"), "name"), fallback)
		// The rest says where it was in another Grafana.
		root["metadata"] = object{"name": uid}
		delete(root, "status")
	} else {
		uid = cmp.Or(text(root, "uid"), fallback)
		if root != nil {
			root["uid"] = uid
			delete(root, "id")
		}
	}
	title = text(body, "title")
	switch {
	case title == "":
		p.fail("", "this is not a dashboard, which is an object with a title")
	case root["elements"] != nil:
		p.fail("elements",
			"this is only the spec of a dashboard; export it whole, as a resource or in the classic form")
	case !validUID.MatchString(uid) || strings.HasPrefix(uid, prefix):
		p.fail(uid, "a uid is at most 40 letters, digits, - and _, and does not start with %s", prefix)
	default:
		p.readInputs(body)
		return root, uid, title
	}
	return nil, "", ""
}

func (p *pinner) readInputs(body object) {
	var constants []string
	learn := func(name, plugin string) { p.inputs["$"+name], p.inputs["${"+name+"}"] = plugin, plugin }
	for _, input := range children(body, "__inputs") {
		if text(input, "type") == "datasource" {
			learn(text(input, "name"), text(input, "pluginId"))
		} else {
			constants = append(constants, "${"+text(input, "name")+"}", text(input, "value"))
			p.longestConstant = max(p.longestConstant, len(text(input, "value")))
		}
	}
	for _, variable := range children(child(body, "templating"), "list") {
		if text(variable, "type") == "datasource" {
			learn(text(variable, "name"), text(variable, "query"))
		}
	}
	p.library = child(body, "__elements")
	for _, element := range children(body, "__elements") { // an older export has a list
		if p.library == nil {
			p.library = object{}
		}
		p.library[text(element, "uid")] = element
	}
	delete(body, "__inputs")
	delete(body, "__elements")
	p.constants = strings.NewReplacer(constants...)
}

type source struct{ plugin, uid, name string }

// ours returns the data source that takes the place of a plugin's. Grafana's own have none.
func (p *pinner) ours(plugin string) (source, bool) {
	metricsPlugins := []string{
		"", measure.MetricsType, "victoriametrics-datasource", "victoriametrics-metrics-datasource",
	}
	switch {
	case slices.Contains([]string{"datasource", "grafana", "__expr__"}, plugin):
	case slices.Contains(metricsPlugins, plugin):
		return source{measure.MetricsType, measure.MetricsUID, MetricsName}, true
	case p.logs && (plugin == measure.LogsType || plugin == "victorialogs-datasource"):
		return source{measure.LogsType, measure.LogsUID, LogsName}, true
	default:
		p.fail(plugin, "it needs a data source of the type %s, which this platform does not have; "+
			"take out what uses that", plugin)
	}
	return source{}, false
}

func (p *pinner) pin(value any, depth int) any {
	if panel, ok := value.(object); ok {
		p.inline(panel)
	}
	if !p.admit(value, depth) {
		return nil
	}
	switch value := value.(type) {
	case string:
		return p.constants.Replace(value)
	case []any:
		for i, item := range value {
			value[i] = p.pin(item, depth+1)
		}
	case object:
		if kind := text(value, "type"); kind == "row" || kind == "text" {
			// These query nothing, whatever is left in them from when they were another kind of panel.
			delete(value, "datasource")
			delete(value, "targets")
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			// There, datasource would be the name of a column.
			if key != "transformations" {
				value[key] = p.pin(value[key], depth+1)
			}
		}
		p.pinObject(value)
	}
	return value
}

// inline makes a library panel an ordinary one, since Grafana imports no library from a file.
func (p *pinner) inline(panel object) {
	shared := child(panel, "libraryPanel")
	if shared == nil {
		return
	}
	model := child(child(p.library, text(shared, "uid")), "model")
	if model == nil {
		p.fail("libraryPanel", "the library panel %q is not in this file; "+
			"unlink it, or export the dashboard for another instance", text(shared, "name"))
	}
	for key, value := range model {
		if key != "id" && key != "gridPos" {
			panel[key] = value
		}
	}
	delete(panel, "libraryPanel")
}

func (p *pinner) pinObject(o object) {
	variable := func(v object, pluginKey string) {
		if s, ok := p.ours(text(v, pluginKey)); ok {
			v[pluginKey] = s.plugin
			v["regex"] = ""
			v["options"] = []any{}
			v["current"] = object{"text": s.name, "value": s.uid}
		}
	}
	switch {
	case text(o, "kind") == "DatasourceVariable" && child(o, "spec") != nil:
		variable(child(o, "spec"), "pluginId")
	case text(o, "kind") == "DataQuery":
		if s, ok := p.ours(text(o, "group")); ok {
			o["group"], o["datasource"] = s.plugin, object{"name": s.uid}
		}
	case text(o, "type") == "datasource" && o["query"] != nil:
		variable(o, "query")
	case o["datasource"] != nil:
		// An old dashboard has only a name, where a newer one has a type and a uid.
		reference := child(o, "datasource")
		name := cmp.Or(text(reference, "uid"), text(o, "datasource"))
		plugin := cmp.Or(text(reference, "type"), p.inputs[name])
		unnamed := name == "" && plugin == ""
		builtIn := strings.HasPrefix(name, "-- ") || name == "grafana" || name == "__expr__"
		if unnamed || builtIn {
			return
		}
		if name == measure.LogsUID || name == LogsName {
			plugin = measure.LogsType
		}
		if s, ok := p.ours(plugin); ok {
			o["datasource"] = object{"type": s.plugin, "uid": s.uid}
		}
	}
}
