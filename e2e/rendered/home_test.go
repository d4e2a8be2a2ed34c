package rendered

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"
)

type widget struct {
	Type    string
	Options struct{ URL, Query string }
}

// widgets returns Glance's, by the name of their file.
func (c *cluster) widgets() map[string]widget {
	all := map[string]widget{}
	for name, text := range c.get("ConfigMap", "glance", "glance").data(c.t) {
		if name, isWidget := strings.CutPrefix(strings.TrimSuffix(name, ".yml"), "widget-"); isWidget {
			var list []widget
			check(c.t, yaml.Unmarshal([]byte(text), &list))
			all[name] = list[0]
		}
	}
	return all
}

func TestTheHomePageHasFourPagesAndStoresNothing(t *testing.T) {
	c := starter(t)
	host := as[networkingv1.Ingress](t, c.get("Ingress", "glance", "glance-internal")).Spec.Rules[0].Host
	equal(t, "its host", host, "home.in.example.com")
	var pages []string
	config := c.get("ConfigMap", "glance", "glance").data(t)["glance.yml"]
	for _, match := range glanceInclude.FindAllStringSubmatch(config, -1) {
		pages = append(pages, match[1])
	}
	equal(t, "its pages", pages, []string{
		"page-home.yml", "page-home-for-users.yml", "page-apps.yml", "page-apps-for-users.yml",
		"page-cluster.yml", "page-cluster-for-users.yml", "page-network.yml", "page-network-for-users.yml",
	})
	equal(t, "its claims", c.pod("glance").claims(), nil)
	equal(t, "it has a database", c.find("Database", "postgres", "glance") != nil, false)
}

func TestTheHomePageAsksOnlyGatusAndTheTwoStores(t *testing.T) {
	c := shared(t, fullExample(t))
	env, asked := tiered(t).run("glance").Env, map[string]bool{}
	for name, w := range c.widgets() {
		switch w.Type {
		case "bookmarks", "calendar":
		case "custom-api":
			address, err := url.Parse(os.Expand(w.Options.URL, func(variable string) string { return env[variable] }))
			check(t, err)
			asked[strings.TrimSuffix(address.Hostname(), ".svc.cluster.local")] = true
		default:
			t.Errorf("the widget %s is a %s, which may make requests of its own", name, w.Type)
		}
	}
	equal(t, "whom it asks", slices.Sorted(maps.Keys(asked)),
		[]string{"gatus.gatus", "victoria-logs.victoria-logs", "victoria-metrics.victoria-metrics"})
	// Glance loads an icon such as si:github from the internet.
	for name, text := range c.get("ConfigMap", "glance", "glance").data(t) {
		external := strings.Contains(text, "://") || strings.Contains(text, "icon:")
		equal(t, name+" has an address or an icon", external, false)
	}
}

func TestTheErrorsWidgetRanksEightPodsOverFifteenMinutes(t *testing.T) {
	address := freeAddress(t)
	daemon(t, obtain(t, nil, "victoria-logs"), "-httpListenAddr="+address, "-storageDataPath="+t.TempDir())
	s := store{t: t, url: "http://" + address}
	await := func(what string, holds func() bool) {
		for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("never seen: ", what)
			}
		}
	}
	await("the store", func() bool {
		response, err := http.Get(s.url + "/health")
		return err == nil && response.Body.Close() == nil
	})

	var lines strings.Builder
	write := func(pod, level string, count int, age time.Duration) {
		line := fmt.Sprintf(
			`{"_msg": "x", "_time": %q, "level": %q, "kubernetes": {"namespace_name": "n", "pod_name": %q}}`+"\n",
			time.Now().Add(-age).Format(time.RFC3339), level, pod)
		lines.WriteString(strings.Repeat(line, count))
	}
	var want []string
	for count := 10; count > 0; count-- {
		write(fmt.Sprint("pod", count), []string{"error", "fatal"}[count%2], count, 10*time.Minute)
		want = append(want, fmt.Sprintf("n/pod%d %[1]d", count))
	}
	write("earlier", "error", 20, 16*time.Minute)
	write("chatty", "warn", 20, time.Minute)
	streams := url.Values{"_stream_fields": {"kubernetes.namespace_name,kubernetes.pod_name"}}
	s.post("/insert/jsonline", streams, lines.String())
	await("every line", func() bool {
		stored := string(s.post("/select/logsql/query", url.Values{"query": {"*"}}, ""))
		return strings.Count(stored, "\n") == strings.Count(lines.String(), "\n")
	})

	var answer struct {
		Data struct {
			Result []struct {
				Metric struct{ Namespace, Pod string }
				Value  [2]json.Number
			}
		}
	}
	query := url.Values{"query": {starter(t).widgets()["errors"].Options.Query}}
	check(t, json.Unmarshal(s.post("/select/logsql/stats_query", query, ""), &answer))
	var got []string
	for _, r := range answer.Data.Result {
		got = append(got, fmt.Sprintf("%s/%s %s", r.Metric.Namespace, r.Metric.Pod, r.Value[1]))
	}
	equal(t, "the pods and their errors", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want[:8])))
}

func TestGlanceAcceptsItsFilesInACluster(t *testing.T) {
	glance := obtain(t, nil, "glance")
	own := deployExtras(t)
	for _, c := range []*cluster{starter(t), tiered(t), own} {
		p, root := c.run("glance"), t.TempDir()
		for name, content := range p.Files {
			check(t, os.MkdirAll(filepath.Dir(root+name), 0o755))
			relocated := strings.ReplaceAll(content, `"/etc/croft/`, `"`+root+"/etc/croft/")
			check(t, os.WriteFile(root+name, []byte(relocated), 0o644))
		}
		cmd := exec.CommandContext(t.Context(), glance, p.Args[0], root+p.Args[1], "config:validate")
		for name, value := range p.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%v: %s", err, out)
		}
	}
	files := own.run("glance").Files
	logo := readFolder(t, "testdata/extras", "assets")["assets/logo.png"]
	equal(t, "the logo", files["/etc/croft/files/assets/logo.png"], string(logo))
	networkPage := strings.Fields(files["/etc/croft/files/page-network.yml"])
	includes(t, "the network page", networkPage, "widget-own-network-soil-wide.yml")
	equal(t, "a widget", files["/etc/croft/files/widget-own-clock.yml"], "- type: clock\n  hour-format: 24h\n")
}
