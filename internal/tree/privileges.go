package tree

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// baselineCapabilities are those that Pod Security's baseline level lets a container add.
var baselineCapabilities = []string{
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", bindCapability,
	"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
}

// privileges names each key that keeps a unit's namespace from Pod Security's baseline level, with the reason.
func privileges(unit plan.Unit) (causes []string) {
	add := func(w *plan.Workload, key, cause string) { causes = append(causes, keyOf(unit, w, key)+" "+cause) }
	for _, volume := range unit.Volumes {
		if !mountsNodeDirectly(volume) {
			continue
		}
		var advice string
		if volume.HostKind == "" && unit.Package == nil {
			advice = ", which an entry of folders would avoid"
		}
		add(firstToMount(unit, volume), "volumes."+volume.Name, "is a path of the node"+advice)
	}
	for i := range unit.Workloads {
		w := &unit.Workloads[i]
		if len(w.Devices) > 0 {
			add(w, "devices", "needs a privileged pod")
		}
		if w.HostNetwork {
			add(w, "network", "is the node's")
		}
		if !w.HostNetwork && slices.ContainsFunc(unit.PortsOf(w.Name), plan.Port.IsPublished) {
			add(w, "ports", "takes a port of the node")
		}
		isInBaseline := func(name string) bool { return slices.Contains(baselineCapabilities, name) }
		if beyond := slices.DeleteFunc(slices.Clone(w.Capabilities), isInBaseline); len(beyond) > 0 {
			add(w, "capabilities", "has "+prose.List(beyond))
		}
	}
	return causes
}

// privilegeWarnings has a sentence for each app with a privileged pod, and one for all the others whose namespaces have
// the privileged level.
func (c Cluster) privilegeWarnings() (warnings []string) {
	var others []string
	for _, unit := range c.Plan.Units {
		var devices []string
		for i := range unit.Workloads {
			if w := &unit.Workloads[i]; len(w.Devices) > 0 {
				devices = append(devices, keyOf(unit, w, "devices"))
			}
		}
		switch causes := privileges(unit); {
		case !unit.App || causes == nil:
		case devices != nil:
			warnings = append(warnings, fmt.Sprintf("%s needs a privileged pod for %s, "+
				"and that can open every device of its node", unit.Name, prose.List(devices)))
		default:
			others = append(others, fmt.Sprintf("%s (%s)", unit.Namespace, strings.Join(causes, "; ")))
		}
	}
	if others == nil {
		return warnings
	}
	return append(warnings, "Pod Security's level is privileged, though no pod gets more than its keys ask for, in "+
		prose.List(others))
}

// firstToMount returns the first workload that mounts a volume, or else an empty one, which stands for the app.
func firstToMount(unit plan.Unit, volume plan.Volume) *plan.Workload {
	for i := range unit.Workloads {
		if _, mounted := unit.Workloads[i].Mount(volume.Name); mounted {
			return &unit.Workloads[i]
		}
	}
	return &plan.Workload{}
}

// keyOf returns the place in croft.yaml of a key of an app's workload.
func keyOf(app plan.Unit, w *plan.Workload, key string) string {
	switch {
	case w.IsJob():
		key = "jobs." + w.Name + "." + key
	case w.Name != "":
		key = "services." + w.Name + "." + key
	}
	return "apps." + app.Name + "." + key
}

// Warnings says what the apps' pods are granted beyond Pod Security's baseline, what their ports and networks lay open,
// what a cluster cannot grant them, and which logins it has no use for.
func (c Cluster) Warnings() []string {
	warnings := c.privilegeWarnings()
	for _, unit := range c.Plan.Units {
		if !unit.App {
			continue
		}
		warnings = append(warnings, c.networkWarnings(unit)...)
		for i := range unit.Workloads {
			warnings = append(warnings, shortfalls(unit, &unit.Workloads[i])...)
		}
	}
	return append(warnings, c.unusedLogins()...)
}

// shortfalls has a sentence for each thing that a workload asks for, and may not get.
func shortfalls(unit plan.Unit, w *plan.Workload) (sentences []string) {
	add := func(key, format string, args ...any) {
		sentences = append(sentences, keyOf(unit, w, key)+" "+fmt.Sprintf(format, args...))
	}
	user, capabilities := podUser(unit, w), fileCapabilities(w)
	if !mayBeRoot(user) && len(capabilities) > 0 {
		add("capabilities", "reaches the user %d only in a program that is marked for %s with setcap, or is setuid; "+
			"if the image has none, leave out user", *user, prose.List(capabilities))
	}
	if w.Shm != "" {
		_, limits := kube.Requirements(resourcesOf(unit, w))
		if shm := resource.MustParse(w.Shm); shm.Cmp(resource.MustParse(limits["memory"])) >= 0 {
			add("shm", "counts towards the container's %s of memory, so it is killed before it has filled %s; "+
				"raise resources.memory", limits["memory"], w.Shm)
		}
	}
	return sentences
}
