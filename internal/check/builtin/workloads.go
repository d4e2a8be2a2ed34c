package builtin

import "github.com/croft/croft/internal/fluxbuild"

// controller checks what the kinds that keep pods running have in common. claims are a StatefulSet's templates.
func (c *checker) controller(spec, claims fluxbuild.Value) {
	if !c.need(spec) {
		return
	}
	c.notNegative(spec, "replicas minReadySeconds")
	selector, template := spec.Get("selector"), spec.Get("template")
	if c.need(selector) {
		c.selector(selector)
		labels := selector.Get("matchLabels")
		if len(labels.Keys()) == 0 && isEmpty(selector.Get("matchExpressions")) {
			c.lacking(selector, labels, "Select the labels of the template.", "needs matchLabels or matchExpressions")
		}
	}
	if !c.need(template) {
		return
	}
	c.selects(selector, template.Get("metadata", "labels"))
	c.template(template, claims)
	if policy := template.Get("spec", "restartPolicy"); policy.Text() == "Never" || policy.Text() == "OnFailure" {
		c.refuse(policy, "Remove it, or use a Job.", "must be Always in this kind")
	}
	c.forbid(template.Get("spec", "activeDeadlineSeconds"), "in this kind")
}

func (c *checker) replicaSet(o fluxbuild.Value) { c.controller(o.Get("spec"), fluxbuild.Value{}) }

func (c *checker) deployment(o fluxbuild.Value) {
	spec := o.Get("spec")
	c.controller(spec, fluxbuild.Value{})
	c.notNegative(spec, "revisionHistoryLimit")
	ready, _ := numberOf(spec.Get("minReadySeconds"))
	if deadline, ok := numberOf(spec.Get("progressDeadlineSeconds")); ok && deadline <= ready {
		c.wrong(spec.Get("progressDeadlineSeconds"), "must be more than minReadySeconds, which is %d", ready)
	}
	rolling := spec.Get("strategy", "rollingUpdate")
	if spec.Get("strategy", "type").Text() == "Recreate" {
		c.forbid(rolling, "when the type is Recreate")
		return
	}
	c.share(rolling.Get("maxSurge"), false)
	c.share(rolling.Get("maxUnavailable"), true)
	if isNoShare(rolling.Get("maxSurge")) && isNoShare(rolling.Get("maxUnavailable")) {
		c.wrong(rolling.Get("maxUnavailable"), "cannot be 0 when maxSurge is 0")
	}
}

func (c *checker) daemonSet(o fluxbuild.Value) {
	spec := o.Get("spec")
	c.controller(spec, fluxbuild.Value{})
	c.notNegative(spec, "revisionHistoryLimit")
	strategy := spec.Get("updateStrategy")
	c.choice(strategy.Get("type"), "RollingUpdate OnDelete")
	if kind := strategy.Get("type"); !isEmpty(kind) && kind.Text() != "RollingUpdate" {
		return
	}
	surge, unavailable := strategy.Get("rollingUpdate", "maxSurge"), strategy.Get("rollingUpdate", "maxUnavailable")
	c.share(surge, true)
	c.share(unavailable, true)
	switch surges := isSet(surge) && !isNoShare(surge); {
	case surges && !unavailable.Exists():
		c.lacking(surge, unavailable, "Set maxUnavailable to 0.", "must be 0 unless maxUnavailable is, which is 1")
	case surges && isSet(unavailable) && !isNoShare(unavailable):
		c.wrong(surge, "must be 0 unless maxUnavailable is")
	case isNoShare(unavailable) && (isNoShare(surge) || !surge.Exists()):
		c.lacking(unavailable, surge, "Raise one of the two.", "cannot be 0 when maxSurge is 0")
	}
}

// Older versions accept a StatefulSet with a bad template or claim, and then refuse each of its pods.
func (c *checker) statefulSet(o fluxbuild.Value) {
	spec := o.Get("spec")
	claims := spec.Get("volumeClaimTemplates")
	c.controller(spec, claims)
	for _, claim := range claims.Items() {
		c.needText(claim.Get("metadata", "name"), dnsLabel)
		c.claim(claim)
	}
	c.text(spec.Get("serviceName"), dnsLabel)
	c.choice(spec.Get("podManagementPolicy"), "OrderedReady Parallel")
	c.atLeast(spec.Get("ordinals", "start"), 0)
	for _, field := range []string{"whenDeleted", "whenScaled"} {
		c.choice(spec.Get("persistentVolumeClaimRetentionPolicy", field), "Retain Delete")
	}
	strategy := spec.Get("updateStrategy")
	c.choice(strategy.Get("type"), "RollingUpdate OnDelete Recreate")
	c.atLeast(strategy.Get("rollingUpdate", "partition"), 0)
	if strategy.Get("type").Text() == "OnDelete" {
		c.forbid(strategy.Get("rollingUpdate"), "when the type is OnDelete")
	}
}
