// Package examples_test renders each example and holds the tree to what the example's comments say.
package examples_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/secrets"
	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

var checks = map[string]func(rendered){
	"forgejo":     forgejo,
	"immich":      immich,
	"jellyfin":    jellyfin,
	"paperless":   paperless,
	"vaultwarden": vaultwarden,
}

func TestExamples(t *testing.T) {
	files, err := filepath.Glob("*/" + spec.FileName)
	if err != nil || len(files) != len(checks) {
		t.Fatalf("found %v (%v), and there are checks for %d examples", files, err, len(checks))
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) {
			r := render(t, name)
			if name != "jellyfin" {
				r.equal("warnings", platform.Warnings(r.Spec), []string(nil))
			}
			r.noSecretInTheClear()
			check(r)
		})
	}
}

func immich(r rendered) {
	var cluster struct {
		Spec struct {
			ImageName  string
			PostgreSQL struct {
				Preload []string `json:"shared_preload_libraries"`
			}
		}
	}
	r.decode("infra/postgres/app/cluster-postgres.yaml", &cluster)
	r.contains("the database's image", cluster.Spec.ImageName, "cloudnative-vectorchord")
	r.equal("preloaded libraries", cluster.Spec.PostgreSQL.Preload, []string{"vchord"})

	type extension struct{ Name string }
	var database struct {
		Spec struct{ Extensions []extension }
	}
	r.decode("nodes/core.k8s/immich/database/database-immich.yaml", &database)
	r.equal("extensions", database.Spec.Extensions, []extension{{"vector"}, {"vchord"}, {"cube"}, {"earthdistance"}})

	r.equal("route", r.route("immich", "internal"), route{Host: "photos.${INTERNAL}.${DOMAIN}", Port: 2283})
	r.equal("callbacks", r.callbacks("immich"),
		[]string{"/auth/login", "/user-settings", "app.immich:///oauth-callback"})
	r.equal("the queue's port", r.service("immich", "queue").Ports[0].Port, int32(6379))

	server := r.pod("immich").Containers[0]
	r.hasEnv(server, map[string]string{
		"REDIS_HOSTNAME":              "queue",
		"IMMICH_MACHINE_LEARNING_URL": "http://learning.immich.svc.cluster.local:3003",
		"IMMICH_CONFIG_FILE":          "/etc/croft/files/immich.json",
	})
	r.equal("the learning service's image", r.podOf("immich", "immich-learning").Containers[0].Image,
		strings.Replace(server.Image, "immich-server", "immich-machine-learning", 1))

	var config struct {
		OAuth struct{ IssuerURL, ClientSecret string }
	}
	r.must(json.Unmarshal([]byte(r.secret(appFile("immich", "secret-immich.sops"))["immich.json"]), &config))
	r.equal("issuer", config.OAuth.IssuerURL, "https://auth.example.com:8443")
	r.equal("client secret", config.OAuth.ClientSecret, r.values["oidc/immich"])
}

func paperless(r rendered) {
	r.equal("route", r.route("paperless", "internal"),
		route{Host: "paperless.${INTERNAL}.${DOMAIN}", Port: 8000, Login: true})
	open := r.read(appFile("paperless", "ingressroute-paperless-open"))
	r.contains("the open route", open, "PathPrefix(`/api/`)")
	r.equal("the open route has a middleware", strings.Contains(open, "middlewares"), false)
	r.equal("the broker's port", r.service("paperless", "broker").Ports[0].Port, int32(6379))

	var export batchv1.CronJob
	r.decode(appFile("paperless", "cronjob-paperless-export"), &export)
	exporter := export.Spec.JobTemplate.Spec.Template.Spec.Containers[0]
	r.equal("the export's zone", export.Spec.TimeZone, new("Europe/Lisbon"))
	r.equal("the export's folder", exporter.Command[3], "/usr/src/paperless/export")
	r.equal("the export's image", exporter.Image, r.pod("paperless").Containers[0].Image)

	r.hasEnv(r.pod("paperless").Containers[0], map[string]string{
		"PAPERLESS_REDIS":                        "redis://broker:6379",
		"PAPERLESS_HTTP_REMOTE_USER_HEADER_NAME": "HTTP_X_AUTH_REQUEST_PREFERRED_USERNAME",
		"PAPERLESS_ADMIN_USER":                   "alice",
		"PAPERLESS_ADMIN_PASSWORD":               r.values["random/paperless/ADMIN_PASSWORD"],
	})
	r.equal("alice is an administrator", r.Spec.Users["alice"].In(spec.Administrators), true)
}

func forgejo(r rendered) {
	r.equal("route", r.route("forgejo", "edge"), route{Host: "git.${DOMAIN}", Port: 3000})
	r.equal("callbacks", r.callbacks("forgejo"), []string{"/user/oauth2/sso/callback"})

	r.contains("the public node's firewall", r.read("hosts/gate/firewall.nft"), "2222")

	pod := r.pod("forgejo")
	setup := pod.InitContainers[0]
	r.equal("init command", setup.Command,
		[]string{"/usr/local/bin/docker-entrypoint.sh", "sh", "/etc/croft/files/setup.sh"})
	r.equal("init mounts", setup.VolumeMounts, pod.Containers[0].VolumeMounts)
	for _, container := range []corev1.Container{setup, pod.Containers[0]} {
		r.hasEnv(container, map[string]string{
			"FORGEJO__security__INSTALL_LOCK":                    "true",
			"FORGEJO__service__ALLOW_ONLY_EXTERNAL_REGISTRATION": "true",
			"FORGEJO__openid__ENABLE_OPENID_SIGNUP":              "false",
			"FORGEJO__server__SSH_PORT":                          "2222",
			"OIDC_CLIENT_SECRET":                                 r.values["oidc/forgejo"],
		})
	}
	var files corev1.ConfigMap
	r.decode(appFile("forgejo", "configmap-forgejo"), &files)
	r.equal("setup.sh", files.Data["setup.sh"], r.read("setup.sh"))
}

func jellyfin(r rendered) {
	r.contains("the warnings", strings.Join(r.Warnings(), "\n"), "privileged pod")
	var deployment appsv1.Deployment
	r.decode("nodes/mini.k8s/jellyfin/app/deployment-jellyfin.yaml", &deployment)
	pod := deployment.Spec.Template.Spec
	r.equal("ids", []int64{*pod.SecurityContext.RunAsUser, *pod.SecurityContext.RunAsGroup}, []int64{1026, 100})
	r.equal("it has the GPU's group", slices.Contains(pod.SecurityContext.SupplementalGroups, 993), true)
	readOnly := map[string]bool{}
	for _, mount := range pod.Containers[0].VolumeMounts {
		readOnly[mount.MountPath] = mount.ReadOnly
	}
	r.equal("what it may only read", readOnly,
		map[string]bool{"/cache": false, "/config": false, "/dev/dri": false, "/media": true, "/tmp": false})
	r.equal("the NAS is behind the login", r.Plan.Component("nas").Route.Login, plan.ProxyLogin)
}

func vaultwarden(r rendered) {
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

// TestForgejoSetup runs the script against a stand-in that prints Forgejo's tables and records every command.
func TestForgejoSetup(t *testing.T) {
	const standIn = `#!/bin/sh
echo "$*" >>"$LOG"
case "$*" in
"admin user list --admin") printf 'ID   Username Email IsActive\n%b' "$USERS" ;;
"admin auth list") printf 'ID\tName\tType\tEnabled\n%b' "$SOURCES" ;;
"admin user create"*) echo "generated random password is 'x'" ;;
esac
`
	for name, c := range map[string]struct {
		users, sources, provider string
		creates                  bool
	}{
		"first start": {provider: "add-oauth", creates: true},
		"later start": {
			users:    `1    caretaker c@example.invalid true\n`,
			sources:  `2\tsso-old\tOAuth2\ttrue\n7\tsso\tOAuth2\ttrue\n`,
			provider: "update-oauth --id 7",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := rendered{T: t, Repository: repo.Repository{Dir: t.TempDir()}}
			r.must(os.WriteFile(filepath.Join(r.Dir, "forgejo"), []byte(standIn), 0o755))
			script := exec.CommandContext(t.Context(), "sh", "forgejo/setup.sh")
			script.Env = []string{
				"PATH=" + r.Dir + ":" + os.Getenv("PATH"), "LOG=" + filepath.Join(r.Dir, "log"),
				"USERS=" + c.users, "SOURCES=" + c.sources,
				"OIDC_ISSUER=https://auth.example.com", "OIDC_CLIENT_ID=forgejo", "OIDC_CLIENT_SECRET=hush",
			}
			output, err := script.CombinedOutput()
			r.equal("output", string(output), "")
			r.must(err)
			r.contains("commands", r.read("log"), "admin auth "+c.provider+" --name sso ")
			r.equal("an account is made", strings.Contains(r.read("log"), "admin user create --admin"), c.creates)
		})
	}
}

// rendered is a copy of an example after a render.
type rendered struct {
	*testing.T
	repo.Repository
	Spec   *spec.Spec
	values secrets.Values
	// files is the tree again, with Secrets that are not encrypted.
	files []checkout.File
}

type unencrypted struct{ tree.Vault }

func (unencrypted) Seal(manifest []byte) ([]byte, error) { return manifest, nil }

func render(t *testing.T, name string) rendered {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	for _, variable := range []string{"SOPS_AGE_KEY", "SOPS_AGE_KEY_FILE", "SOPS_AGE_KEY_CMD"} {
		t.Setenv(variable, "") // restores it afterwards
		os.Unsetenv(variable)
	}
	r := rendered{T: t, Repository: repo.Repository{Dir: t.TempDir(), Croft: "croft"}}
	r.must(os.CopyFS(r.Dir, os.DirFS(name)))

	var err error
	r.Spec, err = spec.Load(r.Dir, platform.Check, platform.CheckCluster)
	r.must(err)
	planned, err := platform.Production(r.Spec).Plan(plan.Cluster)
	r.must(err)
	r.Cluster = repo.Describe(planned)
	_, err = sopsfile.Init(r.Dir)
	r.must(err)
	store, err := sopsfile.Open(r.Dir)
	r.must(err)
	_, err = store.Update(func(values secrets.Values) error {
		for _, secret := range r.Secrets() {
			if secret.Recipe == plan.Supplied {
				r.contains("the comments", r.read(spec.FileName), "croft secrets set "+secret.Name)
				values[secret.Name] = "a supplied value"
			}
		}
		return nil
	})
	r.must(err)
	_, err = r.Render(checkout.Options{Verify: func(files fs.FS) error {
		result, err := check.Run(files, check.Options{})
		if err == nil && result.Fails(check.Warning) {
			err = fmt.Errorf("croft check finds: %+v", result.Findings)
		}
		return err
	}})
	r.must(err)

	store, err = sopsfile.Open(r.Dir)
	r.must(err)
	r.values, err = store.Load()
	r.must(err)
	r.files, err = r.Files(unencrypted{store}, nil)
	r.must(err)
	return r
}

func (r rendered) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rendered) equal(what string, got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r rendered) contains(what, text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Errorf("%s: no %q in:\n%s", what, want, text)
	}
}

func appFile(app, name string) string { return "nodes/core.k8s/" + app + "/app/" + name + ".yaml" }

func (r rendered) read(path string) string {
	r.Helper()
	content, err := os.ReadFile(filepath.Join(r.Dir, path))
	r.must(err)
	return string(content)
}

// decode undoes the escaping for Flux, and leaves its variables as they are.
func (r rendered) decode(path string, into any) {
	r.Helper()
	r.must(yaml.Unmarshal([]byte(strings.ReplaceAll(r.read(path), "$$", "$")), into))
}

func (r rendered) secret(path string) map[string]string {
	r.Helper()
	r.contains(path, r.read(path), "ENC[AES256_GCM")
	i := slices.IndexFunc(r.files, func(f checkout.File) bool { return f.Path == path })
	plain, err := r.files[i].Seal()
	r.must(err)
	var secret corev1.Secret
	r.must(yaml.Unmarshal(plain, &secret))
	return secret.StringData
}

func (r rendered) noSecretInTheClear() {
	r.must(fs.WalkDir(os.DirFS(r.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		// Git ignores the nodes' private values.
		if err != nil || entry.IsDir() || strings.Contains(path, "/private/") {
			return err
		}
		content := r.read(path)
		for name, value := range r.values {
			if strings.Contains(content, value) {
				r.Errorf("%s holds %s", path, name)
			}
		}
		return nil
	}))
}

func (r rendered) pod(app string) corev1.PodSpec { return r.podOf(app, app) }

func (r rendered) podOf(app, name string) corev1.PodSpec {
	r.Helper()
	var deployment appsv1.Deployment
	r.decode(appFile(app, "deployment-"+name), &deployment)
	return deployment.Spec.Template.Spec
}

func (r rendered) service(app, name string) corev1.ServiceSpec {
	r.Helper()
	var service corev1.Service
	r.decode(appFile(app, "service-"+name), &service)
	return service.Spec
}

func (r rendered) hasEnv(container corev1.Container, want map[string]string) {
	r.Helper()
	got := map[string]string{}
	for _, variable := range container.Env {
		if want[variable.Name] == "" {
			continue
		}
		got[variable.Name] = variable.Value
		if variable.ValueFrom != nil {
			from := variable.ValueFrom.SecretKeyRef
			got[variable.Name] = r.secret(appFile(from.Name, "secret-"+from.Name+".sops"))[from.Key]
		}
	}
	r.equal("the environment of "+container.Name, got, want)
}

type route struct {
	Host  string
	Port  int32
	Login bool
}

func (r rendered) route(app, class string) route {
	r.Helper()
	var ingress networkingv1.Ingress
	r.decode(appFile(app, "ingress-"+app+"-"+class), &ingress)
	rule := ingress.Spec.Rules[0]
	return route{
		Host: rule.Host, Port: rule.HTTP.Paths[0].Backend.Service.Port.Number,
		Login: strings.Contains(ingress.Annotations["traefik.ingress.kubernetes.io/router.middlewares"], "auth-sso"),
	}
}

func (r rendered) callbacks(app string) []string { return r.Plan.Component(app).Client.Callbacks }
