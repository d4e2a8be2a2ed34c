package alerts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/alertmanager/matcher/parse"
	"github.com/prometheus/alertmanager/pkg/labels"
	"go.yaml.in/yaml/v3"
)

const (
	// narrowing lists the keys by which a policy takes only some alerts, or only at some times.
	narrowing  = "matchers object_matchers match match_re mute_time_intervals active_time_intervals"
	policyKeys = "orgId receiver routes continue group_by group_wait group_interval repeat_interval " + narrowing

	aPositiveDuration = "a duration that is not zero, such as 5m or 1h30m"
)

func (o *own) topPolicy(policy *yaml.Node) {
	if o.policy != nil {
		o.fail(policy, "this would replace the policy before it; make them one tree")
	} else if o.route(policy, "receiver") {
		o.policy = policy
	}
	for key := range strings.FieldsSeq(narrowing) {
		if value := field(policy, key); value != nil && len(value.Content) > 0 {
			o.fail(value, "the top policy takes every alert, so it cannot have %s; put that in one of its routes", key)
		}
	}
}

// route checks a policy, which Grafana reads through JSON, and those below it.
func (o *own) route(r *yaml.Node, required string) bool {
	if !o.keys(r, "a policy", required, policyKeys) {
		return false
	}
	o.text(field(r, "receiver"), "receiver")
	for _, name := range o.references(r) {
		o.text(name, "the name of a mute timing")
	}
	if wait := field(r, "group_wait"); o.text(wait, "group_wait") {
		o.form(wait, "group_wait", isDuration, aDuration)
	}
	o.forms(r, "group_interval repeat_interval", isPositiveDuration, aPositiveDuration)
	o.flag(field(r, "continue"), "continue")
	o.grouping(o.items(r, "group_by"))
	o.matchers(r)
	for _, child := range o.items(r, "routes") {
		o.route(child, "")
	}
	return true
}

// notificationSettings checks a rule's own routing, which Grafana reads less strictly than a policy.
func (o *own) notificationSettings(settings *yaml.Node) {
	if !o.keys(settings, "notification_settings", "receiver", policyKeys) {
		return
	}
	o.scalars(settings, "receiver")
	o.references(settings)
	o.forms(settings, "group_wait", orEmpty(isDuration), aDuration)
	o.forms(settings, "group_interval repeat_interval", orEmpty(isPositiveDuration), aPositiveDuration)
	for _, name := range o.items(settings, "group_by") {
		if name.Kind != yaml.ScalarNode {
			o.fail(name, "group_by is a list of labels")
		}
	}
}

// references checks that the contact point and the mute timings of a policy exist, and returns the timings' names.
func (o *own) references(r *yaml.Node) []*yaml.Node {
	if receiver := given(r, "receiver"); receiver != nil && receiver.Value != "" {
		o.refer("contact point", receiver)
	}
	timings := slices.Concat(o.items(r, "mute_time_intervals"), o.items(r, "active_time_intervals"))
	for _, name := range timings {
		o.refer("mute timing", name)
	}
	return timings
}

func (o *own) grouping(names []*yaml.Node) {
	const everyLabel = "..."
	seen := map[string]bool{}
	for _, name := range names {
		if !o.text(name, "a label in group_by") {
			continue
		}
		isRepeated := seen[name.Value] && name.Value != everyLabel
		seen[name.Value] = true
		if isRepeated {
			o.fail(name, "group_by has the label %q twice; take one out", name.Value)
		} else if seen[everyLabel] && len(seen) > 1 {
			o.fail(name, "group_by has either '...', which stands for every label, or a list of labels")
			return
		}
	}
}

const aPattern = "a regular expression in Go's syntax, such as .*"

func isPattern(text string) bool {
	_, err := regexp.Compile("^(?:" + text + ")$")
	return err == nil
}

// isMatcher tries both of the grammars that Alertmanager has.
func isMatcher(text string) bool {
	_, classicErr := labels.ParseMatchers(text)
	_, err := parse.Matchers(text)
	return classicErr == nil || err == nil
}

func (o *own) matchers(r *yaml.Node) {
	for pair := range slices.Chunk(o.mapping(r, "match").Content, 2) {
		o.text(pair[1], "a value in match")
	}
	for pair := range slices.Chunk(o.mapping(r, "match_re").Content, 2) {
		if o.text(pair[1], "a value in match_re") {
			o.form(pair[1], "a value in match_re", isPattern, aPattern)
		}
	}
	for _, matcher := range o.items(r, "matchers") {
		o.form(matcher, "a matcher", isMatcher, `a label, an operator and a value, such as severity = "critical"`)
	}
	for _, matcher := range o.items(r, "object_matchers") {
		o.objectMatcher(matcher)
	}
}

func (o *own) objectMatcher(matcher *yaml.Node) {
	parts := matcher.Content
	if matcher.Kind != yaml.SequenceNode || len(parts) < 2 {
		o.fail(matcher, `an object matcher is a label, an operator and a value, such as [severity, "=", critical]`)
		return
	}
	o.text(parts[0], "a matcher's label")
	isOperator := func(text string) bool { return slices.Contains([]string{"=", "!=", "=~", "!~"}, text) }
	if operator, known := o.expand(parts[1]); known && !isOperator(operator) {
		o.fail(parts[1], `a matcher's operator is one of "=", "!=", "=~" and "!~", in quotes`)
	}
	if len(parts) == 2 {
		return
	}
	isText := o.text(parts[2], "a matcher's value")
	if isText && strings.HasSuffix(parts[1].Value, "~") {
		o.form(parts[2], "this matcher's value", isPattern, aPattern)
	}
}
