package tree

import (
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

func (p *pod) restrict() {
	user := podUser(p.unit, p.workload)
	p.spec.SecurityContext = &corev1.PodSecurityContext{
		RunAsUser: user, RunAsGroup: user,
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if mayBeRoot(user) {
		return
	}
	context := p.spec.SecurityContext
	context.RunAsNonRoot = new(true)
	context.FSGroup, context.FSGroupChangePolicy = user, new(corev1.FSGroupChangeOnRootMismatch)
	p.container.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	if !p.unit.App {
		p.container.SecurityContext.ReadOnlyRootFilesystem = new(true)
	}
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
