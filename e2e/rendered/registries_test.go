package rendered

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/secrets"
)

const (
	pullSecret = "croft.registries"
	dockerHub  = "https://index.docker.io/v1/"

	withRegistries = bare + `registries:
  registry.example.com: {user: 'robot$"home"', password: ((secret.TOKEN))}
  "registry.test:5000": {user: ((secret.USER)), password: ((secret.OTHER))}
  index.docker.io: {user: hub, password: ((secret.HUB))}
postgres: {image: "registry.test:5000/postgres:17.2"}
apps:
  blog:
    image: registry.example.com/blog:1.0.0
    services:
      cache: {image: "valkey/valkey:9.1.0"}
      open: {image: "registry.test/open:1.0.0"}
    jobs:
      build: {schedule: "0 3 * * *", command: [build]}
  public: {image: "registry.test/public:1.0.0"}
  mirror: {image: "registry-1.docker.io/library/nginx:1.29.0"}
  printer: {manifests: manifests, env: {A: b}}
  wiki:
    chart: {repository: "oci://registry.example.com/charts", name: wiki, version: 1.0.0}
`
)

type registryLogin struct{ Username, Password string }

// logins reads a namespace's pull Secret as the kubelet does.
func (c *cluster) logins(namespace string) map[string]registryLogin {
	c.t.Helper()
	o := c.get("Secret", namespace, pullSecret)
	equal(c.t, "the type of "+o.String(), as[corev1.Secret](c.t, o).Type, corev1.SecretTypeDockerConfigJson)
	var config struct{ Auths map[string]registryLogin }
	check(c.t, json.Unmarshal([]byte(o.data(c.t)[corev1.DockerConfigJsonKey]), &config))
	return config.Auths
}

func TestANamespaceGetsTheLoginsForItsOwnImages(t *testing.T) {
	c := shared(t, withRegistries)
	c.checkSound()
	c.files.checkHidden(t, hush, "example.com")
	for namespace, want := range map[string][]string{
		"blog":     {dockerHub, "registry.example.com"},
		"mirror":   {"registry-1.docker.io"},
		"postgres": {"registry.test:5000"},
		"printer":  {dockerHub, "registry.example.com", "registry.test:5000"},
	} {
		equal(t, namespace+"'s logins", slices.Sorted(maps.Keys(c.logins(namespace))), want)
	}
	equal(t, "a login", c.logins("postgres")["registry.test:5000"], registryLogin{madeUp("USER"), madeUp("OTHER")})
	equal(t, "an app with no private image has logins", c.find("Secret", "public", pullSecret) != nil, false)

	named := []corev1.LocalObjectReference{{Name: pullSecret}}
	for name, want := range map[string][]corev1.LocalObjectReference{
		"blog": named, "blog-cache": named, "blog-build": named, "web": named, "traefik-edge": named,
		"blog-open": nil, "public": nil,
	} {
		equal(t, name+"'s pull Secrets", c.pod(name).Spec.ImagePullSecrets, want)
	}
	database := specOf[corev1.PodSpec](t, c.get("Cluster", "postgres", "postgres"))
	equal(t, "the database's", database.ImagePullSecrets, named)
	charts := specOf[struct{ SecretRef reference }](t, c.get("HelmRepository", "wiki", "wiki"))
	equal(t, "the chart's", charts.SecretRef.Name, pullSecret)
}

func TestAnyPasswordReachesTheKubeletFromEitherStore(t *testing.T) {
	chosen := secrets.Values{"TOKEN": `"` + strings.Join(awkward, "") + "\a\v\x01\U000e0001\""}
	want := registryLogin{`robot$"home"`, chosen["TOKEN"]}
	sealed := reconcile(t, render(t, withRegistries, chosen), sharedKey, "blog")
	equal(t, "the login from SOPS", sealed.logins("blog")["registry.example.com"], want)

	source := withRegistries + withInfisical
	operated := deploy(t, source).operate(synced(t, source, chosen))
	operated.checkSound()
	equal(t, "the login from Infisical", operated.logins("blog")["registry.example.com"], want)
}

func TestANewPasswordIsEncryptedAgainAndRestartsNothing(t *testing.T) {
	f := newFolder(t, withRegistries)
	before := f.deploy(withRegistries)
	f.set(secrets.Values{"TOKEN": "another"})
	after := f.deploy(withRegistries)
	equal(t, "the password", after.logins("blog")["registry.example.com"].Password, "another")
	equal(t, "how many Secrets change", len(encrypted(before.files, after.files)), 3)
	equal(t, "what restarts", restarted(before, after), nil)
}

func TestALoginForNoImageIsReportedUnlessAPatchNamesItsHost(t *testing.T) {
	const source = bare + `registries:
  mirror.test: {user: home, password: ((secret.TOKEN))}
apps:
  blog: {image: "mirror.test:5000/blog:1.0.0"}
`
	described, err := planned(source)
	check(t, err)
	if got := described.Warnings(); len(got) != 1 || !strings.Contains(got[0], "mirror.test, from which") {
		t.Errorf("the warnings are %q", got)
	}
	c := reconcile(t, render(t, source+`patches:
  gatus:
    - target: {kind: Deployment}
      patch: '[{op: replace, path: /spec/template/spec/containers/0/image, value: "mirror.test/gatus:5.0.0"}]'
`, nil), sharedKey, "gatus")
	equal(t, "the login", c.logins("gatus")["mirror.test"].Username, "home")
	equal(t, "the pod's Secrets", len(c.pod("gatus").Spec.ImagePullSecrets), 1)
}
