package builtin

import (
	"strings"

	psa "k8s.io/pod-security-admission/api"

	"github.com/croft/croft/internal/fluxbuild"
)

const rbacGroup = "rbac.authorization.k8s.io"

// namespace checks the labels that Pod Security admission reads. It refuses a namespace on which one is wrong.
func (c *checker) namespace(o fluxbuild.Value) {
	isVersion := func(text string) bool {
		_, err := psa.ParseVersion(text)
		return err == nil
	}
	for key, label := range o.Get("metadata", "labels").Fields() {
		switch key {
		case psa.EnforceLevelLabel, psa.WarnLevelLabel, psa.AuditLevelLabel:
			c.choice(label, "privileged baseline restricted")
			c.notBlank(label)
		case psa.EnforceVersionLabel, psa.WarnVersionLabel, psa.AuditVersionLabel:
			c.text(label, form{isVersion, "latest, or a version such as v1.34"})
		}
	}
}

func (c *checker) serviceAccount(o fluxbuild.Value) {
	secrets := o.Get("secrets").Items()
	c.unique(RepeatedKey, secrets, "name")
	for _, secret := range secrets {
		c.need(secret.Get("name"))
	}
}

func isClusterWide(o fluxbuild.Value) bool { return strings.HasPrefix(o.Get("kind").Text(), "Cluster") }

func (c *checker) role(o fluxbuild.Value) {
	for _, rule := range o.Get("rules").Items() {
		c.need(rule.Get("verbs"))
		switch addresses := rule.Get("nonResourceURLs"); {
		case isEmpty(addresses):
			c.need(rule.Get("apiGroups"))
			c.need(rule.Get("resources"))
		case !isClusterWide(o):
			c.forbid(addresses, "in a Role")
		case isSet(rule.Get("apiGroups")) || isSet(rule.Get("resources")):
			c.forbid(addresses, "in a rule for resources")
		}
	}
	if isClusterWide(o) {
		c.needAll(o.Get("aggregationRule"), "clusterRoleSelectors")
		for _, selector := range o.Select("aggregationRule.clusterRoleSelectors.*") {
			c.selector(selector)
		}
	}
}

func (c *checker) binding(o fluxbuild.Value) {
	if role := o.Get("roleRef"); c.need(role) {
		kinds := "ClusterRole Role"
		if isClusterWide(o) {
			kinds = "ClusterRole"
		}
		c.needChoice(role.Get("kind"), kinds)
		c.needText(role.Get("name"), pathSegment)
		c.choice(role.Get("apiGroup"), rbacGroup)
	}
	for _, subject := range o.Get("subjects").Items() {
		c.needChoice(subject.Get("kind"), "ServiceAccount User Group")
		c.need(subject.Get("name"))
		switch subject.Get("kind").Text() {
		case "ServiceAccount":
			c.text(subject.Get("name"), dnsName)
			c.forbid(subject.Get("apiGroup"), "for a ServiceAccount")
			if isClusterWide(o) {
				c.needFor(subject.Get("namespace"), "in a ClusterRoleBinding")
			}
		case "User", "Group":
			c.choice(subject.Get("apiGroup"), rbacGroup)
		}
	}
}
