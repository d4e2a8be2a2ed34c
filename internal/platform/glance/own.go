package glance

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

var (
	pageNames = []string{"home", "apps", "cluster", "network"}
	// widgetTypes has each of Glance's types, and the keys without which it does not start.
	widgetTypes = map[string][]string{
		"bookmarks":         nil,
		"calendar":          nil,
		"calendar-legacy":   nil,
		"change-detection":  nil,
		"clock":             nil,
		"custom-api":        {"template"},
		"dns-stats":         nil,
		"docker-containers": nil,
		"extension":         {"url"},
		"group":             nil,
		"hacker-news":       nil,
		"html":              nil,
		"iframe":            {"source"},
		"lobsters":          nil,
		"markets":           nil,
		"monitor":           nil,
		"reddit":            {"subreddit"},
		"releases":          nil,
		"repository":        nil,
		"rss":               nil,
		"search":            nil,
		"server-stats":      nil,
		"split-column":      nil,
		"stocks":            nil,
		"to-do":             nil,
		"twitch-channels":   nil,
		"twitch-top-games":  nil,
		"videos":            nil,
		"weather":           {"location"},
	}
	// Glance expands these in comments too, and refuses to start over one that is not set.
	variablePattern = regexp.MustCompile(`(^|[^\\])\$\{(?:(?:env:)?([A-Z0-9_]+)|((?:secret|readFileFromEnv):[\w-]+))\}`)
	includePattern  = regexp.MustCompile(`(?m)^[ \t]*(?:-[ \t]*)?[!$]include:`)
	preamble        = regexp.MustCompile(`\A(?:[ \t]*(?:#.*)?\n|---.*\n)*`)
	ending          = regexp.MustCompile(`(?ms)^(?:---|\.\.\.)(?:\s.*)?\z`)
	templateError   = regexp.MustCompile(`^template: :(\d+): (.*)`)
	notInName       = regexp.MustCompile(`[^a-z0-9]+`)
)

// A place is a column of a page.
type place struct {
	page string
	wide bool
}

// An ownWidget is one of the user's files.
type ownWidget struct {
	include include
	place   place
	// links names the components that it links to.
	links []string
}

// shownTo returns the indexes of the audiences that have the four pages and may open all of the widget's links. If
// there is none, the first audience has the widget, so that it does not vanish.
func (w ownWidget) shownTo(all []*audience) (indexes []int) {
	for i, a := range all {
		isClosed := func(component string) bool { return !a.opens[component] }
		if !a.linksOnly && !slices.ContainsFunc(w.links, isClosed) {
			indexes = append(indexes, i)
		}
	}
	if len(indexes) == 0 {
		return []int{0}
	}
	return indexes
}

// ownVariables adds the user's. One that leads to an app that does not run here is absent, like that app's link.
func (b *builder) ownVariables(env map[string]plan.Text) {
	for _, c := range b.graph.Declared() {
		if c.Route != nil && !c.Off && !b.graph.Has(c.Name) {
			b.absent[variableName("link-"+c.Name)] = true
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(env)) {
		parts, _ := b.graph.Resolve(name, env[variable]) // the check of croft.yaml reports a mistake
		namesAbsentApp := func(p plan.Part) bool { return p.Component != "" && !b.graph.Has(p.Component) }
		switch {
		case b.env[variable] != "":
			b.err = fmt.Errorf("home.env.%s: croft sets this variable itself; choose another name", variable)
		case slices.ContainsFunc(parts, namesAbsentApp):
			b.absent[variable] = true
		default:
			b.env[variable] = env[variable]
		}
	}
}

// ownWidgets adds the user's, from PAGE/NAME.yml for the side column and PAGE/NAME.wide.yml for the main one.
func (b *builder) ownWidgets(files []spec.Extra) (widgets []ownWidget) {
	for _, file := range files {
		stem := strings.ToLower(strings.TrimSuffix(file.Name, path.Ext(file.Name)))
		at := place{path.Dir(stem), strings.HasSuffix(stem, ".wide")}
		if at.page == "." {
			at.page = pageNames[0]
		}
		if !slices.Contains(pageNames, at.page) {
			pages := strings.Join(pageNames, ", ")
			b.problems = append(b.problems, file.At(1, 1, "there is no page %q; the pages are %s", at.page, pages))
			continue
		}
		b.checkWidgets(file)
		if !b.checkVariables(file) {
			continue
		}
		name := "widget-own-" + notInName.ReplaceAllString(stem, "-")
		for slices.ContainsFunc(b.files, func(f plan.File) bool { return f.Name == name+".yml" }) {
			name += "-2"
		}
		// Glance pastes the text into another document, where a marker of a start or an end would break that.
		list := ending.ReplaceAllString(preamble.ReplaceAllString(file.Content, ""), "")
		b.files = append(b.files, plan.File{Name: name + ".yml", Content: plan.Literal(list)})
		widgets = append(widgets, ownWidget{include{name + ".yml"}, at, linkedFrom(list, b.graph.Components())})
	}
	return widgets
}

// linkedFrom names the components whose LINK_ variable a text uses.
func linkedFrom(text string, components []*plan.Component) (names []string) {
	for _, match := range variablePattern.FindAllStringSubmatch(text, -1) {
		for _, c := range components {
			if c.Linked() && match[2] == variableName("link-"+c.Name) {
				names = append(names, c.Name)
			}
		}
	}
	return names
}

// checkVariables reports whether every variable in a file has a value on this target.
func (b *builder) checkVariables(file spec.Extra) (allSet bool) {
	allSet = true
	for _, match := range variablePattern.FindAllStringSubmatchIndex(file.Content, -1) {
		if match[4] < 0 {
			problem := file.AtOffset(match[3],
				"Glance has no such file here; put the value in home.env, and write ${NAME}")
			b.problems = append(b.problems, problem)
			continue
		}
		variable := file.Content[match[4]:match[5]]
		if _, known := b.env[variable]; !known {
			allSet = false
			if !b.absent[variable] {
				hint := suggest.Hint(variable, slices.Sorted(maps.Keys(b.env)))
				problem := file.AtOffset(match[3],
					"${%s} is not in Glance's environment; set it in home.env%s", variable, hint)
				b.problems = append(b.problems, problem)
			}
		}
	}
	return allSet
}

func (b *builder) checkWidgets(file spec.Extra) {
	if at := includePattern.FindStringIndex(file.Content); at != nil {
		b.problems = append(b.problems, file.AtOffset(at[0], "a widget file cannot include another; paste it here"))
		return
	}
	start := len(preamble.FindString(file.Content))
	if rest := file.Content[start:]; !strings.HasPrefix(rest, "- ") && !strings.HasPrefix(rest, "-\n") {
		problem := file.AtOffset(start, `a widget file is a list, so it has to open with "- type:" at the left margin`)
		b.problems = append(b.problems, problem)
		return
	}
	// Glance substitutes before it parses.
	file.Content = variablePattern.ReplaceAllStringFunc(file.Content, strings.NewReplacer("${", "__", "}", "_").Replace)
	root, problems := file.YAML()
	b.problems = append(b.problems, problems...)
	if root != nil {
		b.checkList(file, root)
	}
}

func (b *builder) checkList(file spec.Extra, list *yaml.Node) {
	fail := func(at *yaml.Node, format string, args ...any) {
		b.problems = append(b.problems, file.At(at.Line, at.Column, format, args...))
	}
	for _, widget := range list.Content {
		var keys map[string]yaml.Node
		if widget.Decode(&keys) != nil || keys["type"].Value == "" {
			fail(widget, "a widget needs a type")
			continue
		}
		kind, template, inner := keys["type"], keys["template"], keys["widgets"]
		required, known := widgetTypes[kind.Value]
		if !known {
			hint := suggest.Hint(kind.Value, slices.Sorted(maps.Keys(widgetTypes)))
			fail(&kind, "Glance has no widget of the type %q%s", kind.Value, hint)
		}
		for _, key := range required {
			if keys[key].Value == "" {
				fail(widget, "a %s widget needs %s", kind.Value, key)
			}
		}
		tree := parse.New("")
		tree.Mode = parse.SkipFuncCheck
		if _, err := tree.Parse(template.Value, "", "", map[string]*parse.Tree{}); err != nil {
			match := templateError.FindStringSubmatch(err.Error())
			if match != nil && template.Style == yaml.LiteralStyle {
				line, _ := strconv.Atoi(match[1]) // it is all digits
				template.Line, template.Column = template.Line+line, 1
			}
			fail(&template, "the template does not parse: %s", templateError.ReplaceAllString(err.Error(), "$2"))
		}
		b.checkList(file, &inner)
	}
}

// assets returns the folder to serve and the logo's URL, if the user has them.
func (b *builder) assets(files []spec.Extra) (folder plan.Text, logo string) {
	for _, file := range files {
		b.files = append(b.files, plan.File{Name: file.Path, Binary: append([]byte{}, file.Content...)})
		folder = "((files.assets/))"
		if strings.EqualFold(strings.TrimSuffix(file.Name, path.Ext(file.Name)), "logo") {
			logo = "/" + file.Path
		}
	}
	return folder, logo
}
