package tree

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/plan"
)

// podUser returns the uid that a workload runs as, or nil if its image decides.
func podUser(unit plan.Unit, w *plan.Workload) *int64 {
	if w.User == nil && !unit.App {
		return new(int64(kube.PlatformUser))
	}
	return w.User
}

func mayBeRoot(user *int64) bool { return user == nil || *user == 0 }

// podGroup returns the gid that goes with [podUser].
func podGroup(unit plan.Unit, w *plan.Workload) *int64 { return cmp.Or(w.Group, podUser(unit, w)) }

func (p *pod) restrict() {
	w, user := p.workload, podUser(p.unit, p.workload)
	context := &corev1.PodSecurityContext{
		RunAsUser: user, RunAsGroup: podGroup(p.unit, w), SupplementalGroups: w.ExtraGroups,
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	p.spec.SecurityContext, p.container.SecurityContext = context, containerContext(p.unit, w)
	if mayBeRoot(user) {
		return
	}
	context.RunAsNonRoot = new(true)
	context.FSGroup, context.FSGroupChangePolicy = volumeGroup(p.unit, w), new(corev1.FSGroupChangeOnRootMismatch)
	// No capability reaches a user other than root, so the pod's own network is told to need none.
	wantsLowPort := len(lowPorts(p.unit, w)) > 0 || slices.Contains(w.Capabilities, bindCapability)
	if p.unit.App && wantsLowPort && !w.HostNetwork {
		context.Sysctls = []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}
	}
}

// containerContext is nil for root with nothing added, which has the runtime's usual capabilities.
func containerContext(unit plan.Unit, w *plan.Workload) *corev1.SecurityContext {
	var added []corev1.Capability
	for _, name := range w.Capabilities {
		added = append(added, corev1.Capability(name))
	}
	var context corev1.SecurityContext
	if len(w.Devices) > 0 {
		// Short of a device plugin, nothing else has containerd let a container open a device.
		context.Privileged = new(true)
	}
	switch {
	case !mayBeRoot(podUser(unit, w)):
		context.Capabilities = &corev1.Capabilities{Add: added, Drop: []corev1.Capability{"ALL"}}
		context.AllowPrivilegeEscalation = new(len(w.Devices) > 0 || len(fileCapabilities(w)) > 0)
		if !unit.App {
			context.ReadOnlyRootFilesystem = new(true)
		}
	case added != nil:
		context.Capabilities = &corev1.Capabilities{Add: added}
	case context.Privileged == nil:
		return nil
	}
	return &context
}

const bindCapability = "NET_BIND_SERVICE"

// fileCapabilities lists those of a workload's that a user other than root gets only by running a program that is
// marked with them. That counts as escalation.
func fileCapabilities(w *plan.Workload) []string {
	isNeedless := func(name string) bool { return name == bindCapability && !w.HostNetwork }
	return slices.DeleteFunc(slices.Clone(w.Capabilities), isNeedless)
}

// lowPorts lists those of a workload's that Linux keeps for root, unless it is told otherwise.
func lowPorts(unit plan.Unit, w *plan.Workload) []plan.Port {
	return slices.DeleteFunc(unit.PortsOf(w.Name), func(port plan.Port) bool { return port.Number >= 1024 })
}

// volumeGroup returns the fsGroup of a workload that is not root. The kubelet hands all of a pod's claims on the node
// to that group, so workloads that share one, directly or by way of a third, all take the group of the first.
func volumeGroup(unit plan.Unit, w *plan.Workload) *int64 {
	sharers := []*plan.Workload{w}
	for next := 0; next < len(sharers); next++ {
		for i := range unit.Workloads {
			other := &unit.Workloads[i]
			isCandidate := !mayBeRoot(podUser(unit, other)) && !slices.Contains(sharers, other)
			if isCandidate && shareOwnedVolume(unit, sharers[next], other) {
				sharers = append(sharers, other)
			}
		}
	}
	first := slices.IndexFunc(unit.Workloads, func(other plan.Workload) bool {
		return slices.ContainsFunc(sharers, func(sharer *plan.Workload) bool { return sharer.Name == other.Name })
	})
	return podGroup(unit, &unit.Workloads[first])
}

func shareOwnedVolume(unit plan.Unit, a, b *plan.Workload) bool {
	return slices.ContainsFunc(a.Mounts, func(m plan.Mount) bool {
		volume, _ := unit.Volume(m.Volume)
		_, isShared := b.Mount(m.Volume)
		return isShared && (volume.Size != "" || volume.Remote != "")
	})
}

func (p *pod) grant() {
	unit, role := p.unit, "croft-"+p.unit.WorkloadName(p.workload.Name)
	var fields struct {
		Rules []rbacv1.PolicyRule `json:"rules"`
	}
	for _, rule := range p.workload.Rules {
		fields.Rules = append(fields.Rules, rbacv1.PolicyRule{
			APIGroups: []string{rule.Group}, Resources: rule.Resources, Verbs: rule.Verbs,
		})
	}
	p.spec.ServiceAccountName = p.name
	apiVersion := rbacv1.SchemeGroupVersion.String()
	p.add(p.stage, "", plan.Object{APIVersion: "v1", Kind: "ServiceAccount", Namespace: unit.Namespace, Name: p.name})
	p.add(p.stage, "", plan.Object{APIVersion: apiVersion, Kind: "ClusterRole", Name: role, Fields: fields})
	p.add(p.stage, "", plan.Object{APIVersion: apiVersion, Kind: "ClusterRoleBinding", Name: role, Fields: struct {
		RoleRef  rbacv1.RoleRef   `json:"roleRef"`
		Subjects []rbacv1.Subject `json:"subjects"`
	}{
		rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		[]rbacv1.Subject{{Kind: "ServiceAccount", Namespace: unit.Namespace, Name: p.name}},
	}})
}
