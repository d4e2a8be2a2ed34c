package builtin

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

var probes = []string{"livenessProbe", "readinessProbe", "startupProbe"}

func (c *checker) container(container fluxbuild.Value) {
	c.needText(container.Get("name"), dnsLabel)
	c.need(container.Get("image"))
	c.choice(container.Get("terminationMessagePolicy"), "File FallbackToLogsOnError")
	c.containerPorts(container.Get("ports").Items())
	c.environment(container)
	c.resources(container.Get("resources"))
	c.securityContext(container.Get("securityContext"))
	for _, field := range probes {
		c.probe(container.Get(field))
	}
	for _, field := range []string{"postStart", "preStop"} {
		c.handler(container.Get("lifecycle", field), "exec httpGet tcpSocket sleep")
	}
}

func (c *checker) initContainer(container fluxbuild.Value) {
	policy := container.Get("restartPolicy")
	c.choice(policy, "Always OnFailure Never")
	c.onlyWith(container.Get("lifecycle"), policy, "Always")
	for _, field := range probes {
		c.onlyWith(container.Get(field), policy, "Always")
	}
}

func (c *checker) containerPorts(ports []fluxbuild.Value) {
	c.unique(Present, ports, "name")
	c.unique(RepeatedKey, ports, "containerPort", "protocol")
	for _, port := range ports {
		c.text(port.Get("name"), portName)
		c.between(port.Get("containerPort"), 1, lastPort)
		c.between(port.Get("hostPort"), 0, lastPort)
	}
}

func (c *checker) environment(container fluxbuild.Value) {
	variables := container.Get("env").Items()
	c.unique(RepeatedKey, variables, "name")
	for _, variable := range variables {
		c.needText(variable.Get("name"), envName)
		from := variable.Get("valueFrom")
		if !from.Exists() {
			continue
		}
		c.atMostOne(variable, "value valueFrom")
		c.exactlyOne(from, "secretKeyRef configMapKeyRef fieldRef resourceFieldRef fileKeyRef")
		for _, reference := range slices.Concat(from.Select("secretKeyRef"), from.Select("configMapKeyRef")) {
			c.needText(reference.Get("name"), dnsName)
			c.needText(reference.Get("key"), dataKey)
		}
		c.fieldReference(from.Get("fieldRef"), "metadata.name metadata.namespace metadata.uid spec.nodeName "+
			"spec.serviceAccountName status.hostIP status.hostIPs status.podIP status.podIPs")
		c.resourceReference(from.Get("resourceFieldRef"))
	}
	// Of a source's name, the API server lets the last character be a hyphen.
	sourceName := form{
		func(name string) bool { return dnsName.fits(strings.TrimSuffix(name, "-")) || dnsName.fits(name+"a") },
		dnsName.wanted,
	}
	for _, source := range container.Get("envFrom").Items() {
		c.text(source.Get("prefix"), envName)
		c.exactlyOne(source, "secretRef configMapRef")
		for _, reference := range slices.Concat(source.Select("secretRef"), source.Select("configMapRef")) {
			c.needText(reference.Get("name"), sourceName)
		}
	}
}

func (c *checker) fieldReference(reference fluxbuild.Value, fields string) {
	path := reference.Get("fieldPath")
	if !reference.Exists() || !c.need(path) {
		return
	}
	c.choice(reference.Get("apiVersion"), "v1")
	text := path.Text()
	namesOneKey := strings.HasPrefix(text, "metadata.labels['") || strings.HasPrefix(text, "metadata.annotations['")
	// spec.host is an old name of spec.nodeName.
	if !namesOneKey && text != "spec.host" {
		c.choice(path, fields)
	}
}

func (c *checker) resourceReference(reference fluxbuild.Value) {
	if name := reference.Get("resource"); reference.Exists() && !strings.Contains(name.Text(), ".hugepages-") {
		c.needChoice(name, "limits.cpu limits.memory limits.ephemeral-storage "+
			"requests.cpu requests.memory requests.ephemeral-storage")
	}
}

func (c *checker) resources(resources fluxbuild.Value) {
	limits, requests := resources.Get("limits"), resources.Get("requests")
	c.resourceList(limits)
	c.resourceList(requests)
	for name, request := range requests.Fields() {
		requested, requestKnown := quantityOf(request)
		limit, limitKnown := quantityOf(limits.Get(name))
		bothKnown := requestKnown && limitKnown && limit.Sign() >= 0
		// The API server rounds both up to thousandths.
		requested.RoundUp(-3)
		limit.RoundUp(-3)
		switch exact := isDevice(name) || strings.HasPrefix(name, "hugepages-"); {
		case bothKnown && exact && requested.Cmp(limit) != 0:
			c.wrong(request, "must be the same as its limit of %s", limits.Get(name).Text())
		case bothKnown && requested.Cmp(limit) > 0:
			c.refuse(request, "Lower the request, or raise the limit.",
				"is %s, which is more than its limit of %s", request.Text(), limits.Get(name).Text())
		case exact && requestKnown && !hasKey(limits, name):
			c.lacking(request, limits.Get(name), "Add the limit.", "needs a limit of the same amount")
		}
	}
}

// isDevice reports whether a resource is an extended one, such as nvidia.com/gpu.
func isDevice(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/") && fluxbuild.Known(name)
}

var resourceName = form{
	func(name string) bool {
		if strings.Contains(name, "/") || strings.HasPrefix(name, "hugepages-") {
			return labelKey.fits(name)
		}
		return name == "cpu" || name == "memory" || name == "ephemeral-storage"
	},
	"cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as nvidia.com/gpu",
}

func (c *checker) resourceList(list fluxbuild.Value) {
	c.keys(list, resourceName)
	for name, amount := range list.Fields() {
		switch quantity, ok := quantityOf(amount); {
		case ok && quantity.Sign() < 0:
			c.wrong(amount, "must be at least 0")
		case ok && isDevice(name) && quantity.MilliValue()%1000 != 0:
			c.wrong(amount, "must be a whole number")
		}
	}
}

func (c *checker) securityContext(context fluxbuild.Value) {
	if !context.Exists() {
		return
	}
	c.identity(context)
	if context.Get("privileged").True() && isFalse(context.Get("allowPrivilegeEscalation")) {
		c.refuse(context.Get("privileged"), "Remove it, or set allowPrivilegeEscalation to true.",
			"cannot be true while allowPrivilegeEscalation is false")
	}
}

func (c *checker) probe(probe fluxbuild.Value) {
	if !probe.Exists() {
		return
	}
	c.handler(probe, "httpGet tcpSocket exec grpc")
	c.notNegative(probe, "initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold")
	grace := probe.Get("terminationGracePeriodSeconds")
	if probe.Key() == "readinessProbe" {
		c.forbid(grace, "in a readiness probe")
		return
	}
	c.atLeast(grace, 1)
	if n, _ := numberOf(probe.Get("successThreshold")); n > 1 {
		c.wrong(probe.Get("successThreshold"), "must be 1, except in a readiness probe")
	}
}

func (c *checker) handler(handler fluxbuild.Value, actions string) {
	if !handler.Exists() {
		return
	}
	c.exactlyOne(handler, actions)
	c.needAll(handler.Get("exec"), "command")
	for _, action := range []string{"httpGet", "tcpSocket", "grpc"} {
		if strings.Contains(actions, action) {
			c.needAll(handler.Get(action), "port")
			c.port(handler.Get(action, "port"))
		}
	}
	c.choice(handler.Get("httpGet", "scheme"), "HTTP HTTPS")
	for _, header := range handler.Get("httpGet", "httpHeaders").Items() {
		c.needText(header.Get("name"), headerName)
	}
}
