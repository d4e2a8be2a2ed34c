package builtin

import (
	"math"
	"slices"

	"github.com/croft/croft/internal/fluxbuild"
)

func (c *checker) pod(o fluxbuild.Value) { c.podSpec(o.Get("spec"), fluxbuild.Value{}) }

func (c *checker) template(template, claims fluxbuild.Value) {
	c.labelsAndAnnotations(template.Get("metadata"))
	c.podSpec(template.Get("spec"), claims)
}

func (c *checker) podSpec(spec, claims fluxbuild.Value) {
	c.need(spec.Get("containers"))
	regular, initial := spec.Get("containers").Items(), spec.Get("initContainers").Items()
	all := slices.Concat(regular, initial)
	c.unique(Present, all, "name")
	for _, container := range all {
		c.container(container)
	}
	for _, container := range initial {
		c.initContainer(container)
	}
	c.hostPorts(spec)
	c.volumes(spec, claims, all)
	c.podSecurityContext(spec.Get("securityContext"))
	c.scheduling(spec)
	c.podDNS(spec)

	for _, field := range []string{"serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"} {
		c.text(spec.Get(field), dnsName)
	}
	// A StatefulSet, which alone has a place for claims, replaces these two.
	if claims.Key() == "" {
		c.text(spec.Get("hostname"), dnsLabel)
		c.text(spec.Get("subdomain"), dnsLabel)
	}
	c.between(spec.Get("activeDeadlineSeconds"), 1, math.MaxInt32)
	c.unique(RepeatedKey, spec.Get("imagePullSecrets").Items(), "name")
	if spec.Get("hostPID").True() && spec.Get("shareProcessNamespace").True() {
		c.forbid(spec.Get("shareProcessNamespace"), "beside hostPID")
	}
}

func (c *checker) hostPorts(spec fluxbuild.Value) {
	ports := spec.Select("containers.*.ports.*")
	c.unique(Present, ports, "hostPort", "protocol", "hostIP")
	if !spec.Get("hostNetwork").True() {
		return
	}
	for _, port := range ports {
		outer, _ := numberOf(port.Get("hostPort"))
		if own, ok := numberOf(port.Get("containerPort")); ok && outer != 0 && outer != own {
			c.wrong(port.Get("hostPort"), "must be the same as containerPort on the host's network")
		}
	}
}

func (c *checker) podDNS(spec fluxbuild.Value) {
	servers := spec.Get("dnsConfig", "nameservers")
	if spec.Get("dnsPolicy").Text() == "None" {
		c.needFor(servers, "when dnsPolicy is None")
	}
	c.texts(servers, ipAddress)
	if len(servers.Items()) > 3 {
		c.wrong(servers, "must have at most 3 addresses")
	}
	for _, option := range spec.Get("dnsConfig", "options").Items() {
		c.need(option.Get("name"))
	}
	aliases := spec.Get("hostAliases").Items()
	c.unique(RepeatedKey, aliases, "ip")
	for _, alias := range aliases {
		c.needText(alias.Get("ip"), ipAddress)
		c.texts(alias.Get("hostnames"), dnsName)
	}
}

func (c *checker) podSecurityContext(context fluxbuild.Value) {
	if !context.Exists() {
		return
	}
	c.identity(context)
	for _, group := range append(context.Get("supplementalGroups").Items(), context.Get("fsGroup")) {
		c.between(group, 0, math.MaxInt32)
	}
	c.choice(context.Get("fsGroupChangePolicy"), "OnRootMismatch Always")
	sysctls := context.Get("sysctls").Items()
	c.unique(Present, sysctls, "name")
	for _, sysctl := range sysctls {
		c.need(sysctl.Get("name"))
	}
}

// identity checks what the security contexts of a pod and of a container have in common.
func (c *checker) identity(context fluxbuild.Value) {
	c.between(context.Get("runAsUser"), 0, math.MaxInt32)
	c.between(context.Get("runAsGroup"), 0, math.MaxInt32)
	for _, field := range []string{"seccompProfile", "appArmorProfile"} {
		profile := context.Get(field)
		if !profile.Exists() {
			continue
		}
		kind, file := profile.Get("type"), profile.Get("localhostProfile")
		c.needChoice(kind, "RuntimeDefault Unconfined Localhost")
		switch kind.Text() {
		case "Localhost":
			if !file.Exists() {
				c.needFor(file, "when the type is Localhost")
			}
		case "RuntimeDefault", "Unconfined":
			c.forbid(file, "unless the type is Localhost")
		}
	}
}
