package rendered

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/types"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

const notes = `apps:
  notes:
    image: registry.test/notes:1.0.0
    port: 8080
    health: /healthz
    metrics: /metrics
    database: true
    volumes:
      data: {path: /data, size: 5Gi}
    env:
      DATABASE_URL: ((database.url))
`

func TestTwelveLinesGiveAnAppADatabaseALoginAndAVolume(t *testing.T) {
	if lines := strings.Count(notes, "\n"); lines > 12 {
		t.Errorf("the app takes %d lines", lines)
	}
	before, c := deploy(t, bare), deploy(t, bare+notes)
	c.checkSound()
	c.checkCalls(
		call{fromIngress, "notes", 8080}, call{"gatus", "notes", 8080}, call{"vmagent", "notes", 8080},
		call{"notes", "postgres", 5432},
	)
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(c.byID)), func(id string) bool { return before.byID[id] != nil })
	equal(t, "new objects", added, []string{
		"Database/postgres/notes",
		"DatabaseRole/postgres/notes",
		"Deployment/notes/notes",
		"Ingress/notes/notes-internal",
		"Kustomization/flux-system/notes",
		"Kustomization/flux-system/notes.database",
		"Namespace/notes",
		"NetworkPolicy/notes/allow-from-gatus",
		"NetworkPolicy/notes/allow-from-traefik-internal",
		"NetworkPolicy/notes/allow-from-vmagent",
		"NetworkPolicy/notes/allow-same-namespace",
		"NetworkPolicy/notes/default-deny",
		"NetworkPolicy/postgres/allow-from-notes",
		"PersistentVolumeClaim/notes/notes-data",
		"Secret/notes/notes",
		"Secret/postgres/tenant-notes",
		"Service/notes/notes",
	})

	equal(t, "role", specOf[role](t, c.get("DatabaseRole", "postgres", "notes")),
		role{Name: "notes", Login: true, DatabaseRoleReclaimPolicy: "retain"})
	equal(t, "database", specOf[database](t, c.get("Database", "postgres", "notes")),
		database{"notes", "notes", "retain"})
	secret := c.get("Secret", "postgres", "tenant-notes")
	equal(t, "the role's Secret", secret.data(t),
		map[string]string{"username": "notes", "password": madeUp("database/notes")})
	equal(t, "its type", as[corev1.Secret](t, secret).Type, corev1.SecretTypeBasicAuth)
	equal(t, "its label", secret.Labels["cnpg.io/reload"], "true")
	equal(t, "connection string", c.run("notes").Env["DATABASE_URL"], databaseURL("notes", "notes"))
	equal(t, "it waits for its database", c.stages["notes"].after["notes.database"], true)

	ingress := c.get("Ingress", "notes", "notes-internal")
	equal(t, "host", as[networkingv1.Ingress](t, ingress).Spec.Rules[0].Host, "notes.in.example.com")
	equal(t, "login", guardsOf(ingress), []string{sso})

	pod := c.pod("notes")
	equal(t, "claims", pod.claims(), map[string]string{"/data": "notes-data"})
	equal(t, "size", c.claimSize("notes", "notes-data"), "5Gi")
	equal(t, "strategy", specOf[struct{ Strategy struct{ Type string } }](t, pod.owner).Strategy.Type, "Recreate")
	for _, id := range []string{"Namespace/notes", "PersistentVolumeClaim/notes/notes-data"} {
		equal(t, "pruning "+id, c.byID[id].Annotations[pruneKey], "disabled")
	}

	equal(t, "home page link", c.run("glance").Env["LINK_NOTES"], "https://notes.in.example.com")
	includes(t, "route probe", c.probes()["https://notes.in.example.com/"],
		"[STATUS] == 302", "[CERTIFICATE_EXPIRATION] > 168h")
	includes(t, "direct probe", c.probes()["http://notes.notes.svc.cluster.local:8080/healthz"], "[STATUS] < 400")
	equal(t, "scrape job", c.scrapeJobs()["notes"].Path, "/metrics")
}

func TestPatchesAndVersionsReachTheirObjects(t *testing.T) {
	c := household(t)
	equal(t, "patched field", c.pod("photos").Spec.TerminationGracePeriodSeconds, new(int64(90)))
	equal(t, "added object", c.run("sweep").Args, []string{"${HOME}", "ops@example.com"})
	equal(t, "image", strings.HasSuffix(c.pod("gatus").Spec.Containers[0].Image, ":v5.99.0"), true)
	release := specOf[helmRelease](t, c.get("HelmRelease", "cert-manager", "cert-manager"))
	equal(t, "chart", release.Chart.Spec.Version, "v1.99.0")
}

func TestAPatchKeepsItsDollarsAndHidesTheDomain(t *testing.T) {
	c := reconcile(t, render(t, bare+notes+`patches:
  notes:
    - target: {kind: Deployment}
      patch: |
        - {op: add, path: /metadata/annotations, value: {note: "$$ ${X} $", mail: ops@example.com}}
`, nil), sharedKey, "notes")
	equal(t, "annotations", c.pod("notes").owner.Annotations,
		map[string]string{"note": "$$ ${X} $", "mail": "ops@example.com"})
	c.files.checkHidden(t, "example.com")
}

func TestAnAppsOwnManifestsArriveUnsubstitutedOnItsNode(t *testing.T) {
	c := household(t)
	equal(t, "namespace", c.pod("web").owner.Namespace, "board")
	equal(t, "node", c.pod("web").Spec.NodeSelector, map[string]string{corev1.LabelHostname: "solo"})
	equal(t, "arguments", c.run("web").Args, []string{"${UNSET}"})
}

func TestAFileAndAVolumeCannotShareAPath(t *testing.T) {
	refused(t, bare+notes+"    files: {/data: text}\n", "notes", "/data")
	clashing := edit(t, notes, "/data", "/etc/croft/files")
	refused(t, bare+clashing+"    files: {a.conf: text}\n", "notes", "/etc/croft/files")
}

func TestWhatHoldsDataOutlivesItsEntryInCroftYAML(t *testing.T) {
	c := household(t)
	for _, o := range c.all("Namespace", "PersistentVolumeClaim", "Cluster") {
		equal(t, "pruning "+o.String(), o.Annotations[pruneKey], "disabled")
	}

	type renderer struct {
		Kustomize struct{ Patches []types.Patch }
	}
	release := c.get("HelmRelease", "wiki", "wiki")
	patches := specOf[struct{ PostRenderers []renderer }](t, release).PostRenderers[0].Kustomize.Patches
	for _, kind := range []string{"Namespace", "PersistentVolumeClaim"} {
		equal(t, "Helm keeps a chart's "+kind, slices.ContainsFunc(patches, func(p types.Patch) bool {
			return p.Target.Kind == kind && strings.Contains(p.Patch, "helm.sh/resource-policy: keep")
		}), true)
	}

	files := render(t, bare+"apps:\n  board: {manifests: manifests}\n", nil)
	files["manifests/claim.yaml"] = []byte("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: own}}")
	claim := reconcile(t, files, sharedKey, "board.manifests").get("PersistentVolumeClaim", "board", "own")
	equal(t, "pruning a claim among an app's manifests", claim.Annotations[pruneKey], "disabled")
}
