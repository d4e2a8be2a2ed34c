package model

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

const (
	hostnameLabel = "kubernetes.io/hostname"
	osLabel       = "kubernetes.io/os"
)

// A NodeChoice says where pods may run.
type NodeChoice struct {
	// terms are alternatives. There is at least one, unless the choice is unknown.
	terms       []LabelSelector
	tolerations []toleration
}

// A toleration with no key or no effect stands for all of them.
type toleration struct{ key, effect string }

// nodeChoiceFrom reads the fields of a pod's spec, or the values of a chart that has the same names for them.
func nodeChoiceFrom(field func(string) fluxbuild.Value) NodeChoice {
	name, selector := field("nodeName"), field("nodeSelector")
	affinity, tolerations := field("affinity"), field("tolerations")
	required := affinity.Get("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
	known := name.Known() && selector.Known() && required.Known() && tolerations.Known()
	if !known || affinity.Type() == fluxbuild.String {
		return NodeChoice{}
	}
	var choice NodeChoice
	base := equalTo(selector)
	if name.Text() != "" {
		base = append(base, LabelTest{hostnameLabel, "In", []string{name.Text()}})
	}
	for _, term := range required.Get("nodeSelectorTerms").Items() {
		fields := testsFrom(term.Get("matchFields"))
		for i := range fields {
			fields[i].key = hostnameLabel // the only field is the node's name
		}
		choice.terms = append(choice.terms, slices.Concat(base, testsFrom(term.Get("matchExpressions")), fields))
	}
	if len(choice.terms) == 0 {
		choice.terms = []LabelSelector{base}
	}
	for _, t := range tolerations.Items() {
		choice.tolerations = append(choice.tolerations, toleration{t.Get("key").Text(), t.Get("effect").Text()})
	}
	return choice
}

// Known reports whether the choice could be read.
func (c NodeChoice) Known() bool { return len(c.terms) > 0 }

// Node returns the name of the only node that the pods can use, or else the empty string.
func (c NodeChoice) Node() string {
	if !c.Known() {
		return ""
	}
	name := c.terms[0].Demands(hostnameLabel)
	if slices.ContainsFunc(c.terms, func(term LabelSelector) bool { return term.Demands(hostnameLabel) != name }) {
		return ""
	}
	return name
}

// Anywhere reports whether any Linux node without a taint will do.
func (c NodeChoice) Anywhere() bool { return NodeChoice{terms: []LabelSelector{nil}}.Within(c) }

// Within reports whether the labels of every node that one choice allows suit another too.
func (c NodeChoice) Within(other NodeChoice) bool {
	for _, term := range c.terms {
		if !slices.ContainsFunc(term, func(t LabelTest) bool { return t.key == osLabel }) {
			term = append(slices.Clip(term), LabelTest{osLabel, "In", []string{"linux"}})
		}
		if !slices.ContainsFunc(other.terms, term.implies) {
			return false
		}
	}
	return c.Known()
}

// Tolerates reports whether one choice puts up with every taint that keeps pods off a node and that another does.
func (c NodeChoice) Tolerates(other NodeChoice) bool {
	return !slices.ContainsFunc(other.tolerations, func(theirs toleration) bool {
		return !slices.ContainsFunc(c.tolerations, func(ours toleration) bool {
			coversKey := ours.key == "" || ours.key == theirs.key
			coversEffect := ours.effect == "" || ours.effect == theirs.effect
			// A toleration of any effect is nearly always there for NoSchedule.
			coversUsualEffect := ours.effect == "NoSchedule" && theirs.effect == ""
			return coversKey && (coversEffect || coversUsualEffect)
		})
	})
}

// ToleratesAll reports whether no taint keeps the pods off a node.
func (c NodeChoice) ToleratesAll() bool {
	return c.Tolerates(NodeChoice{tolerations: []toleration{{}}})
}

func (s LabelSelector) implies(other LabelSelector) bool {
	return !slices.ContainsFunc(other, func(wanted LabelTest) bool {
		return !slices.ContainsFunc(s, func(t LabelTest) bool { return t.implies(wanted) })
	})
}

func (t LabelTest) implies(other LabelTest) bool {
	if t.key != other.key {
		return false
	}
	if t.Operator != "In" {
		return t.Operator == other.Operator && slices.Equal(t.values, other.values)
	}
	return !slices.ContainsFunc(t.values, func(value string) bool {
		return other.matches(LabelSet{values: map[string]string{t.key: value}}) != Surely
	})
}
