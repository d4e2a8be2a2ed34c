package builtin

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/croft/croft/internal/fluxbuild"
)

// nameForm returns the form of an object's name. A Service's may start with a digit in the newest versions.
func nameForm(o *fluxbuild.Object) form {
	freelyNamed := []string{"APIService", "IPAddress", "CSIDriver", "CertificateSigningRequest", "ClusterTrustBundle"}
	switch {
	case o.Type == "Namespace" || o.Type == "Service" || o.Type == "StatefulSet.apps":
		return dnsLabel
	case o.Group == rbacGroup || o.Type == "PodDisruptionBudget.policy" || slices.Contains(freelyNamed, o.Kind):
		return pathSegment
	case !fluxbuild.Known(o.Type) || strings.HasSuffix(o.Group, ".openshift.io"):
		// OpenShift serves users, groups and roles itself, under any names.
		return pathSegment
	}
	return dnsName
}

func (c *checker) metadata(o *fluxbuild.Object) {
	metadata := o.Get("metadata")
	c.text(metadata.Get("name"), nameForm(o))
	if o.Namespace != "" {
		c.text(metadata.Get("namespace"), dnsLabel)
	}
	c.labelsAndAnnotations(metadata)
	c.texts(metadata.Get("finalizers"), labelKey)
}

// shortName limits a name that is valid otherwise. why ends the message.
func (c *checker) shortName(object fluxbuild.Value, most int, why string) {
	name := object.Get("metadata", "name")
	if text := textOf(name); len(text) > most && dnsName.fits(text) {
		c.refuse(name, "Shorten it.", "has %d characters, and must have at most %d, %s", len(text), most, why)
	}
}

func (c *checker) labelsAndAnnotations(metadata fluxbuild.Value) {
	c.labels(metadata.Get("labels"))
	annotations := metadata.Get("annotations")
	c.keys(annotations, anyCaseKey)
	size := 0
	for key, value := range annotations.Fields() {
		size += len(key) + len(textOf(value))
	}
	if size > apivalidation.TotalAnnotationSizeLimitB {
		c.refuse(annotations, "Move the text into a ConfigMap.", "hold more than 256 KiB")
	}
}

func (c *checker) labels(labels fluxbuild.Value) {
	c.keys(labels, labelKey)
	for _, value := range labels.Fields() {
		c.text(value, labelValue)
	}
}

const labelOperators = "In NotIn Exists DoesNotExist"

func (c *checker) selector(selector fluxbuild.Value) {
	c.labels(selector.Get("matchLabels"))
	for _, expression := range selector.Get("matchExpressions").Items() {
		c.expression(expression, labelOperators)
		for _, value := range expression.Get("values").Items() {
			c.text(value, labelValue)
		}
	}
}

func (c *checker) expression(expression fluxbuild.Value, operators string) {
	c.needText(expression.Get("key"), labelKey)
	c.needChoice(expression.Get("operator"), operators)
	switch operator := expression.Get("operator").Text(); operator {
	case "In", "NotIn", "Gt", "Lt":
		c.needFor(expression.Get("values"), "with the operator "+operator)
	case "Exists", "DoesNotExist":
		c.forbid(expression.Get("values"), "with the operator "+operator)
	}
}

// selects needs a workload's selector to match the labels of its own pods. It reports the first term that does not.
func (c *checker) selects(selector, labels fluxbuild.Value) {
	if !fluxbuild.Known(strings.Join(labels.Keys(), "") + strings.Join(selector.Get("matchLabels").Keys(), "")) {
		return
	}
	const fix = "Make the selector and the template's labels agree. An existing workload's selector cannot change."
	for key, wanted := range selector.Get("matchLabels").Fields() {
		switch label := labels.Get(key); {
		case !hasKey(labels, key):
			c.lacking(wanted, label, fix, "does not match the template, which has no such label")
			return
		case !fluxbuild.MayEqual(wanted.Text(), label.Text()):
			c.refuse(wanted, fix, "is %q, and does not match the template, whose label is %q",
				wanted.Text(), label.Text())
			return
		}
	}
	for _, expression := range selector.Get("matchExpressions").Items() {
		key := textOf(expression.Get("key"))
		label, values := labels.Get(key), expression.Get("values")
		if key == "" || !expression.Known() || !label.Known() {
			continue
		}
		has := hasKey(labels, key)
		listed := has && slices.ContainsFunc(values.Items(), func(value fluxbuild.Value) bool {
			return value.Text() == label.Text()
		})
		fails := map[string]bool{
			"In": !listed && isSet(values), "NotIn": listed, "Exists": !has, "DoesNotExist": has,
		}
		if fails[expression.Get("operator").Text()] {
			c.lacking(expression, label, fix, "does not match the template's labels")
			return
		}
	}
}
