package rendered

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/croft/croft/internal/ops/repo"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/tree"
)

// handMade defines an app that croft.yaml has no words for.
func handMade(c plan.Component, body plan.Body) plan.Definition {
	c.App, c.Node = true, "core"
	return plan.Definition{Component: c, Cluster: func(*plan.Graph) (plan.Body, error) { return body, nil }}
}

// plannedWith plans a croft.yaml together with more components.
func plannedWith(t tester, source string, more ...plan.Definition) (tree.Cluster, error) {
	t.Helper()
	s, err := specFrom(source)
	check(t, err)
	whole := platform.Production(s)
	whole.Definitions = append(whole.Definitions, more...)
	p, err := whole.Plan(plan.Cluster)
	if err != nil {
		return tree.Cluster{}, err
	}
	return repo.Describe(p), nil
}

// wikiAndReader returns an app with three workloads that run as two users, and another app that calls two of them.
func wikiAndReader() []plan.Definition {
	web, sql := new(int64(1000)), new(int64(999))
	wiki := plan.Component{
		Name: "wiki",
		Ports: []plan.Port{
			{Name: "http", Number: 8080},
			{Name: "sql", Workload: "db", Number: 3306},
			{Name: "stats", Workload: "db", Number: 8125, Protocol: plan.UDP},
			// It has the number of the main port, which is open to the ingress.
			{Name: "search", Workload: "index", Number: 8080},
		},
		Route:  &plan.Route{Host: "wiki", Exposure: plan.Internal, Port: "http", Login: plan.ProxyLogin},
		Health: &plan.Endpoint{Port: "http", Path: "/"},
		Volumes: []plan.Volume{
			{Name: "pages", Size: "1Gi", Owner: web, Backup: true},
			{Name: "tables", Size: "1Gi", Owner: sql, Backup: true},
		},
	}
	workloads := []plan.Workload{{
		Program: plan.Program{Image: "example.org/wiki:1.0"},
		User:    web,
		Args:    []plan.Text{"((port))", "((volumes.pages))", "((ports.sql.address))", "((files.settings))"},
		Mounts:  []plan.Mount{{Volume: "pages", Path: "/pages"}},
		Files:   []plan.File{{Name: "settings", Content: "of the wiki"}},
	}, {
		Name:    "db",
		Program: plan.Program{Image: "example.org/db:1.0"},
		User:    sql,
		Args:    []plan.Text{"((port))", "((volumes.tables))"},
		Env:     map[string]plan.Text{"PASSWORD": "((secret.ROOT))"},
		Mounts:  []plan.Mount{{Volume: "tables", Path: "/tables"}},
		Files:   []plan.File{{Name: "settings", Content: "of the database"}},
		Ready:   &plan.Probe{Endpoint: plan.Endpoint{Port: "sql"}},
		Start:   20 * time.Minute,
	}, {
		Name:    "index",
		Program: plan.Program{Image: "example.org/index:1.0"},
		User:    web,
		Args:    []plan.Text{"((volumes.pages))"},
		Mounts:  []plan.Mount{{Volume: "pages", Path: "/source", ReadOnly: true}},
	}}
	reader := plan.Workload{
		Program: plan.Program{Image: "example.org/reader:1.0"},
		Args:    []plan.Text{"((apps.wiki.url))", plan.As("wiki", "((ports.stats.address))")},
	}
	return []plan.Definition{
		handMade(wiki, plan.Body{Workloads: workloads}),
		handMade(plan.Component{Name: "reader"}, plan.Body{Workloads: []plan.Workload{reader}}),
	}
}

// selected names the workloads in a namespace whose pods have some labels.
func (c *cluster) selected(namespace string, selector map[string]string) (names []string) {
	for _, p := range c.pods() {
		if p.owner.Namespace == namespace && labels.SelectorFromSet(selector).Matches(labels.Set(p.Labels)) {
			names = append(names, p.owner.Name)
		}
	}
	return names
}

func TestSeveralWorkloadsOfOneComponent(t *testing.T) {
	described, err := plannedWith(t, bare+bucket, wikiAndReader()...)
	check(t, err)
	files, err := filesOf(described, nil)
	check(t, err)
	c := reconcile(t, pushed(t, files), sharedKey)
	c.checkSound()
	c.checkOwnInputs()
	c.checkOwnPorts()

	// The volumes have two owners, so only root can read both, and the namespace has to admit such a job.
	job := specOf[struct{ Template corev1.PodTemplateSpec }](t, c.get("PodConfig", "wiki", "wiki")).Template
	equal(t, "the user of the backups", job.Spec.SecurityContext.RunAsUser, new(int64(0)))
	level := c.get("Namespace", "", "wiki").Labels["pod-security.kubernetes.io/enforce"]
	equal(t, "the level of the namespace", level, "baseline")
	equal(t, "the user of the database", c.pod("wiki-db").Spec.SecurityContext.RunAsUser, new(int64(999)))
}

// checkOwnInputs checks that each of the wiki's workloads gets its own arguments, files, secrets and mounts.
func (c *cluster) checkOwnInputs() {
	t := c.t
	const settings = "/etc/croft/files/settings"
	web, db, index := c.run("wiki"), c.run("wiki-db"), c.run("wiki-index")
	equal(t, "the wiki's arguments", web.Args, []string{"8080", "/pages", "db.wiki.svc.cluster.local:3306", settings})
	equal(t, "the database's arguments", db.Args, []string{"3306", "/tables"})
	equal(t, "the index's arguments", index.Args, []string{"/source"})
	equal(t, "the files", []string{web.Files[settings], db.Files[settings]}, []string{"of the wiki", "of the database"})
	equal(t, "the passwords", []string{web.Env["PASSWORD"], db.Env["PASSWORD"]}, []string{"", madeUp("ROOT")})

	for name, want := range map[string]corev1.PersistentVolumeClaimVolumeSource{
		"wiki":       {ClaimName: "wiki-pages"},
		"wiki-db":    {ClaimName: "wiki-tables"},
		"wiki-index": {ClaimName: "wiki-pages", ReadOnly: true},
	} {
		var claims []corev1.PersistentVolumeClaimVolumeSource
		for _, volume := range c.pod(name).Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				claims = append(claims, *volume.PersistentVolumeClaim)
			}
		}
		equal(t, "the claims of "+name, claims, []corev1.PersistentVolumeClaimVolumeSource{want})
		selector := as[appsv1.Deployment](t, c.get("Deployment", "wiki", name)).Spec.Selector.MatchLabels
		equal(t, "the pods of "+name, c.selected("wiki", selector), []string{name})
	}
}

// checkOwnPorts checks that each of the wiki's Services and policies leads to the workload that has the port.
func (c *cluster) checkOwnPorts() {
	t := c.t
	for name, want := range map[string]string{"wiki": "wiki", "db": "wiki-db", "index": "wiki-index"} {
		service := as[corev1.Service](t, c.get("Service", "wiki", name))
		equal(t, "the pods behind "+name, c.selected("wiki", service.Spec.Selector), []string{want})
	}
	stats := as[corev1.Service](t, c.get("Service", "wiki", "db")).Spec.Ports[1]
	equal(t, "the protocol of the Service", stats.Protocol, corev1.ProtocolUDP)
	equal(t, "the protocol of the pod", c.pod("wiki-db").Spec.Containers[0].Ports[1].Protocol, corev1.ProtocolUDP)

	opened := map[string]bool{}
	for _, o := range c.all("NetworkPolicy") {
		policy := as[networkingv1.NetworkPolicy](t, o)
		if o.Namespace != "wiki" || len(policy.Spec.Ingress) == 0 {
			continue
		}
		for _, port := range policy.Spec.Ingress[0].Ports {
			for _, name := range c.selected("wiki", policy.Spec.PodSelector.MatchLabels) {
				opened[fmt.Sprintf("%s: %s %s/%s", o.Name, name, port.Port, *port.Protocol)] = true
			}
		}
	}
	equal(t, "what the policies open", slices.Sorted(maps.Keys(opened)), []string{
		"allow-from-gatus.db: wiki-db 3306/TCP",
		"allow-from-gatus.index: wiki-index 8080/TCP",
		"allow-from-gatus: wiki 8080/TCP",
		"allow-from-reader.db: wiki-db 8125/UDP",
		"allow-from-reader: wiki 8080/TCP",
		"allow-from-traefik-internal: wiki 8080/TCP",
	})
}
