package builtin

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/fluxbuild"
)

func (c *checker) service(o fluxbuild.Value) {
	spec := o.Get("spec")
	kind, address := spec.Get("type"), spec.Get("clusterIP")
	if !slices.Contains([]string{"", "ClusterIP", "NodePort", "LoadBalancer", "ExternalName"}, textOf(kind)) {
		return // The schema refuses the type, on which all else depends.
	}
	mayBeHeadless := fluxbuild.MayEqual(address.Text(), "None") || !isEmpty(spec.Get("clusterIPs"))
	switch {
	case kind.Text() == "ExternalName":
		c.needText(spec.Get("externalName"), dottedHostName)
		c.forbid(address, "when the type is ExternalName")
	case address.Text() == "None" && (kind.Text() == "NodePort" || kind.Text() == "LoadBalancer"):
		c.wrong(address, "cannot be None when the type is %s", kind.Text())
	case !mayBeHeadless && !isUnknown(kind):
		c.need(spec.Get("ports"))
		c.text(address, ipAddress)
	}
	c.servicePorts(spec)
	c.labels(spec.Get("selector"))
	c.texts(spec.Get("externalIPs"), ipAddress)
	c.texts(spec.Get("loadBalancerSourceRanges"), ipRange)
	c.choice(spec.Get("sessionAffinity"), "None ClientIP")
	c.choice(spec.Get("externalTrafficPolicy"), "Cluster Local")
	c.choice(spec.Get("internalTrafficPolicy"), "Cluster Local")
	c.choice(spec.Get("ipFamilyPolicy"), "SingleStack PreferDualStack RequireDualStack")
	for _, family := range spec.Get("ipFamilies").Items() {
		c.needChoice(family, "IPv4 IPv6")
	}
	for field := range strings.FieldsSeq("loadBalancerSourceRanges loadBalancerClass allocateLoadBalancerNodePorts") {
		c.onlyWith(spec.Get(field), kind, "LoadBalancer")
	}
	if isEmpty(spec.Get("externalIPs")) {
		c.onlyWith(spec.Get("externalTrafficPolicy"), kind, "NodePort", "LoadBalancer")
	}
}

func (c *checker) servicePorts(spec fluxbuild.Value) {
	ports := spec.Get("ports").Items()
	c.unique(Present, ports, "name")
	c.unique(Present, ports, "port", "protocol")
	c.unique(Present, ports, "nodePort", "protocol")
	for _, port := range ports {
		if len(ports) > 1 {
			c.needFor(port.Get("name"), "when there are several ports")
		}
		c.text(port.Get("name"), dnsLabel)
		c.text(port.Get("appProtocol"), labelKey)
		c.notBlank(port.Get("appProtocol"))
		c.between(port.Get("port"), 1, lastPort)
		if target := port.Get("targetPort"); !isZero(target) {
			c.port(target)
		}
		// Which ports a node may open is a setting of the API server.
		if node := port.Get("nodePort"); !isZero(node) && spec.Get("type").Text() != "ExternalName" {
			if n, _ := numberOf(node); n > lastPort {
				c.wrong(node, "must be at most %d", lastPort)
			}
			c.onlyWith(node, spec.Get("type"), "NodePort", "LoadBalancer")
		}
	}
}

func (c *checker) ingress(o fluxbuild.Value) {
	spec := o.Get("spec")
	c.atLeastOne(spec, "rules defaultBackend")
	class, annotation := spec.Get("ingressClassName"), o.Get("metadata", "annotations", "kubernetes.io/ingress.class")
	c.text(class, dnsName)
	c.notBlank(class)
	if isSet(class) && isSet(annotation) && class.Text() != annotation.Text() {
		c.refuse(annotation, "Remove the annotation.", "must be the same as spec.ingressClassName")
	}
	c.backend(spec.Get("defaultBackend"))
	for _, tls := range spec.Get("tls").Items() {
		c.texts(tls.Get("hosts"), hostName)
		c.text(tls.Get("secretName"), dnsName)
	}
	for _, rule := range spec.Get("rules").Items() {
		if host := rule.Get("host"); ipAddress.fits(textOf(host)) {
			c.wrong(host, "must be a host name, and not an IP address")
		} else {
			c.text(host, hostName)
		}
		c.needAll(rule.Get("http"), "paths")
		for _, path := range rule.Get("http", "paths").Items() {
			c.ingressPath(path)
		}
	}
}

var cleanPath = form{
	func(path string) bool {
		holds := func(part string) bool { return strings.Contains(path+"/", part) }
		escapes := slices.ContainsFunc([]string{"/./", "/../", "%2f", "%2F"}, holds)
		return absolutePath.fits(path) && !strings.Contains(path, "//") && !escapes
	},
	"a path that starts with /, and has no //, /./, /../ or %2F",
}

func (c *checker) ingressPath(path fluxbuild.Value) {
	c.needAll(path, "pathType backend")
	c.backend(path.Get("backend"))
	switch path.Get("pathType").Text() {
	case "Exact", "Prefix":
		c.needText(path.Get("path"), cleanPath)
	default:
		c.text(path.Get("path"), absolutePath)
	}
}

func (c *checker) backend(backend fluxbuild.Value) {
	c.exactlyOne(backend, "service resource")
	c.needAll(backend.Get("resource"), "kind name")
	service := backend.Get("service")
	if !service.Exists() {
		return
	}
	c.needText(service.Get("name"), dnsLabel)
	port := service.Get("port")
	c.text(port.Get("name"), portName)
	c.atLeastOne(port, "number name")
	if number := port.Get("number"); !isZero(number) || isEmpty(port.Get("name")) {
		c.between(number, 1, lastPort)
		c.atMostOne(port, "number name")
	}
}
