package check

import (
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

const (
	hostnameLabel = "kubernetes.io/hostname"
	osLabel       = "kubernetes.io/os"
)

// A nodeChoice says where pods may run.
type nodeChoice struct {
	// terms are alternatives. There is at least one, unless the choice is unknown.
	terms       []labelSelector
	tolerations []toleration
}

// A toleration with no key or no effect stands for all of them.
type toleration struct{ key, effect string }

// nodeChoiceFrom reads the fields of a pod's spec, or the values of a chart that has the same names for them.
func nodeChoiceFrom(field func(string) fluxbuild.Value) nodeChoice {
	name, selector := field("nodeName"), field("nodeSelector")
	affinity, tolerations := field("affinity"), field("tolerations")
	required := affinity.Get("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
	known := name.Known() && selector.Known() && required.Known() && tolerations.Known()
	if !known || affinity.Type() == fluxbuild.String {
		return nodeChoice{}
	}
	var choice nodeChoice
	base := equalTo(selector)
	if name.Text() != "" {
		base = append(base, labelTest{hostnameLabel, "In", []string{name.Text()}})
	}
	for _, term := range required.Get("nodeSelectorTerms").Items() {
		fields := testsFrom(term.Get("matchFields"))
		for i := range fields {
			fields[i].key = hostnameLabel // the only field is the node's name
		}
		choice.terms = append(choice.terms, slices.Concat(base, testsFrom(term.Get("matchExpressions")), fields))
	}
	if len(choice.terms) == 0 {
		choice.terms = []labelSelector{base}
	}
	for _, t := range tolerations.Items() {
		choice.tolerations = append(choice.tolerations, toleration{t.Get("key").Text(), t.Get("effect").Text()})
	}
	return choice
}

func (c nodeChoice) known() bool { return len(c.terms) > 0 }

// node returns the name of the only node that the pods can use, or else the empty string.
func (c nodeChoice) node() string {
	if !c.known() {
		return ""
	}
	name := c.terms[0].demands(hostnameLabel)
	if slices.ContainsFunc(c.terms, func(term labelSelector) bool { return term.demands(hostnameLabel) != name }) {
		return ""
	}
	return name
}

// anywhere reports whether any Linux node without a taint will do.
func (c nodeChoice) anywhere() bool { return nodeChoice{terms: []labelSelector{nil}}.within(c) }

// within reports whether the labels of every node that one choice allows suit another too.
func (c nodeChoice) within(other nodeChoice) bool {
	for _, term := range c.terms {
		if !slices.ContainsFunc(term, func(t labelTest) bool { return t.key == osLabel }) {
			term = append(slices.Clip(term), labelTest{osLabel, "In", []string{"linux"}})
		}
		if !slices.ContainsFunc(other.terms, term.implies) {
			return false
		}
	}
	return c.known()
}

// tolerates reports whether one choice puts up with every taint that keeps pods off a node and that another does.
func (c nodeChoice) tolerates(other nodeChoice) bool {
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

func (s labelSelector) implies(other labelSelector) bool {
	return !slices.ContainsFunc(other, func(wanted labelTest) bool {
		return !slices.ContainsFunc(s, func(t labelTest) bool { return t.implies(wanted) })
	})
}

func (t labelTest) implies(other labelTest) bool {
	if t.key != other.key {
		return false
	}
	if t.operator != "In" {
		return t.operator == other.operator && slices.Equal(t.values, other.values)
	}
	return !slices.ContainsFunc(t.values, func(value string) bool {
		return other.matches(labelSet{values: map[string]string{t.key: value}}) != surely
	})
}
