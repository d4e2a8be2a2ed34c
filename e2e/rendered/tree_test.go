package rendered

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestEachComponentAndAppHasItsFolder(t *testing.T) {
	c := deploy(t, bare+edit(t, notes, "    port:", "    node: gate\n    port:"))
	for name, folder := range map[string]string{
		"pocket-id": "infra/pocket-id/app", "cert-manager": "infra/cert-manager/app", "cert-manager.config": "infra/cert-manager/config", "notes": "nodes/gate.k8s/notes/app",
	} {
		equal(t, name+"'s path", c.stages[name].Spec.Path, "./"+folder)
		home := folder[:strings.LastIndex(folder, "/")]
		includes(t, home+"/ks.yaml", strings.Split(string(c.files[home+"/ks.yaml"]), "\n"), "  name: "+name)
	}
}

func TestOnlyNamespacesAndSubstitutionsWaitForNothing(t *testing.T) {
	c := household(t)
	first := slices.DeleteFunc(slices.Sorted(maps.Keys(c.stages)), func(name string) bool { return c.stages[name].Spec.DependsOn != nil })
	equal(t, "first stages", first, []string{fluxSystem, "namespaces", "substitutions"})
}

func TestAKustomizationIsReadyOnlyWhenItsObjectsWork(t *testing.T) {
	c := household(t)
	for name, s := range c.stages {
		// The entry point would otherwise wait for every other Kustomization.
		equal(t, name+" waits", s.Spec.Wait, name != fluxSystem)
	}
	for _, o := range c.all("Database", "DatabaseRole", "Cluster", "ClusterIssuer", "Certificate", "Schedule") {
		found := false
		for _, e := range c.stages[o.stage].Spec.HealthCheckExprs {
			found = found || e.APIVersion == o.APIVersion && e.Kind == o.Kind && e.Current != "" && e.InProgress+e.Failed == ""
		}
		equal(t, o.String()+" has a health expression", found, true)
	}
}

func TestOnlyAddressesThatCannotBeDiscoveredAreWrittenDown(t *testing.T) {
	values := slices.Collect(maps.Values(starter(t).get("Secret", fluxSystem, "cluster-values").data(t)))
	includes(t, "cluster-values", values, "example.com", "in", "100.64.0.12", "203.0.113.10")
	equal(t, "the server's address is there", slices.Contains(values, "100.64.0.11"), false)
}

var exactVersion = regexp.MustCompile(`(^|:)v?[0-9]+\.[0-9]+[-.\w]*$`)

func TestEveryImageAndChartHasAnExactVersion(t *testing.T) {
	c := starter(t)
	versions := []string{specOf[struct{ ImageName string }](t, c.get("Cluster", "postgres", "postgres")).ImageName}
	for _, p := range c.pods() {
		versions = append(versions, p.Spec.Containers[0].Image)
	}
	for _, o := range c.all("HelmRelease") {
		versions = append(versions, specOf[helmRelease](t, o).Chart.Spec.Version)
	}
	for _, version := range versions {
		equal(t, version+" is exact", exactVersion.MatchString(version), true)
	}
}

func TestPodsHaveRequestsALimitAndProbes(t *testing.T) {
	for _, p := range starter(t).pods() {
		c := p.Spec.Containers[0]
		if r := c.Resources; r.Requests.Cpu().IsZero() || r.Requests.Memory().IsZero() || r.Limits.Memory().IsZero() {
			t.Errorf("%s has the resources %v", p.owner, r)
		}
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
		restricted := pod != nil && container != nil && *pod.RunAsNonRoot && pod.SeccompProfile.Type == corev1.SeccompProfileTypeRuntimeDefault &&
			!*container.AllowPrivilegeEscalation && slices.Contains(container.Capabilities.Drop, "ALL")
		equal(t, p.owner.String()+" is restricted", restricted, !slices.Contains(baseline, p.owner.Name))
	}
	for name, level := range map[string]string{"reader": "restricted", "gatus": "restricted", "traefik-edge": "privileged"} {
		equal(t, name+"'s level", starter(t).get("Namespace", "", name).Labels["pod-security.kubernetes.io/enforce"], level)
	}
}

func TestEachNamespaceGetsOnlyItsOwnSecrets(t *testing.T) {
	c := household(t)
	for secret, want := range map[string][]string{
		"SMTP_PASSWORD":          {"photos", "wiki"},
		"NAS_TOKEN":              {"vmagent"},
		"CLOUDFLARE_API_TOKEN":   {"cert-manager"},
		"database/photos":        {"photos", "postgres"},
		"oidc/git-forge":         {"dex", "git-forge"},
		"random/cache/PASSWORD":  {"cache", "photos"},
		"random/copyparty/PROOF": {"copyparty", fluxSystem},
		"backup/password":        {"k8up"},
		"S3_KEY":                 {"k8up"},
		"S3_KEY_ID":              {"k8up"},
		"users/admin":            nil,
	} {
		holders := map[string]bool{}
		for _, o := range c.all("Secret") {
			for _, value := range o.data(t) {
				if strings.Contains(value, madeUp(secret)) {
					holders[o.Namespace] = true
				}
			}
		}
		equal(t, "who holds "+secret, slices.Sorted(maps.Keys(holders)), want)
	}
}
