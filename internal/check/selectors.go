package check

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A verdict is the answer to a question that git may leave open. The min of two is their "and", and the max their "or".
type verdict int

const (
	never verdict = iota
	perhaps
	surely
)

func verdictOf(b bool) verdict {
	if b {
		return surely
	}
	return never
}

// switchedOn reads a boolean that has a default.
func switchedOn(v fluxbuild.Value, byDefault bool) verdict {
	switch {
	case !v.Exists():
		return verdictOf(byDefault)
	case !v.Known():
		return perhaps
	}
	return verdictOf(v.True())
}

// A labelSet holds the labels of a pod, a Service or a namespace.
type labelSet struct {
	values map[string]string
	// open is set if there may be others.
	open bool
}

func labelsFrom(v fluxbuild.Value) labelSet {
	labels := labelSet{values: map[string]string{}, open: v.Type() == fluxbuild.String}
	for key, value := range v.Fields() {
		labels.values[key] = value.Text()
		labels.open = labels.open || !fluxbuild.Known(key) || !value.Known()
	}
	return labels
}

// addedLabels lists prefixes of the labels that controllers add to what is in git.
var addedLabels = []string{
	"pod-template-", "controller-revision-hash", "controller-uid", "job-name",
	"batch.kubernetes.io/", "statefulset.kubernetes.io/", "apps.kubernetes.io/", "topology.kubernetes.io/",
	"kustomize.toolkit.fluxcd.io/", "security.istio.io/", "service.istio.io/",
	"linkerd.io/", "field.cattle.io/", "capsule.clastix.io/",
}

func addedByController(label string) bool {
	return slices.ContainsFunc(addedLabels, func(prefix string) bool { return strings.HasPrefix(label, prefix) })
}

// A labelTest is one condition of a selector.
type labelTest struct {
	key, operator string
	values        []string
}

// A labelSelector matches what passes all of its tests.
type labelSelector []labelTest

func selectorFrom(v fluxbuild.Value) labelSelector {
	if v.Type() == fluxbuild.String {
		return labelSelector{{}}
	}
	return append(equalTo(v.Get("matchLabels")), testsFrom(v.Get("matchExpressions"))...)
}

// equalTo reads a selector that is a plain map, as a Service's is.
func equalTo(v fluxbuild.Value) labelSelector {
	if v.Type() == fluxbuild.String {
		return labelSelector{{}}
	}
	var s labelSelector
	for key, value := range v.Fields() {
		s = append(s, labelTest{key, "In", []string{value.Text()}})
	}
	return s
}

func testsFrom(expressions fluxbuild.Value) labelSelector {
	var s labelSelector
	for _, e := range expressions.Items() {
		s = append(s, labelTest{e.Get("key").Text(), e.Get("operator").Text(), scalarsOf(e.Get("values"))})
	}
	return s
}

func scalarsOf(list fluxbuild.Value) []string {
	var texts []string
	for _, item := range list.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

func (s labelSelector) matches(labels labelSet) verdict {
	all := surely
	for _, test := range s {
		all = min(all, test.matches(labels))
		if all == never {
			break
		}
	}
	return all
}

func (t labelTest) matches(labels labelSet) verdict {
	value, has := labels.values[t.key]
	mayBeAdded := !has && (labels.open || addedByController(t.key))
	if !fluxbuild.Known(t.key) || mayBeAdded {
		return perhaps
	}
	in := never
	for _, wanted := range t.values {
		if has && fluxbuild.MayEqual(wanted, value) {
			in = max(in, perhaps, verdictOf(fluxbuild.Known(wanted+value)))
		}
	}
	switch t.operator {
	case "In":
		return in
	case "NotIn":
		return surely - in
	case "Exists":
		return verdictOf(has)
	case "DoesNotExist":
		return verdictOf(!has)
	}
	return perhaps
}

// only returns the one value that a test lets its label have.
func (t labelTest) only() (string, bool) {
	if t.operator != "In" || len(t.values) != 1 || !fluxbuild.Known(t.key+t.values[0]) {
		return "", false
	}
	return t.values[0], true
}

// demands returns the one value that a selector lets a label have, or else the empty string.
func (s labelSelector) demands(key string) string {
	for _, test := range s {
		if value, ok := test.only(); ok && test.key == key {
			return value
		}
	}
	return ""
}

// A labelIndex finds what a selector matches, without trying everything in a large namespace.
type labelIndex[T any] struct {
	all, open []labelled[T]
	byLabel   map[[2]string][]labelled[T]
}

type labelled[T any] struct {
	item   T
	labels labelSet
}

func (x *labelIndex[T]) add(item T, labels labelSet) {
	entry := labelled[T]{item, labels}
	x.all = append(x.all, entry)
	if labels.open {
		x.open = append(x.open, entry)
		return
	}
	if x.byLabel == nil {
		x.byLabel = map[[2]string][]labelled[T]{}
	}
	for key, value := range labels.values {
		x.byLabel[[2]string{key, value}] = append(x.byLabel[[2]string{key, value}], entry)
	}
}

// find returns what a selector is sure to match, and what else it may match.
func (x *labelIndex[T]) find(s labelSelector) (sure, unsure []T) {
	candidates, open := x.all, []labelled[T](nil)
	for _, test := range s {
		// A label that a controller may add is not in the index.
		if value, ok := test.only(); ok && test.matches(labelSet{}) == never {
			if having := x.byLabel[[2]string{test.key, value}]; len(having)+len(x.open) < len(candidates)+len(open) {
				candidates, open = having, x.open
			}
		}
	}
	for _, entry := range slices.Concat(candidates, open) {
		if match := s.matches(entry.labels); match == surely {
			sure = append(sure, entry.item)
		} else if match == perhaps {
			unsure = append(unsure, entry.item)
		}
	}
	return sure, unsure
}
