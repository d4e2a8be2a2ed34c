package rendered

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

type relabeling struct {
	Action, Regex string
	Sources       []string `json:"source_labels"`
	Target        string   `json:"target_label"`
}

type scrapeJob struct {
	Name      string                  `json:"job_name"`
	Path      string                  `json:"metrics_path"`
	Discovery []struct{ Role string } `json:"kubernetes_sd_configs"`
	Targets   []relabeling            `json:"relabel_configs"`
	Metrics   []relabeling            `json:"metric_relabel_configs"`
}

type scrapeFile struct {
	Global struct {
		Labels map[string]string `json:"external_labels"`
	}
	Jobs []scrapeJob `json:"scrape_configs"`
}

func (c *cluster) scrapeJobs() map[string]scrapeJob {
	jobs := map[string]scrapeJob{}
	for _, job := range configOf[scrapeFile](c, "vmagent", "scrape.yml").Jobs {
		jobs[job.Name] = job
	}
	return jobs
}

func (c *cluster) resourcesOf(role string) (resources []string) {
	for _, rule := range as[rbacv1.ClusterRole](c.t, c.get("ClusterRole", "", role)).Rules {
		resources = append(resources, rule.Resources...)
	}
	return resources
}

func TestOneFileScrapesThePlatformTheAppsAndTheUsersJobs(t *testing.T) {
	c := household(t)
	equal(t, "labels", configOf[scrapeFile](c, "vmagent", "scrape.yml").Global.Labels,
		map[string]string{"cluster": "household"})
	includes(t, "vmagent", c.run("vmagent").Args,
		"-remoteWrite.url=http://victoria-metrics.victoria-metrics.svc.cluster.local:8428/api/v1/write")
	jobs := c.scrapeJobs()
	includes(t, "jobs", slices.Collect(maps.Keys(jobs)),
		"node-exporter", "kube-state-metrics", "cert-manager", "postgres", "gatus", "photos", "nas")
	for _, name := range ingresses {
		equal(t, name+" is found through", jobs[name].Discovery, []struct{ Role string }{{"pod"}})
	}
	// kube-state-metrics reports whether Flux's objects are ready.
	includes(t, "what kube-state-metrics reads", c.resourcesOf("croft-kube-state-metrics"),
		"kustomizations", "helmreleases")
}

func TestKubeletsAreScrapedDirectly(t *testing.T) {
	c := starter(t)
	jobs, node := c.scrapeJobs(), []string{"__meta_kubernetes_node_name"}
	want := scrapeJob{
		Name: "cadvisor", Path: "/metrics/cadvisor", Discovery: []struct{ Role string }{{"node"}},
		Targets: []relabeling{{Sources: node, Target: "node"}, {Sources: node, Target: "instance"}},
	}
	equal(t, "cadvisor", jobs["cadvisor"], want)
	want.Name, want.Path = "kubelet", "/metrics"
	want.Metrics = []relabeling{{
		Action: "keep", Sources: []string{"__name__"},
		Regex: "kubelet_volume_stats_.*|k3s_certificate_expiration_seconds",
	}}
	equal(t, "kubelet", jobs["kubelet"], want)
	resources := c.resourcesOf("croft-vmagent")
	includes(t, "what vmagent reads", resources, "nodes/metrics")
	equal(t, "vmagent may use the nodes' proxy", slices.Contains(resources, "nodes/proxy"), false)
}

func (c *cluster) claimSize(namespace, name string) string {
	claim := as[corev1.PersistentVolumeClaim](c.t, c.get("PersistentVolumeClaim", namespace, name))
	return claim.Spec.Resources.Requests.Storage().String()
}

func TestRetentionSizesAndResourcesAreAsSet(t *testing.T) {
	c := household(t)
	for name, want := range map[string]struct{ retention, size string }{
		"victoria-metrics": {"90d", "30Gi"},
		"victoria-logs":    {"7d", "5Gi"},
	} {
		includes(t, name, c.run(name).Args, "-retentionPeriod="+want.retention)
		equal(t, name+"'s volume", c.claimSize(name, name+"-data"), want.size)
	}
	for name, want := range map[string][2]string{"victoria-metrics": {"2Gi", "500m"}, "photos": {"1Gi", "250m"}} {
		resources := c.pod(name).Spec.Containers[0].Resources
		got := [2]string{resources.Limits.Memory().String(), resources.Requests.Cpu().String()}
		equal(t, name+"'s memory and CPU", got, want)
	}
}

var (
	glanceInclude  = regexp.MustCompile(`\$include: (\S+)`)
	glanceVariable = regexp.MustCompile(`\$\{(\w+)\}`)
)

func TestGlanceIncludesEachOfItsFilesAndHasEachOfItsVariables(t *testing.T) {
	c := household(t)
	glance, reached := c.run("glance"), map[string]string{}
	var visit func(name string)
	visit = func(name string) {
		text := glance.Files[path.Join("/etc/croft/files", name)]
		reached[name] = text
		if name != "glance.yml" && !strings.HasPrefix(text, "- ") {
			t.Errorf("%s does not open with its list marker", name)
		}
		for _, match := range glanceVariable.FindAllStringSubmatch(text, -1) {
			if glance.Env[match[1]] == "" {
				t.Errorf("%s uses %s, which is not set", name, match[0])
			}
		}
		for _, match := range glanceInclude.FindAllStringSubmatch(text, -1) {
			visit(match[1])
		}
	}
	visit("glance.yml")
	files := c.get("ConfigMap", "glance", "glance")
	equal(t, "included files", reached, files.data(t))
	equal(t, "its files are substituted", c.stages[files.stage].Spec.PostBuild != nil, false)
	equal(t, "a link", glance.Env["LINK_PHOTOS"], "https://pictures.lan.example.com")
}

type gatusFile struct {
	Storage   struct{ Type, Path string }
	Endpoints []struct {
		Name, URL  string
		Conditions []string
	}
}

func (c *cluster) probes() map[string][]string {
	probes := map[string][]string{}
	for _, endpoint := range configOf[gatusFile](c, "gatus", "config.yaml").Endpoints {
		probes[endpoint.URL] = endpoint.Conditions
	}
	return probes
}

func databaseURL(app, role string) string {
	return "postgresql://" + role + ":" + madeUp("database/"+app) +
		"@postgres-rw.postgres.svc.cluster.local:5432/" + role + "?sslmode=disable"
}

func TestGatusKeepsItsHistoryInTheDatabase(t *testing.T) {
	c := starter(t)
	equal(t, "storage", configOf[gatusFile](c, "gatus", "config.yaml").Storage,
		struct{ Type, Path string }{"postgres", "${DATABASE_URL}"})
	equal(t, "its database", c.run("gatus").Env["DATABASE_URL"], databaseURL("gatus", "gatus"))
}

func TestGatusStartsAfterTheDNSStubAndProbesTheUsersEndpoints(t *testing.T) {
	c := household(t)
	stub := c.get("ConfigMap", "kube-system", "coredns-custom")
	equal(t, "gatus waits for the stub", c.stages["gatus"].after[stub.stage], true)
	includes(t, "the user's endpoint", c.probes()["https://router.test/"], "[STATUS] == 200")
}

func (c *cluster) copypartyLines() (lines []string) {
	for line := range strings.Lines(c.run("copyparty").Files["/etc/croft/files/copyparty.conf"]) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

func TestOnlyTheIngressCanTellCopypartyWhoIsAsking(t *testing.T) {
	c, proof := starter(t), madeUp("random/copyparty/PROOF")
	includes(t, "copyparty.conf", c.copypartyLines(), "idp-h-key: "+proof, "rwmd: @administrators", "r: @users")
	equal(t, "guards", guardsOf(c.get("Ingress", "copyparty", "copyparty-internal")),
		[]string{sso, "copyparty-proof@kubernetescrd"})
	headers := specOf[middleware](t, c.get("Middleware", "copyparty", "proof")).Headers.CustomRequestHeaders
	equal(t, "header", headers, map[string]string{proof: "yes"})
}

func TestCopypartyKeepsItsFilesAndIndexOnTheNodeAndScansNothing(t *testing.T) {
	c := starter(t)
	lines := c.copypartyLines()
	includes(t, "copyparty.conf", lines, "hist: /index/hist", "/files")
	for _, scan := range []string{"e2ds", "e2dsa", "e2t", "e2ts", "e2tsr"} {
		equal(t, scan+" is on", slices.Contains(lines, scan), false)
	}
	equal(t, "claims", c.pod("copyparty").claims(),
		map[string]string{"/files": "copyparty-files", "/index": "copyparty-index"})
}

// claims returns the claim that is mounted at each path.
func (p pod) claims() map[string]string {
	claims := map[string]string{}
	for _, volume := range p.Spec.Volumes {
		for _, mount := range p.Spec.Containers[0].VolumeMounts {
			if mount.Name == volume.Name && volume.PersistentVolumeClaim != nil {
				claims[mount.MountPath] = volume.PersistentVolumeClaim.ClaimName
			}
		}
	}
	return claims
}

func TestAChartsSecretValuesAreKeptApart(t *testing.T) {
	c := household(t)
	type values struct {
		Replicas int
		URL      string
		Mail     map[string]string
	}
	equal(t, "in the clear", specOf[struct{ Values values }](t, c.get("HelmRelease", "wiki", "wiki")).Values,
		values{1, "https://wiki.lan.example.com", map[string]string{"user": "wiki"}})
	var hidden values
	check(t, yaml.Unmarshal([]byte(c.get("Secret", "wiki", "wiki-values").data(t)["values.yaml"]), &hidden))
	equal(t, "encrypted", hidden, values{Mail: map[string]string{"password": madeUp("SMTP_PASSWORD")}})
}

func TestCopypartyAdmitsTheTwoGroupsAndNobodyElse(t *testing.T) {
	_, rights, _ := strings.Cut(strings.Join(starter(t).copypartyLines(), "\n"), "\naccs:\n")
	equal(t, "the rights", rights, "rwmd: @administrators\nr: @users")
}
