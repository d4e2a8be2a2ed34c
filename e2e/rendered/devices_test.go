package rendered

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// grants holds, by an app's name, its keys and what they must lead to.
var grants = map[string]struct{ keys, level, container, warning string }{
	"plain":  {"user: 1000, extraGroups: [44, 109], shm: 256Mi, workdir: /srv/$x", "restricted", "-ALL", ""},
	"low":    {"user: 1000, port: 80", "restricted", "-ALL", ""},
	"binder": {"user: 1000, capabilities: [NET_BIND_SERVICE]", "restricted", "+NET_BIND_SERVICE -ALL", ""},
	"owner":  {"capabilities: [CHOWN]", "baseline", "+CHOWN", ""},
	"setcap": {
		"user: 1000, capabilities: [CHOWN]", "baseline", "+CHOWN -ALL escalates",
		"apps.setcap.capabilities reaches the user 1000 only in a program that is marked for CHOWN",
	},
	"vpn": {
		"capabilities: [NET_ADMIN, CHOWN]", "privileged", "+CHOWN +NET_ADMIN",
		"vpn (apps.vpn.capabilities has NET_ADMIN)",
	},
	"gpu": {
		"user: 1000, devices: [/dev/dri]", "privileged", "-ALL escalates privileged",
		"gpu needs a privileged pod for apps.gpu.devices",
	},
	"stick": {
		"services: {radio: {image: 'registry.test/radio:1.0.0', " +
			"devices: ['/dev/serial/by-id/usb-stick:/dev/ttyUSB0', /dev/sr0, /dev/dri/renderD128, /dev/bus/usb]}}",
		"privileged", "", "stick needs a privileged pod for apps.stick.services.radio.devices",
	},
	"agent": {
		"volumes: {bus: {path: /bus, host: /run/a.sock}}", "privileged", "",
		"apps.agent.volumes.bus is a path of the node",
	},
	"broker":  {"ports: {mqtt: {port: 1883, expose: internal}}", "privileged", "", "apps.broker.ports takes a port"},
	"browser": {"shm: 1Gi", "baseline", "", "apps.browser.shm counts towards the container's 512Mi of memory"},
}

func withGrants() string {
	var apps strings.Builder
	for _, name := range slices.Sorted(maps.Keys(grants)) {
		fmt.Fprintf(&apps, "  %s: {image: 'registry.test/app:1.0.0', %s}\n", name, grants[name].keys)
	}
	return bare + "apps:\n" + apps.String()
}

// powersOf says in a few words how a container differs from the runtime's usual one.
func powersOf(container corev1.Container) string {
	context := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	capabilities := cmp.Or(context.Capabilities, &corev1.Capabilities{})
	var words []string
	for _, name := range capabilities.Add {
		words = append(words, "+"+string(name))
	}
	for _, name := range capabilities.Drop {
		words = append(words, "-"+string(name))
	}
	if *cmp.Or(context.AllowPrivilegeEscalation, new(false)) {
		words = append(words, "escalates")
	}
	if *cmp.Or(context.Privileged, new(false)) {
		words = append(words, "privileged")
	}
	return strings.Join(words, " ")
}

func TestAnAppIsGrantedTheLeastThatWorksAndToldWhatItCosts(t *testing.T) {
	c := shared(t, withGrants())
	c.checkSound()
	described, err := planned(withGrants())
	check(t, err)
	warnings := described.Warnings()
	for name, want := range grants {
		equal(t, name+"'s level", c.levelOf(name), want.level)
		equal(t, name+"'s container", powersOf(c.pod(name).Spec.Containers[0]), want.container)
		isAnothers := func(warning string) bool { return !strings.Contains(warning, "apps."+name+".") }
		own := strings.Join(slices.DeleteFunc(slices.Clone(warnings), isAnothers), "\n")
		if !strings.Contains(own, want.warning) || (own == "") != (want.warning == "") {
			t.Errorf("the warnings about %s are %q, want %q", name, own, want.warning)
		}
	}
	equal(t, "the sentences on the level", strings.Count(strings.Join(warnings, "\n"), "Pod Security"), 1)
	equal(t, "the service with the device", powersOf(c.pod("stick-radio").Spec.Containers[0]), "privileged")
}

func TestAUserOtherThanRootCanBindALowPort(t *testing.T) {
	c := shared(t, withGrants())
	open := []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}
	for name, want := range map[string][]corev1.Sysctl{"low": open, "binder": open, "plain": nil} {
		equal(t, name+"'s sysctls", c.pod(name).Spec.SecurityContext.Sysctls, want)
	}

	// Kubernetes refuses a pod that would set the node's own.
	source := bare + "apps:\n  dns: {image: 'registry.test/dns:1.0.0', user: 1000, network: host, ports: {dns: 53}}\n"
	onHost := reconcile(t, render(t, source, nil), sharedKey, "dns")
	equal(t, "the sysctls on the node's network", onHost.pod("dns").Spec.SecurityContext.Sysctls, nil)
}

func TestGroupsSharedMemoryAndTheWorkingFolderReachThePod(t *testing.T) {
	c := shared(t, withGrants())
	spec := c.pod("plain").Spec
	equal(t, "its groups", spec.SecurityContext.SupplementalGroups, []int64{44, 109})
	equal(t, "its folder", spec.Containers[0].WorkingDir, "/srv/$x")
	shm, _ := c.mountAt("plain", "/dev/shm")
	equal(t, "its /dev/shm", fmt.Sprint(shm.EmptyDir.Medium, " ", shm.EmptyDir.SizeLimit), "Memory 256Mi")
}

func TestADeviceIsMountedAsWhatItIsAndByOnePodAtATime(t *testing.T) {
	c := shared(t, withGrants())
	for path, want := range map[string]string{
		"/dev/ttyUSB0": "/dev/serial/by-id/usb-stick CharDevice", "/dev/sr0": "/dev/sr0 BlockDevice",
		"/dev/dri/renderD128": "/dev/dri/renderD128 CharDevice", "/dev/bus/usb": "/dev/bus/usb Directory",
	} {
		volume, _ := c.mountAt("stick-radio", path)
		equal(t, path, volume.HostPath.Path+" "+string(*volume.HostPath.Type), want)
	}
	strategy := as[appsv1.Deployment](t, c.pod("stick-radio").owner).Spec.Strategy
	equal(t, "its strategy", strategy.Type, appsv1.RecreateDeploymentStrategyType)
}
