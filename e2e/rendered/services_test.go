package rendered

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/secrets"
)

// withServices has an app whose containers have three users, and one that has no container of its own.
const withServices = bare + `apps:
  notes:
    image: registry.test/notes:1.0.0
    user: "1000:100"
    port: 8080
    login: oidc
    oidc: {callback: /back}
    metrics: /metrics
    resources: {memory: 1Gi}
    env: {DB: "((services.db.host)):((services.db.port))"}
    ports:
      web: {port: 8080, expose: internal, published: 8081}
    volumes:
      uploads: {path: /uploads}
    services:
      db:
        image: registry.test/db:1.0.0
        user: 999
        port: 3306
        resources: {memory: 2Gi, cpu: 200m}
        env: {PASSWORD: ((secret.DB))}
        volumes:
          tables: {path: /tables}
      ca:
        image: registry.test/ca:1.0.0
        user: 2000
        env: {KEY: ((secret.CA))}
        ports:
          dns: {port: 53, protocol: udp}
          dns-tcp: 53
          http: 8080
        volumes:
          uploads: {path: /in}
          thumbs: {path: /out}
      thumbs:
        image: registry.test/thumbs:1.0.0
        user: 3000
        volumes:
          thumbs: {path: /thumbs, readOnly: true}
  chores:
    jobs:
      sweep: {schedule: "0 3 * * *", image: "registry.test/sweep:1.0.0", env: {KEY: ((secret.SWEEP))}}
    services:
      queue: {image: "registry.test/queue:1.0.0", port: 6379}
`

func (c *cluster) servicePorts(namespace, name string) (ports []string) {
	for _, port := range as[corev1.Service](c.t, c.get("Service", namespace, name)).Spec.Ports {
		ports = append(ports, strings.TrimSpace(fmt.Sprint(port.Name, " ", port.Port, " ", port.Protocol)))
	}
	return ports
}

func TestEachServiceHasItsOwnNamePortsAndResources(t *testing.T) {
	c := shared(t, withServices)
	c.checkSound()
	equal(t, "the app's ports", c.servicePorts("notes", "notes"), []string{"http 8080"})
	equal(t, "the database's", c.servicePorts("notes", "db"), []string{"main 3306"})
	equal(t, "the third's", c.servicePorts("notes", "ca"), []string{"dns-tcp 53 TCP", "http 8080", "dns 53 UDP"})
	equal(t, "those in an app of jobs", c.servicePorts("chores", "queue"), []string{"main 6379"})
	equal(t, "a service with no port has a Service", c.find("Service", "notes", "thumbs") != nil, false)
	equal(t, "an app of jobs has a Deployment", c.find("Deployment", "chores", "chores") != nil, false)
	equal(t, "the database's address", c.run("notes").Env["DB"], "db.notes.svc.cluster.local:3306")

	for name, want := range map[string]string{"notes": "1Gi 10m", "notes-db": "2Gi 200m", "notes-ca": "512Mi 10m"} {
		resources := c.pod(name).Spec.Containers[0].Resources
		equal(t, name+"'s resources", fmt.Sprint(resources.Limits.Memory(), resources.Requests.Cpu()), want)
	}
}

func TestAServiceNamedCAHasItsSecretAndTheBundle(t *testing.T) {
	got := shared(t, withServices).run("notes-ca")
	equal(t, "its key", got.Env["KEY"], madeUp("CA"))
	equal(t, "it has the bundle", got.Files["/etc/croft/ca.crt"] != "", true)
}

func TestContainersThatShareAVolumeAgreeOnItsGroup(t *testing.T) {
	c := shared(t, withServices)
	for name, want := range map[string][]int64{
		"notes": {1000, 100, 100}, "notes-ca": {2000, 2000, 100}, "notes-thumbs": {3000, 3000, 100},
		"notes-db": {999, 999, 999},
	} {
		ids := c.pod(name).Spec.SecurityContext
		equal(t, name+"'s user, group and fsGroup", []int64{*ids.RunAsUser, *ids.RunAsGroup, *ids.FSGroup}, want)
	}
}

func TestOnlyTheAppsOwnContainerIsScraped(t *testing.T) {
	config := strings.Join(strings.Fields(fmt.Sprint(shared(t, withServices).run("vmagent").Files)), " ")
	if !strings.Contains(config, "source_labels: [__meta_kubernetes_pod_container_name] regex: notes ") {
		t.Errorf("the service on the app's port number would be scraped too:\n%s", config)
	}
}

func TestAnEditRestartsOnlyTheContainerThatItChanges(t *testing.T) {
	apply := func(source string, chosen secrets.Values) *cluster {
		return reconcile(t, render(t, source, chosen), sharedKey, "notes")
	}
	before := apply(withServices, nil)
	for _, test := range []struct{ old, replacement, want string }{
		{"db:1.0.0", "db:1.1.0", "notes-db"},
		{"notes:1.0.0", "notes:1.1.0", "notes"},
		{"{path: /tables}", "{path: /tables}\n          tmp: {path: /var/tmp}", "notes-db"},
		{"user: 3000", "user: 3001", "notes-thumbs"},
	} {
		after := apply(edit(t, withServices, test.old, test.replacement), nil)
		equal(t, "what restarts for "+test.replacement, restarted(before, after), []string{test.want})
	}
	rotated := apply(withServices, secrets.Values{"DB": "another"})
	equal(t, "what restarts for a secret", restarted(before, rotated), []string{"notes-db"})
}

func TestAPatchAndTheLockReachAService(t *testing.T) {
	c := reconcile(t, render(t, withServices+`patches:
  notes:
    - patch: |
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: notes-ca}
        spec: {template: {spec: {containers: [{name: notes-ca, tty: true}]}}}
`, nil), sharedKey, "notes")
	patched, plain := c.pod("notes-ca").Spec.Containers[0], shared(t, withServices).pod("notes-ca").Spec.Containers[0]
	equal(t, "it is patched", patched.TTY, true)
	equal(t, "its ports, two of which have one number", patched.Ports, plain.Ports)

	described, err := planned(withServices)
	check(t, err)
	images, err := described.Images()
	check(t, err)
	includes(t, "the images to lock", images, "registry.test/db:1.0.0", "registry.test/queue:1.0.0")
}

func TestInfisicalServesANodeWhoseOnlyAppHasNoImage(t *testing.T) {
	source := withServices + "    node: gate\n" + withInfisical
	c := deploy(t, source).operate(synced(t, source, nil))
	equal(t, "the job's key", c.run("chores-sweep").Env["KEY"], madeUp("SWEEP"))
	equal(t, "Infisical delivers it", c.find("InfisicalStaticSecret", "chores", "chores-sweep") != nil, true)
	readsOwnSecret := func(v corev1.Volume) bool { return v.Secret != nil && v.Secret.SecretName == "notes-ca.own" }
	equal(t, "the operator finds its reader", slices.ContainsFunc(c.pod("notes-ca").Spec.Volumes, readsOwnSecret), true)
}
