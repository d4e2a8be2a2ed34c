//go:build full

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/internal/kube"
)

// A grafana asks what Grafana would, from its pod, of the data sources in its release.
type grafana struct {
	client  *http.Client
	sources map[string]string
}

type result struct {
	Metric map[string]string
}

func (p *platform) grafana(t *testing.T) grafana {
	t.Helper()
	release, err := lab.Get[struct {
		Spec struct {
			Values struct {
				Datasources map[string]struct{ Datasources []struct{ UID, URL string } }
			}
		}
	}](t.Context(), p.Lab, "/apis/helm.toolkit.fluxcd.io/v2/namespaces/grafana/helmreleases/grafana")
	must(t, err)
	g := grafana{sources: map[string]string{}}
	for _, source := range release.Spec.Values.Datasources["datasources.yaml"].Datasources {
		g.sources[source.UID] = source.URL
	}
	g.client, err = p.PodClient(p.pod(t, "grafana"))
	must(t, err)
	return g
}

func (g grafana) post(ctx context.Context, source, path, kind, body string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.sources[source]+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", kind)
	response, err := g.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}

// A panelQuery is a query of a panel or a rule.
type panelQuery struct {
	Datasource                    struct{ UID string }
	Expr, LegendFormat, QueryType string
	Instant                       bool
}

// run covers the last half hour.
func (g grafana) run(ctx context.Context, q panelQuery) ([]result, error) {
	now := time.Now().Unix()
	form := url.Values{
		"query":   {q.Expr},
		"start":   {fmt.Sprint(now - 1800)},
		"end":     {fmt.Sprint(now)},
		"step":    {"15s"},
		"nocache": {"1"},
		"limit":   {"10"},
	}
	path := map[string]string{
		"":           "/api/v1/query_range",
		"instant":    "/select/logsql/query",
		"stats":      "/select/logsql/stats_query",
		"statsRange": "/select/logsql/stats_query_range",
	}[q.QueryType]
	if q.Instant {
		path, form = "/api/v1/query", url.Values{"query": {q.Expr}, "nocache": {"1"}}
	}
	body, err := g.post(ctx, q.Datasource.UID, path, "application/x-www-form-urlencoded", form.Encode())
	if q.QueryType == "instant" || err != nil {
		return make([]result, strings.Count(body, "\n")), err
	}
	var answer struct{ Data struct{ Result []result } }
	err = json.Unmarshal([]byte(body), &answer)
	return answer.Data.Result, err
}

var (
	// onlyTrouble matches a query that has no result while all is well.
	onlyTrouble = regexp.MustCompile(`(?s)^\((.*)\) [<>] [\d.]+$`)
	legendLabel = regexp.MustCompile(`\{\{ ?(?:\$labels\.)?(\w+) ?\}\}`)
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	// widgetComplaint matches what Glance shows in place of a widget's data.
	widgetComplaint = regexp.MustCompile(`No (answer|data) from.*|(?s)widget-error-header.*?</p>|ZgotmplZ|NaN`)
	variable        = regexp.MustCompile(`\$(__\w+|[a-z]+)|\$\{(\w+):(\w+)\}`)
)

// returnsData also demands every label that the legend names.
func (g grafana) returnsData(ctx context.Context, q panelQuery) error {
	results, err := g.run(ctx, q)
	if inner := onlyTrouble.FindStringSubmatch(q.Expr); err == nil && len(results) == 0 && inner != nil {
		q.Expr = inner[1]
		results, err = g.run(ctx, q)
	}
	if err == nil && len(results) == 0 {
		err = errors.New("no data")
	}
	for _, label := range legendLabel.FindAllStringSubmatch(q.LegendFormat, -1) {
		if slices.ContainsFunc(results, func(r result) bool { return r.Metric[label[1]] == "" }) {
			err = fmt.Errorf("a result has no %s", label[1])
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", q.Expr, err)
	}
	return nil
}

type board struct {
	Templating struct {
		List []struct {
			Name, Type, Query, AllValue string
			Current                     struct{ Value string }
		}
	}
	Panels []struct {
		Title   string
		Targets []panelQuery
	}
}

// fill substitutes as Grafana does, where a variable that is not chosen is at its default.
func (b board) fill(text string, chosen map[string]string) string {
	values := map[string]string{"__rate_interval": "1m", "__range": "1800s"}
	for _, v := range b.Templating.List {
		values[v.Name] = strings.Replace(v.Current.Value, "$__all", v.AllValue, 1)
	}
	return variable.ReplaceAllStringFunc(text, func(use string) string {
		match := variable.FindStringSubmatch(use)
		name := match[1] + match[2]
		if value, ok := chosen[name]; ok && match[3] == "regex" {
			return regexp.MustCompile(`[\\^$*+?.()|[\]{}/-]`).ReplaceAllString(value, `\$0`)
		} else if ok {
			return value
		}
		if value, ok := values[name]; ok {
			return value
		}
		return use
	})
}

// loaded returns the files in the ConfigMaps that one of Grafana's sidecars would load.
func (p *platform) loaded(t *testing.T, label string) map[string]string {
	t.Helper()
	path := "/api/v1/namespaces/grafana/configmaps?labelSelector=" + label + "=1"
	configMaps, err := lab.List[corev1.ConfigMap](t.Context(), p.Lab, path)
	must(t, err)
	files := map[string]string{}
	for _, c := range configMaps {
		maps.Copy(files, c.Data)
	}
	return files
}

func (p *platform) boards(t *testing.T) map[string]board {
	t.Helper()
	boards := map[string]board{}
	for name, text := range p.loaded(t, "grafana_dashboard") {
		var b board
		must(t, json.Unmarshal([]byte(text), &b))
		boards[name] = b
	}
	return boards
}

// checkQueries runs every query of every dashboard, alert and widget. It needs apps that are broken in the usual ways.
func (p *platform) checkQueries(t *testing.T) {
	t.Helper()
	g := p.grafana(t)
	const recordEgress = `mkdir -p "$1"; echo 198.51.100.7 >/run/address; bash "$0" "$1" file:///run/address`
	_, err := p.Gate.Run(t.Context(), "sh", "-ec", recordEgress,
		filepath.Join(p.checkout, "hosts/gate/egress.sh"), kube.Textfiles)
	must(t, errors.Join(err, p.try(t.Context(), "backup", "now", "ledger").shows(0)))

	p.publishCertificateExpiry(t)

	var queries []panelQuery
	boards := p.boards(t)
	for _, b := range boards {
		for _, v := range b.Templating.List {
			if v.Type != "query" {
				continue
			}
			list := labelValues.FindStringSubmatch(v.Query)
			q := panelQuery{Expr: b.fill(list[1], nil), LegendFormat: "{{" + list[2] + "}}", Instant: true}
			q.Datasource.UID = "victoriametrics"
			queries = append(queries, q)
		}
		for _, panel := range b.Panels {
			for _, q := range panel.Targets {
				q.Expr = b.fill(q.Expr, nil)
				queries = append(queries, q)
			}
		}
	}
	rules := p.ruleQueries(t)
	t.Logf("%d dashboards have %d queries, and there are %d rules", len(boards), len(queries), len(rules))
	if len(boards) != 6 || len(rules) == 0 {
		t.Fatal("some are missing")
	}
	visitor := p.administrator(t)
	eventually(t, "data for everything", func(ctx context.Context) error {
		errs := []error{checkWidgets(ctx, visitor)}
		for _, q := range slices.Concat(queries, rules) {
			errs = append(errs, g.returnsData(ctx, q))
		}
		return errors.Join(errs...)
	})
}

func (p *platform) ruleQueries(t *testing.T) (queries []panelQuery) {
	t.Helper()
	for _, text := range p.loaded(t, "grafana_alert") {
		var file struct {
			Groups []struct {
				Rules []struct {
					Annotations struct{ Summary, Description string }
					Data        []struct {
						DatasourceUID string
						Model         panelQuery
					}
				}
			}
		}
		must(t, yaml.Unmarshal([]byte(text), &file))
		for _, group := range file.Groups {
			for _, rule := range group.Rules {
				q := rule.Data[0].Model
				q.Datasource.UID = rule.Data[0].DatasourceUID
				q.LegendFormat = rule.Annotations.Summary + rule.Annotations.Description
				queries = append(queries, q)
			}
		}
	}
	return queries
}

// checkWidgets has the real Glance run the queries of its widgets.
func checkWidgets(ctx context.Context, v *visitor) (err error) {
	for page, wanted := range map[string][]string{
		"home": {"checks fail", `href="https://grafana.in.example.com"`},
		"apps": {
			" ago<", "no backup", `href="https://grafana.in.example.com/d/croft-pod-logs?var-namespace=`,
			"&var-pod=", "&var-level=error%7cfatal&from=now-15m&to=now",
		},
		"cluster": {
			">core<", ">gate<", "booted ", ">cpu<", ">memory<", ">disk<", ">up<",
			">not ready</span>", " restarts</span>", " not ready</p>", ">crasher<", "postgres-1",
		},
		"network": {"requests in 1 h", ">glance<", "198.51.100.7", " days<"},
	} {
		r, failure := v.get(ctx, internal("home")+"/api/pages/"+page+"/content/")
		missing := slices.DeleteFunc(wanted, func(want string) bool { return strings.Contains(r.body, want) })
		if complaint := widgetComplaint.FindString(r.body); complaint != "" || len(missing) > 0 {
			failure = errors.Join(failure, fmt.Errorf("the %s page lacks %q, and says %q", page, missing, complaint))
		}
		err = errors.Join(err, failure)
	}
	return err
}

func TestFullEachVariableNarrowsEveryPanelOfThePodLogs(t *testing.T) {
	p := shared(t)
	g, b, pod := p.grafana(t), p.boards(t)["pod-logs.json"], p.pod(t, "inner")
	_, err := p.Exec(t.Context(), "inner", pod.Name, "sh", "-c", `printf '%s\n' "$@" >/proc/1/fd/1`, "sh",
		`level=error msg="Odd (a|b) \d*"`, `{"level": "FATAL", "msg": "other"}`, "plain errors=0")
	must(t, err)
	for _, c := range []struct {
		namespace, level, search string
		lines                    int
	}{
		{"inner", ".*", "errors=0", 1},
		{"inner", "error|fatal", "", 2},
		{"inner", "error|fatal", `"odd (a|b) \d*"`, 1},
		{"inner", "error|fatal", "errors=0", 0},
		{"inner", ".*", `" or * or "`, 0},
		{"inne", ".*", "", 0},
	} {
		chosen := map[string]string{
			"namespace": c.namespace, "pod": pod.Name, "container": "inner", "level": c.level, "search": c.search,
		}
		for _, panel := range b.Panels {
			eventually(t, fmt.Sprint(panel.Title, " with ", chosen), func(ctx context.Context) error {
				q := panel.Targets[0]
				q.Expr = b.fill(q.Expr, chosen)
				results, err := g.run(ctx, q)
				if q.QueryType == "instant" {
					return errors.Join(err, differs(c.lines, len(results)))
				}
				return errors.Join(err, differs(c.lines > 0, len(results) > 0))
			})
		}
	}
}
