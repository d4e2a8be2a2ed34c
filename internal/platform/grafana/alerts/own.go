package alerts

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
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
	// later holds the checks that need every file read.
	later []func()
}

// nobody is the contact point that Grafana comes with.
const nobody = "empty"

var (
	notInKey = regexp.MustCompile(`[^A-Za-z0-9_.-]`)
	uid      = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)
	duration = regexp.MustCompile(`^(0|([0-9]+(y|w|d|h|m|s|ms))+)$`)
	// tens is a multiple of the ten seconds at which Grafana's scheduler ticks.
	tens     = regexp.MustCompile(`^([0-9]+[ywdhm])*([0-9]+[ywdhm]|[0-9]+0s)$`)
	variable = regexp.MustCompile(`\$(?:\$|__\w+\{[^}]*\}|\{(\w+)\}|(\w+))`)
)

func readOwn(files []spec.Extra, platform *file, env map[string]plan.Text) *own {
	o := &own{
		documents: map[string]any{},
		env:       env,
		taken:     map[[2]string]bool{{"mute timing", always}: true, {"contact point", nobody}: true},
	}
	for _, point := range platform.ContactPoints {
		o.taken[[2]string{"contact point", point.Name}] = true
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
	for _, check := range o.later {
		check()
	}
	return o
}

func (o *own) fail(at *yaml.Node, format string, args ...any) {
	o.problems = append(o.problems, o.file.At(max(at.Line, 1), max(at.Column, 1), format, args...))
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

// keys checks that n is a mapping with all the required keys, and with no others but the optional ones. Grafana passes
// over a key that it does not know.
func (o *own) keys(n *yaml.Node, what, required, optional string) bool {
	if n.Kind != yaml.MappingNode {
		o.fail(n, "%s is a mapping, with %s", what, strings.ReplaceAll(required, " ", ", "))
		return false
	}
	known, before := strings.Fields(required+" "+optional), len(o.problems)
	for i := 0; i < len(n.Content); i += 2 {
		if key := n.Content[i]; !slices.Contains(known, key.Value) {
			o.fail(key, "%s has no key %q%s", what, key.Value, suggest.Hint(key.Value, known))
		}
	}
	for key := range strings.FieldsSeq(required) {
		if value := field(n, key); value == nil || value.Value == "" && len(value.Content) == 0 {
			o.fail(n, "%s needs %s", what, key)
		}
	}
	o.choice(n, "orgId", "1")
	return len(o.problems) == before
}

func (o *own) items(n *yaml.Node, key string) []*yaml.Node {
	list := field(n, key)
	if list != nil && list.Kind != yaml.SequenceNode {
		o.fail(list, "%s is a list", key)
	} else if list != nil {
		return list.Content
	}
	return nil
}

func (o *own) form(n *yaml.Node, key string, pattern *regexp.Regexp, what string) {
	if value := field(n, key); value != nil && !pattern.MatchString(value.Value) {
		o.fail(value, "%s is %s", key, what)
	}
}

func (o *own) choice(n *yaml.Node, key string, choices ...string) {
	if value := field(n, key); value != nil && !slices.Contains(choices, value.Value) {
		o.fail(value, "%s is one of %s", key, strings.Join(choices, ", "))
	}
}

func (o *own) claim(kind string, name *yaml.Node) {
	if o.taken[[2]string{kind, name.Value}] || strings.HasPrefix(name.Value, prefix) {
		o.fail(name, "the %s %q is taken; choose another", kind, name.Value)
	}
	o.taken[[2]string{kind, name.Value}] = true
}

func (o *own) refer(kind string, name *yaml.Node) {
	file := o.file
	o.later = append(o.later, func() {
		o.file = file
		if name != nil && !o.taken[[2]string{kind, name.Value}] {
			o.fail(name, "no file defines the %s %q", kind, name.Value)
		}
	})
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
		if !o.keys(g, "a group", "name folder interval rules", "orgId") {
			continue
		}
		o.form(g, "interval", tens, "a multiple of 10s, such as 1m")
		for _, r := range o.items(g, "rules") {
			o.rule(r)
		}
	}
	for _, point := range o.items(root, "contactPoints") {
		if name := field(point, "name"); name != nil && name.Value == nobody && len(o.items(point, "receivers")) == 0 {
			continue
		}
		if !o.keys(point, "a contact point", "name receivers", "orgId") {
			continue
		}
		o.claim("contact point", field(point, "name"))
		for _, r := range o.items(point, "receivers") {
			if o.keys(r, "a receiver", "uid type settings", "disableResolveMessage") {
				o.claim("receiver's uid", field(r, "uid"))
			}
		}
	}
	for _, timing := range o.items(root, "muteTimes") {
		if o.keys(timing, "a mute timing", "name time_intervals", "orgId") {
			o.claim("mute timing", field(timing, "name"))
		}
	}
	for _, policy := range o.items(root, "policies") {
		if o.policy != nil {
			o.fail(policy, "this would replace the policy before it; make them one tree")
		} else if o.route(policy, "receiver") {
			o.policy = policy
		}
		for key := range strings.FieldsSeq(narrowing) {
			if value := field(policy, key); value != nil && len(value.Content) > 0 {
				o.fail(value,
					"the top policy takes every alert, so it cannot have %s; put that in one of its routes", key)
			}
		}
	}
}

func (o *own) rule(r *yaml.Node) {
	if record := field(r, "record"); record != nil {
		o.fail(record, "Grafana has nowhere to write a recording rule here; take the rule out")
		return
	}
	const optional = "for keepFiringFor noDataState execErrState labels annotations isPaused " +
		"dashboardUid panelId notification_settings missing_series_evals_to_resolve"
	if !o.keys(r, "a rule", "uid title condition data", optional) {
		return
	}
	o.form(r, "uid", uid, "at most 40 letters, digits, - and _")
	o.claim("rule's uid", field(r, "uid"))
	o.form(r, "for", duration, "a duration, such as 5m")
	o.form(r, "keepFiringFor", duration, "a duration, such as 5m")
	o.choice(r, "noDataState", "NoData", "Alerting", "OK", "KeepLast")
	o.choice(r, "execErrState", "Error", "Alerting", "OK", "KeepLast")
	if settings := field(r, "notification_settings"); settings != nil {
		o.route(settings, "receiver")
	}
	var ids []string
	for _, q := range o.items(r, "data") {
		if !o.keys(q, "a query", "refId datasourceUid model", "relativeTimeRange queryType") {
			return
		}
		ids = append(ids, field(q, "refId").Value)
		o.choice(q, "datasourceUid", measure.MetricsUID, measure.LogsUID, expressions)
		if field(q, "datasourceUid").Value != expressions && field(q, "relativeTimeRange") == nil {
			o.fail(q, "a query needs relativeTimeRange, such as {from: 600, to: 0}")
		}
	}
	o.choice(r, "condition", ids...)
}

// narrowing lists the keys by which a policy takes only some alerts, or only at some times.
const narrowing = "matchers object_matchers match match_re mute_time_intervals active_time_intervals"

// route also checks a rule's notification_settings.
func (o *own) route(r *yaml.Node, required string) bool {
	const optional = "orgId receiver routes continue group_by group_wait group_interval repeat_interval " + narrowing
	if !o.keys(r, "a policy", required, optional) {
		return false
	}
	o.refer("contact point", field(r, "receiver"))
	for _, key := range []string{"group_wait", "group_interval", "repeat_interval"} {
		o.form(r, key, duration, "a duration, such as 5m")
	}
	for _, name := range slices.Concat(o.items(r, "mute_time_intervals"), o.items(r, "active_time_intervals")) {
		o.refer("mute timing", name)
	}
	for _, child := range o.items(r, "routes") {
		o.route(child, "")
	}
	return true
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
