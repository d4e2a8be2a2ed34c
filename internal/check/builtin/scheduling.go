package builtin

import "github.com/croft/croft/internal/fluxbuild"

const (
	mustHold   = "requiredDuringSchedulingIgnoredDuringExecution"
	shouldHold = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *checker) scheduling(spec fluxbuild.Value) {
	c.labels(spec.Get("nodeSelector"))
	for _, toleration := range spec.Get("tolerations").Items() {
		c.toleration(toleration)
	}
	if affinity := spec.Get("affinity"); affinity.Exists() {
		c.affinity(affinity)
	}
	constraints := spec.Get("topologySpreadConstraints").Items()
	c.unique(Present, constraints, "topologyKey", "whenUnsatisfiable")
	for _, constraint := range constraints {
		c.needAll(constraint, "maxSkew topologyKey")
		c.atLeast(constraint.Get("maxSkew"), 1)
		c.needChoice(constraint.Get("whenUnsatisfiable"), "DoNotSchedule ScheduleAnyway")
		c.selector(constraint.Get("labelSelector"))
	}
}

func (c *checker) toleration(toleration fluxbuild.Value) {
	key, operator, value := toleration.Get("key"), toleration.Get("operator"), toleration.Get("value")
	c.text(key, labelKey)
	c.choice(operator, "Equal Exists Lt Gt")
	c.choice(toleration.Get("effect"), "NoSchedule PreferNoSchedule NoExecute")
	c.onlyWith(toleration.Get("tolerationSeconds"), toleration.Get("effect"), "NoExecute")
	switch operator.Text() {
	case "Exists":
		c.forbid(value, "with the operator Exists")
	case "Equal", "":
		c.needFor(key, "unless the operator is Exists")
		c.text(value, labelValue)
	}
}

func (c *checker) affinity(affinity fluxbuild.Value) {
	c.nodeSelector(affinity.Get("nodeAffinity", mustHold))
	for _, preference := range affinity.Get("nodeAffinity", shouldHold).Items() {
		c.weight(preference)
		c.nodeTerm(preference.Get("preference"))
	}
	for _, field := range []string{"podAffinity", "podAntiAffinity"} {
		for _, term := range affinity.Get(field, mustHold).Items() {
			c.podTerm(term)
		}
		for _, preference := range affinity.Get(field, shouldHold).Items() {
			c.weight(preference)
			c.podTerm(preference.Get("podAffinityTerm"))
		}
	}
}

func (c *checker) weight(preference fluxbuild.Value) {
	c.need(preference.Get("weight"))
	c.between(preference.Get("weight"), 1, 100)
}

func (c *checker) nodeSelector(selector fluxbuild.Value) {
	c.needAll(selector, "nodeSelectorTerms")
	for _, term := range selector.Get("nodeSelectorTerms").Items() {
		c.nodeTerm(term)
	}
}

func (c *checker) nodeTerm(term fluxbuild.Value) {
	for _, expression := range term.Get("matchExpressions").Items() {
		c.expression(expression, labelOperators+" Gt Lt")
	}
}

func (c *checker) podTerm(term fluxbuild.Value) {
	c.needText(term.Get("topologyKey"), labelKey)
	c.selector(term.Get("labelSelector"))
	c.selector(term.Get("namespaceSelector"))
	c.texts(term.Get("namespaces"), dnsLabel)
}
