package glance

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
)

// Every template is set in frame.html, which makes the request. If Glance made it, a widget whose source went down
// would keep showing its last answer.
//
//go:embed templates
var templates embed.FS

type apiWidget struct {
	Type     string        `yaml:"type"`
	Title    string        `yaml:"title"`
	TitleURL plan.Variable `yaml:"title-url,omitempty"`
	Class    string        `yaml:"css-class"`
	Cache    string        `yaml:"cache"`
	Options  options       `yaml:"options"`
	Template string        `yaml:"template"`
}

type options struct {
	URL   plan.Variable `yaml:"url"`
	Query string        `yaml:"query,omitempty"`
	// Rows is the path of the list in the answer. Source is who answers, and Origin whom that has the data from.
	Rows   string `yaml:"rows,omitempty"`
	Source string `yaml:"source"`
	Origin string `yaml:"origin"`
	// Database is what the source fails without.
	Database string `yaml:"database,omitempty"`

	// Since is how far back a component's probe counts. Probes and Blind are those of a [gatus.Coverage].
	Since  string `yaml:"since,omitempty"`
	Probes int    `yaml:"probes,omitempty"`
	Blind  bool   `yaml:"blind,omitempty"`

	Group     string        `yaml:"group,omitempty"`
	Levels    string        `yaml:"levels,omitempty"`
	Dashboard plan.Variable `yaml:"dashboard,omitempty"`
	Store     plan.Variable `yaml:"store,omitempty"`
}

func (b *builder) apiWidget(title, template string, o options) apiWidget {
	frame, _ := templates.ReadFile("templates/frame.html") // it is embedded
	body, err := templates.ReadFile("templates/" + template + ".html")
	if err != nil {
		b.err = err
	}
	return apiWidget{
		Type: "custom-api", Title: title, Class: liveClass, Cache: "10s", Options: o,
		Template: strings.Replace(string(frame), "BODY\n", string(body), 1),
	}
}

// measured returns a widget that has a template of its own name, if the component that it measures runs.
func (b *builder) measured(name, title, origin, query string) include {
	if !b.graph.Has(origin) || !b.graph.Has(measure.Scraper) {
		return include{}
	}
	return b.widget(name, b.apiWidget(title, name, options{
		URL:   b.variable("metrics-query", b.graph.Performer(plan.MetricsStore).URL()+"/api/v1/query"),
		Query: query, Rows: "data.result", Source: "VictoriaMetrics", Origin: origin,
	}))
}

// parts makes one query of several, whose results the label part tells apart.
func parts(queries map[string]string) string {
	var all []string
	for _, part := range slices.Sorted(maps.Keys(queries)) {
		all = append(all, fmt.Sprintf(`label_set(%s, "part", %q)`, queries[part], part))
	}
	return strings.Join(all, "\nor ")
}

func (b *builder) nodes() include {
	return b.measured("nodes", "Nodes", measure.NodeExporter, parts(map[string]string{
		"up":     "(" + measure.NodeReady + ") < 1 or " + measure.NodeReachable,
		"uptime": measure.NodeUptime,
		"cpu":    measure.NodeCPU,
		"memory": measure.NodeMemory,
		"disk":   "max by (node) (" + measure.DiskSpace + ")",
	}))
}

func (b *builder) pods() include {
	return b.measured("pods", "Pods", measure.KubeState, parts(map[string]string{
		"unready":  measure.PodUnready,
		"restarts": measure.PodRestarts("1h"),
	}))
}

func (b *builder) flux() include {
	return b.measured("flux", "Flux", measure.KubeState, measure.FluxUnready)
}

func (b *builder) certificates() include {
	return b.measured("certificates", "Certificates", measure.CertManager, measure.CertificateDays)
}

func (b *builder) traffic() include {
	ingress := b.graph.Running(plan.InternalIngress)
	if ingress == nil {
		return include{}
	}
	count := func(selector string) string {
		return "sum by (service) (" + measure.Named(measure.Count("traefik_service_requests_total{"+selector+"}")) + ")"
	}
	// The store remembers the last hour, whether or not an ingress still reports.
	counts := parts(map[string]string{"all": count(""), "failed": count(`code=~"5.."`) + " or 0 * " + count("")})
	query := fmt.Sprintf("(%s)\n"+`and on () max(up{job=~"traefik-.*"}) == 1`, counts)
	return b.measured("traffic", "Traffic", ingress.Name, query)
}

// ofNodes returns a widget whose data comes from the nodes of a cluster.
func (b *builder) ofNodes(name, title, origin, query string) include {
	if !b.hasNodes {
		return include{}
	}
	return b.measured(name, title, origin, query)
}

func (b *builder) volumes() include {
	return b.ofNodes("volumes", "Volumes", measure.Scraper, measure.VolumeSpace)
}

func (b *builder) egress() include {
	return b.ofNodes("egress", "Outside address", measure.NodeExporter, measure.Egress)
}

// serverBackups asks the server itself, so it works without the metrics.
func (b *builder) serverBackups() include {
	if !b.graph.Site.Served {
		return include{}
	}
	return b.widget("backups", b.apiWidget("Backups", "server-backups", options{
		URL: b.variable("backups", "((state.backups))"), Source: "croft", Origin: "croft",
	}))
}

func (b *builder) backups() include {
	if b.graph.Running(plan.BackupOperator) == nil {
		return include{}
	}
	return b.measured("backups", "Backups", measure.KubeState, fmt.Sprintf("(%s)\nand on () count(kube_node_info)",
		parts(map[string]string{"age": measure.BackupHours(b.graph), "failures": measure.BackupFailures()})))
}

// errors counts for every pod that has logged, so that no errors can be told from no logs.
func (b *builder) errors() include {
	store := b.graph.Running(plan.LogStore)
	if store == nil {
		return include{}
	}
	o := options{
		URL: b.variable("logs-query", store.URL()+"/select/logsql/stats_query"),
		Query: fmt.Sprintf(`_time:15m {kubernetes.pod_name!=""}`+
			` | rename kubernetes.namespace_name as namespace, kubernetes.pod_name as pod`+
			` | stats by (namespace, pod) count() if (level:~%q) errors`+
			` | sort by (errors desc) | limit 8`, measure.ErrorLevels),
		Rows:   "data.result",
		Source: "VictoriaLogs",
		Origin: "the log collector in the last 15 minutes",
		Levels: measure.ErrorLevels,
	}
	if grafana := b.graph.Running(plan.Dashboards); grafana != nil {
		dashboard := b.variable("logs-dashboard", plan.As(grafana.Name, "((url))")+"/d/"+measure.PodLogs)
		o.Dashboard = b.offer(grafana, dashboard)
	}
	if o.Dashboard == "" {
		o.Store = b.link(store)
	}
	return b.widget("errors", b.apiWidget("Errors in 15 minutes", "errors", o))
}
