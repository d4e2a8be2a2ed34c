package catalogue

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// checks holds each entry's tree to what its comments say, once all that is commented out has been turned on.
var checks = map[string]func(rendered){
	"forgejo":     forgejo,
	"gitea":       gitea,
	"immich":      immich,
	"jellyfin":    jellyfin,
	"miniflux":    miniflux,
	"mosquitto":   mosquitto,
	"ntfy":        ntfy,
	"paperless":   paperless,
	"vaultwarden": vaultwarden,
}

func TestEntriesRenderAsTheirCommentsSay(t *testing.T) {
	for _, name := range entryNames(t) {
		t.Run(name, func(t *testing.T) {
			check, found := checks[name]
			if !found {
				t.Fatal("checks has nothing for this entry")
			}
			p := newProject(t, readFile(t, "testdata/platform.yaml"))
			p.add(name, "")
			p.turnEverythingOn()
			check(render(t, p.Dir))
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
	r.equal("extensions", database.Spec.Extensions, []extension{{"vector"}, {"cube"}, {"earthdistance"}})

	r.equal("route", r.route("immich", "edge"), route{Host: "immich.${DOMAIN}", Port: 2283})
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
	r.equal("issuer", config.OAuth.IssuerURL, "https://auth.example.com")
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
	r.equal("route", r.route("forgejo", "edge"), route{Host: "forgejo.${DOMAIN}", Port: 3000})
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
	r.equal("setup.sh", files.Data["setup.sh"], forgejoScript(r.T))
}

func jellyfin(r rendered) {
	r.contains("the warnings", strings.Join(r.Warnings(), "\n"), "privileged pod")
	pod := r.pod("jellyfin")
	r.equal("ids", []int64{*pod.SecurityContext.RunAsUser, *pod.SecurityContext.RunAsGroup}, []int64{1000, 1000})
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
	r.equal("route", r.route("vaultwarden", "edge"), route{Host: "vaultwarden.${DOMAIN}", Port: 8080})
	r.equal("callbacks", r.callbacks("vaultwarden"), []string{"/identity/connect/oidc-signin"})
	r.hasEnv(r.pod("vaultwarden").Containers[0], map[string]string{
		"ROCKET_PORT":       "8080",
		"SIGNUPS_ALLOWED":   "false",
		"SSO_ONLY":          "true",
		"SSO_CLIENT_SECRET": r.values["oidc/vaultwarden"],
		"SSL_CERT_FILE":     "/etc/croft/ca.crt",
	})
}

func gitea(r rendered) {
	r.equal("route", r.route("gitea", "internal"), route{Host: "gitea.${INTERNAL}.${DOMAIN}", Port: 3000, Login: true})
	r.equal("SSH is published", publishedPorts(r.pod("gitea")), []int32{2222})
	r.hasEnv(r.pod("gitea").InitContainers[0],
		map[string]string{"ADMIN_NAME": "alice", "ADMIN_EMAIL": "alice@${DOMAIN}"})
}

func miniflux(r rendered) {
	r.contains("the open route", r.read(appFile("miniflux", "ingressroute-miniflux-open")), "PathPrefix(`/v1/`)")
}

func mosquitto(r rendered) {
	r.equal("MQTT is published", publishedPorts(r.pod("mosquitto")), []int32{1883})
	r.equal("users", r.secret(appFile("mosquitto", "secret-mosquitto.sops"))["users"],
		"home:"+r.values["random/mosquitto/PASSWORD"]+"\n")
}

func ntfy(r rendered) {
	r.equal("route", r.route("ntfy", "edge"), route{Host: "ntfy.${DOMAIN}", Port: 8080})
	r.hasEnv(r.pod("ntfy").Containers[0], map[string]string{"NTFY_AUTH_DEFAULT_ACCESS": "deny-all"})
}

func publishedPorts(pod corev1.PodSpec) (numbers []int32) {
	for _, port := range pod.Containers[0].Ports {
		if port.HostPort != 0 {
			numbers = append(numbers, port.HostPort)
		}
	}
	return numbers
}

func forgejoScript(t *testing.T) string {
	t.Helper()
	p := newProject(t, string(spec.Starter()))
	p.add("forgejo", "")
	return string(p.load().Apps["forgejo"].Files["setup.sh"].Content)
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
			script := exec.CommandContext(t.Context(), "sh", "-c", forgejoScript(t))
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
