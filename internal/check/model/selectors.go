package model

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

// A Verdict is the answer to a question that git may leave open. The min of two is their "and", and the max their "or".
type Verdict int

// The verdicts, from the least sure.
const (
	Never Verdict = iota
	Perhaps
	Surely
)

func verdictOf(b bool) Verdict {
	if b {
		return Surely
	}
	return Never
}

// switchedOn reads a boolean that has a default.
func switchedOn(v fluxbuild.Value, byDefault bool) Verdict {
	switch {
	case !v.Exists():
		return verdictOf(byDefault)
	case !v.Known():
		return Perhaps
	}
	return verdictOf(v.True())
}

// A LabelSet holds the labels of a pod, a Service or a namespace.
type LabelSet struct {
	values map[string]string
	// open is set if there may be others.
	open bool
}

func labelsFrom(v fluxbuild.Value) LabelSet {
	labels := LabelSet{values: map[string]string{}, open: v.Type() == fluxbuild.String}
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

// A LabelTest is one condition of a selector.
type LabelTest struct {
	key, Operator string
	values        []string
}

// A LabelSelector matches what passes all of its tests.
type LabelSelector []LabelTest

func selectorFrom(v fluxbuild.Value) LabelSelector {
	if v.Type() == fluxbuild.String {
		return LabelSelector{{}}
	}
	return append(equalTo(v.Get("matchLabels")), testsFrom(v.Get("matchExpressions"))...)
}

// equalTo reads a selector that is a plain map, as a Service's is.
func equalTo(v fluxbuild.Value) LabelSelector {
	if v.Type() == fluxbuild.String {
		return LabelSelector{{}}
	}
	var s LabelSelector
	for key, value := range v.Fields() {
		s = append(s, LabelTest{key, "In", []string{value.Text()}})
	}
	return s
}

func testsFrom(expressions fluxbuild.Value) LabelSelector {
	var s LabelSelector
	for _, e := range expressions.Items() {
		s = append(s, LabelTest{e.Get("key").Text(), e.Get("operator").Text(), ScalarsOf(e.Get("values"))})
	}
	return s
}

// ScalarsOf returns a list's items as texts.
func ScalarsOf(list fluxbuild.Value) []string {
	var texts []string
	for _, item := range list.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Matches says whether the selector picks what has some labels.
func (s LabelSelector) Matches(labels LabelSet) Verdict {
	all := Surely
	for _, test := range s {
		all = min(all, test.matches(labels))
		if all == Never {
			break
		}
	}
	return all
}

func (t LabelTest) matches(labels LabelSet) Verdict {
	value, has := labels.values[t.key]
	mayBeAdded := !has && (labels.open || addedByController(t.key))
	if !fluxbuild.Known(t.key) || mayBeAdded {
		return Perhaps
	}
	in := Never
	for _, wanted := range t.values {
		if has && fluxbuild.MayEqual(wanted, value) {
			in = max(in, Perhaps, verdictOf(fluxbuild.Known(wanted+value)))
		}
	}
	switch t.Operator {
	case "In":
		return in
	case "NotIn":
		return Surely - in
	case "Exists":
		return verdictOf(has)
	case "DoesNotExist":
		return verdictOf(!has)
	}
	return Perhaps
}

// only returns the one value that a test lets its label have.
func (t LabelTest) only() (string, bool) {
	if t.Operator != "In" || len(t.values) != 1 || !fluxbuild.Known(t.key+t.values[0]) {
		return "", false
	}
	return t.values[0], true
}

// Demands returns the one value that a selector lets a label have, or else the empty string.
func (s LabelSelector) Demands(key string) string {
	for _, test := range s {
		if value, ok := test.only(); ok && test.key == key {
			return value
		}
	}
	return ""
}

// A LabelIndex finds what a selector matches, without trying everything in a large namespace.
type LabelIndex[T any] struct {
	all, open []labelled[T]
	byLabel   map[[2]string][]labelled[T]
}

type labelled[T any] struct {
	item   T
	labels LabelSet
}

func (x *LabelIndex[T]) add(item T, labels LabelSet) {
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

// Find returns what a selector is sure to match, and what else it may match.
func (x *LabelIndex[T]) Find(s LabelSelector) (sure, unsure []T) {
	candidates, open := x.all, []labelled[T](nil)
	for _, test := range s {
		// A label that a controller may add is not in the index.
		if value, ok := test.only(); ok && test.matches(LabelSet{}) == Never {
			if having := x.byLabel[[2]string{test.key, value}]; len(having)+len(x.open) < len(candidates)+len(open) {
				candidates, open = having, x.open
			}
		}
	}
	for _, entry := range slices.Concat(candidates, open) {
		if match := s.Matches(entry.labels); match == Surely {
			sure = append(sure, entry.item)
		} else if match == Perhaps {
			unsure = append(unsure, entry.item)
		}
	}
	return sure, unsure
}
