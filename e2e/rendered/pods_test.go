package rendered

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestEveryChartOfThePlatformIsExact(t *testing.T) {
	var names []string
	for _, o := range shared(t, fullExample(t)).all("HelmRelease") {
		names = append(names, o.Name)
		version := specOf[helmRelease](t, o).Chart.Spec.Version
		equal(t, o.Name+"'s version is exact", exactVersion.MatchString(version), true)
	}
	includes(t, "the releases", names,
		"cert-manager", "cloudnative-pg", "csi-driver-rclone", "fluent-bit", "grafana", "infisical-infra", "k8up")
}

func TestAnAppWithoutAUserIsHeldToTheBaseline(t *testing.T) {
	namespace := shared(t, withBackups).get("Namespace", "", "forge")
	equal(t, "its level", namespace.Labels["pod-security.kubernetes.io/enforce"], "baseline")
}

// K8up writes the repository's credentials into the specs of its jobs, in each app's own namespace.
func TestNoAppCanAskTheAPIForPodsOrJobs(t *testing.T) {
	c, apps := shared(t, withBackups), []string{"album", "cache", "forge"}
	for _, name := range apps {
		equal(t, name+" has a token", c.pod(name).Spec.AutomountServiceAccountToken, new(false))
	}
	for _, o := range c.all("RoleBinding", "ClusterRoleBinding") {
		for _, subject := range as[rbacv1.RoleBinding](t, o).Subjects {
			if subject.Kind != rbacv1.ServiceAccountKind || slices.Contains(apps, subject.Namespace) {
				t.Errorf("%s gives rights to %v", o, subject)
			}
		}
	}
}

func TestAnAppHasNoServiceLinksAndAWritableTmp(t *testing.T) {
	c := shared(t, withBackups)
	for _, name := range []string{"album", "forge"} {
		p := c.pod(name)
		container := p.Spec.Containers[0]
		equal(t, name+"'s service links", p.Spec.EnableServiceLinks, new(false))
		mountsTmp := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool {
			return m.MountPath == "/tmp" && !m.ReadOnly
		})
		writableRoot := container.SecurityContext == nil || container.SecurityContext.ReadOnlyRootFilesystem == nil
		equal(t, name+" can write to /tmp", writableRoot || mountsTmp, true)
	}
}

func TestPodsHaveProbes(t *testing.T) {
	for _, p := range starter(t).pods() {
		c := p.Spec.Containers[0]
		if c.ReadinessProbe == nil || c.LivenessProbe == nil {
			t.Errorf("%s lacks a probe", p.owner)
		}
	}
}

func TestPodsAreAsRestrictedAsTheyCanBe(t *testing.T) {
	c := household(t)
	baseline := []string{"cache", "git-forge", "web", "sweep"}
	for _, p := range c.pods() {
		pod, container := p.Spec.SecurityContext, p.Spec.Containers[0].SecurityContext
		podRestricted := pod != nil && container != nil &&
			*pod.RunAsNonRoot && pod.SeccompProfile.Type == corev1.SeccompProfileTypeRuntimeDefault
		restricted := podRestricted &&
			!*container.AllowPrivilegeEscalation && slices.Contains(container.Capabilities.Drop, "ALL")
		equal(t, p.owner.String()+" is restricted", restricted, !slices.Contains(baseline, p.owner.Name))
	}
	levels := map[string]string{"reader": "restricted", "gatus": "restricted", "traefik-edge": "privileged"}
	for name, level := range levels {
		namespace := starter(t).get("Namespace", "", name)
		equal(t, name+"'s level", namespace.Labels["pod-security.kubernetes.io/enforce"], level)
	}
}
