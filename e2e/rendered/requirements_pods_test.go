package rendered

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/kustomize/api/types"
)

func TestEveryChartOfThePlatformIsExactAndSized(t *testing.T) {
	type sized struct{ Resources corev1.ResourceRequirements }
	type values struct {
		sized
		ControllerManager struct{ Manager sized }
		Node              struct {
			Resources struct{ Rclone corev1.ResourceRequirements }
		}
	}
	var names []string
	for _, o := range shared(t, fullExample(t)).all("HelmRelease") {
		names = append(names, o.Name)
		equal(t, o.Name+"'s version is exact", exactVersion.MatchString(specOf[helmRelease](t, o).Chart.Spec.Version), true)
		v := specOf[struct{ Values values }](t, o).Values
		places := []corev1.ResourceRequirements{v.Resources, v.ControllerManager.Manager.Resources, v.Node.Resources.Rclone}
		equal(t, o.Name+" has requests and a memory limit", slices.ContainsFunc(places, func(r corev1.ResourceRequirements) bool {
			return !r.Requests.Cpu().IsZero() && !r.Requests.Memory().IsZero() && !r.Limits.Memory().IsZero()
		}), true)
	}
	includes(t, "the releases", names, "cert-manager", "cloudnative-pg", "csi-driver-rclone", "fluent-bit", "grafana", "infisical-infra", "k8up")
}

func TestAnAppWithoutAUserIsHeldToTheBaseline(t *testing.T) {
	equal(t, "its level", shared(t, withBackups).get("Namespace", "", "forge").Labels["pod-security.kubernetes.io/enforce"], "baseline")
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
		writable := container.SecurityContext == nil || container.SecurityContext.ReadOnlyRootFilesystem == nil ||
			slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == "/tmp" && !m.ReadOnly })
		equal(t, name+" can write to /tmp", writable, true)
	}
}

func TestAChartThatSignsPeopleInIsGivenThePrivateCA(t *testing.T) {
	c := reconcile(t, render(t, bare+`apps:
  wiki: {chart: {repository: "https://charts.test", name: wiki, version: 1.0.0}, port: 80, login: oidc, oidc: {callback: /back}}
`, nil), sharedKey, "wiki")
	equal(t, "its Secret", c.need("wiki", "Secret", "wiki", "wiki-ca").data(t), map[string]string{"ca.crt": madeUp("ca/certificate")})
}

func TestTheBackupTierHoldsOnlyItselfAndK8up(t *testing.T) {
	equal(t, "its namespaces", shared(t, fullExample(t)).operators()["infisical-backup"].ScopedNamespaces, []string{"infisical-backup", "k8up"})
}

func TestCopypartyAdmitsTheTwoGroupsAndNobodyElse(t *testing.T) {
	_, rights, _ := strings.Cut(strings.Join(starter(t).copypartyLines(), "\n"), "\naccs:\n")
	equal(t, "the rights", rights, "rwmd: @administrators\nr: @users")
}

func TestWhatHoldsDataOutlivesItsEntryInCroftYAML(t *testing.T) {
	c := household(t)
	for _, o := range c.all("Namespace", "PersistentVolumeClaim", "Cluster") {
		equal(t, "pruning "+o.String(), o.Annotations[pruneKey], "disabled")
	}

	type renderer struct {
		Kustomize struct{ Patches []types.Patch }
	}
	kept := specOf[struct{ PostRenderers []renderer }](t, c.get("HelmRelease", "wiki", "wiki")).PostRenderers[0].Kustomize.Patches
	for _, kind := range []string{"Namespace", "PersistentVolumeClaim"} {
		equal(t, "Helm keeps a chart's "+kind, slices.ContainsFunc(kept, func(p types.Patch) bool {
			return p.Target.Kind == kind && strings.Contains(p.Patch, "helm.sh/resource-policy: keep")
		}), true)
	}

	files := render(t, bare+"apps:\n  board: {manifests: manifests}\n", nil)
	files["manifests/claim.yaml"] = []byte("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: own}}")
	claim := reconcile(t, files, sharedKey, "board.manifests").get("PersistentVolumeClaim", "board", "own")
	equal(t, "pruning a claim among an app's manifests", claim.Annotations[pruneKey], "disabled")
}
