package alerts

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/suggest"
)

// own is the user's files. One mistake in one of them would keep Grafana from starting, or from loading any.
type own struct {
	// documents holds them by their name in the ConfigMap.
	documents map[string]any
	// policy is their notification tree, if they have one.
	policy   *yaml.Node
	problems spec.Problems

	env map[string]plan.Text
	// file is the one being read.
	file spec.Extra
	// taken holds what has to be unique, as its kind and its name.
	taken map[[2]string]bool
	// used holds, in the same way, what a policy or a rule names.
	used map[[2]string]bool
	// receivers holds the uids of each contact point's receivers, and deleted those that a file deletes.
	receivers map[string][]string
	deleted   map[string]bool
	// later holds the checks that need every file read.
	later []func()
}

// nobody is the contact point that Grafana comes with.
const nobody = "empty"

var (
	notInKey = regexp.MustCompile(`[^A-Za-z0-9_.-]`)
	variable = regexp.MustCompile(`\$(?:\$|__\w+\{[^}]*\}|\{(\w+)\}|(\w+))`)
)

func readOwn(files []spec.Extra, platform spec.Alerts, env map[string]plan.Text) *own {
	o := &own{
		documents: map[string]any{},
		env:       env,
		taken:     map[[2]string]bool{{"mute timing", always}: true, {"contact point", nobody}: true},
		used:      map[[2]string]bool{},
		receivers: map[string][]string{},
		deleted:   map[string]bool{},
	}
	for _, point := range contactPoints(platform).ContactPoints {
		o.taken[[2]string{"contact point", point.Name}] = true
		o.receivers[point.Name] = []string{point.Receivers[0].UID}
	}
	for _, o.file = range files {
		root, problems := o.file.YAML()
		o.problems = append(o.problems, problems...)
		if root == nil {
			continue
		}
		name := "own-" + notInKey.ReplaceAllString(strings.ToLower(o.file.Name), "_")
		if o.documents[name] != nil {
			o.fail(root, "its name is too like that of another file here; rename it")
		}
		o.documents[name] = root
		o.read(root)
	}
	if o.policy == nil {
		o.usePlatformRoutes(policies(platform, nil).Policies...)
	} else {
		o.usePlatformRoutes(watchdogRoute(platform))
	}
	for _, check := range o.later {
		check()
	}
	return o
}

func (o *own) claim(kind string, name *yaml.Node) {
	if o.taken[[2]string{kind, name.Value}] || strings.HasPrefix(name.Value, prefix) {
		o.fail(name, "the %s %q is taken; choose another", kind, name.Value)
	}
	o.taken[[2]string{kind, name.Value}] = true
}

// afterReading runs a check of the current file once every file has been read.
func (o *own) afterReading(check func()) {
	file := o.file
	o.later = append(o.later, func() {
		o.file = file
		check()
	})
}

func (o *own) refer(kind string, name *yaml.Node) {
	o.used[[2]string{kind, name.Value}] = true
	o.afterReading(func() {
		if !o.taken[[2]string{kind, name.Value}] {
			o.fail(name, "no file defines the %s %q", kind, name.Value)
		}
	})
}

func (o *own) usePlatformRoutes(routes ...route) {
	for _, r := range routes {
		o.used[[2]string{"contact point", r.Receiver}] = true
		for _, timing := range r.Muted {
			o.used[[2]string{"mute timing", timing}] = true
		}
		o.usePlatformRoutes(r.Routes...)
	}
}

func (o *own) read(root *yaml.Node) {
	const optional = "groups deleteRules contactPoints deleteContactPoints policies " +
		"muteTimes deleteMuteTimes templates deleteTemplates"
	if !o.keys(root, "an alert file", "apiVersion", optional) {
		return
	}
	o.choice(root, "apiVersion", "1")
	o.variables(root)
	for _, g := range o.items(root, "groups") {
		o.group(g)
	}
	for _, point := range o.items(root, "contactPoints") {
		o.contactPoint(point)
	}
	for _, timing := range o.items(root, "muteTimes") {
		o.muteTiming(timing)
	}
	for _, t := range o.items(root, "templates") {
		o.template(t)
	}
	for _, policy := range o.items(root, "policies") {
		o.topPolicy(policy)
	}
	o.deletions(root)
}

// variables finds what Grafana would replace with nothing.
func (o *own) variables(n *yaml.Node) {
	for i, child := range n.Content {
		exempt := []string{"annotations", "model", "templates", "muteTimes"}
		if n.Kind != yaml.MappingNode || i%2 == 1 && !slices.Contains(exempt, n.Content[i-1].Value) {
			o.variables(child)
		}
	}
	for _, match := range variable.FindAllStringSubmatch(n.Value, -1) {
		if name := match[1] + match[2]; name != "" && o.env[name] == "" {
			o.fail(n, "Grafana would replace %s with nothing; write $%[1]s to keep it, "+
				"or set %s in monitoring.alerts.env%s",
				match[0], name, suggest.Hint(name, slices.Sorted(maps.Keys(o.env))))
		}
	}
}
