package builtin

import (
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

func (c *checker) autoscaler(o fluxbuild.Value) {
	spec := o.Get("spec")
	if !c.need(spec) {
		return
	}
	if target := spec.Get("scaleTargetRef"); c.need(target) {
		c.needText(target.Get("kind"), pathSegment)
		c.needText(target.Get("name"), pathSegment)
	}
	// Scaling to zero depends on a feature gate.
	c.atLeast(spec.Get("minReplicas"), 0)
	least, _ := numberOf(spec.Get("minReplicas"))
	c.need(spec.Get("maxReplicas"))
	c.atLeast(spec.Get("maxReplicas"), max(least, 1))
	if o.Get("apiVersion").Text() == "autoscaling/v1" {
		c.atLeast(spec.Get("targetCPUUtilizationPercentage"), 1)
		return
	}
	for _, metric := range spec.Get("metrics").Items() {
		c.metric(metric)
	}
	for _, direction := range []string{"scaleUp", "scaleDown"} {
		rules := spec.Get("behavior", direction)
		c.between(rules.Get("stabilizationWindowSeconds"), 0, 3600)
		c.choice(rules.Get("selectPolicy"), "Max Min Disabled")
		for _, policy := range rules.Get("policies").Items() {
			c.needChoice(policy.Get("type"), "Pods Percent")
			c.needAll(policy, "value periodSeconds")
			c.atLeast(policy.Get("value"), 1)
			c.between(policy.Get("periodSeconds"), 1, 1800)
		}
	}
}

// metricFields lists what each type of metric needs beside its target.
var metricFields = map[string]string{
	"Resource": "name", "ContainerResource": "name container",
	"Pods": "metric", "External": "metric", "Object": "metric describedObject",
}

func (c *checker) metric(metric fluxbuild.Value) {
	c.needChoice(metric.Get("type"), "Resource ContainerResource Pods Object External")
	c.atMostOne(metric, "resource containerResource pods object external")
	kind := metric.Get("type").Text()
	if metricFields[kind] == "" {
		return
	}
	source := metric.Get(strings.ToLower(kind[:1]) + kind[1:])
	if !c.needFor(source, "when the type is "+kind) {
		return
	}
	c.needAll(source, metricFields[kind])
	c.needAll(source.Get("metric"), "name")
	target := source.Get("target")
	if !c.need(target) {
		return
	}
	c.needChoice(target.Get("type"), "Utilization Value AverageValue")
	c.atLeast(target.Get("averageUtilization"), 1)
	c.positiveQuantity(target.Get("value"))
	c.positiveQuantity(target.Get("averageValue"))
	switch kind {
	case "Resource", "ContainerResource":
		c.exactlyOne(target, "averageUtilization averageValue")
	case "Pods":
		c.need(target.Get("averageValue"))
	default:
		c.atLeastOne(target, "value averageValue")
	}
}

func (c *checker) disruptionBudget(o fluxbuild.Value) {
	spec := o.Get("spec")
	c.atMostOne(spec, "minAvailable maxUnavailable")
	c.share(spec.Get("minAvailable"), true)
	c.share(spec.Get("maxUnavailable"), true)
	c.selector(spec.Get("selector"))
	c.choice(spec.Get("unhealthyPodEvictionPolicy"), "IfHealthyBudget AlwaysAllow")
}
