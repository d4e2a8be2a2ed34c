package catalogue

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/platform"
)

func TestVaultwardenFromAChart(t *testing.T) {
	r := render(t, newProject(t, readFile(t, "testdata/chart.yaml")).Dir)
	r.equal("warnings", platform.Warnings(r.Spec), []string(nil))
	r.equal("route", r.route("vaultwarden", "internal"), route{Host: "vault.${INTERNAL}.${DOMAIN}", Port: 80})
	r.equal("callbacks", r.callbacks("vaultwarden"), []string{"/identity/connect/oidc-signin"})
	var policy networkingv1.NetworkPolicy
	r.decode("infra/policies/app/vaultwarden/netpol-allow-from-traefik-internal.yaml", &policy)
	r.equal("the admitted port", policy.Spec.Ingress[0].Ports[0].Port.IntValue(), 8080)

	release := r.read(appFile("vaultwarden", "helmrelease-vaultwarden"))
	for _, want := range []string{
		"claimName: vaultwarden-data", "existingSecret: vaultwarden-env", "secretName: vaultwarden-ca",
		"name: vaultwarden-values", "signupsAllowed: false", "automountServiceAccountToken: false",
		"kubernetes.io/hostname: core",
	} {
		r.contains("the release", release, want)
	}
	r.contains("the claim", r.read(appFile("vaultwarden", "persistentvolumeclaim-vaultwarden-data")), "storage: 5Gi")
	secret := func(name string) map[string]string {
		return r.secret(appFile("vaultwarden", "secret-vaultwarden-"+name+".sops"))
	}
	r.contains("DATABASE_URL", secret("env")["DATABASE_URL"], ":"+r.values["database/vaultwarden"]+"@")
	r.contains("the CA", r.read(appFile("vaultwarden", "secret-vaultwarden-ca.sops")), "ca.crt: ENC[")

	type values map[string]map[string]map[string]string
	var hidden values
	r.must(yaml.Unmarshal([]byte(secret("values")["values.yaml"]), &hidden))
	r.equal("hidden values", hidden, values{"sso": {"clientSecret": {"value": r.values["oidc/vaultwarden"]}}})
}
