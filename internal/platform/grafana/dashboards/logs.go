package dashboards

import (
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/logs"

	"github.com/croft/croft/internal/platform/measure"
)

// chosenLines has its variables between backticks, where LogsQL leaves alone the backslashes that Grafana's regex
// format adds. That format also keeps a search from being read as a query.
const chosenLines = "{kubernetes.namespace_name=~`${namespace:regex}`,kubernetes.pod_name=~`${pod:regex}`," +
	"kubernetes.container_name=~`${container:regex}`}" +
	" level:~`^(${level:raw})$` ~`(?i)${search:regex}`"

func logQuery(kind, pipes, legend string) targets {
	return targets{variants.NewUnknownDataqueryBuilderFromObject(variants.UnknownDataquery{
		"refId": "Q0", "datasource": logStore, "queryType": kind, "expr": chosenLines + pipes, "legendFormat": legend,
	})}
}

func podLogs() board {
	var options []dashboard.VariableOption
	var choices []string
	for _, level := range [][2]string{
		{"All", ".*"},
		{"Info", "info|warn|" + measure.ErrorLevels},
		{"Warning", "warn|" + measure.ErrorLevels},
		{"Error", measure.ErrorLevels},
	} {
		options, choices = append(options, option(level[0], level[1])), append(choices, level[0]+" : "+level[1])
	}
	volume := stacked(graph("Lines by level", plain)).Datasource(logStore).
		DrawStyle(common.GraphDrawStyleBars).Span(15).Height(7).MaxDataPoints(120).
		Targets(logQuery("statsRange", " | stats by (level) count() lines", "{{level}}"))
	for _, colour := range [][2]string{
		{"fatal", "purple"}, {"error", "red"}, {"warn", "orange"},
		{"info", "green"}, {"debug", "blue"}, {"trace", "text"},
	} {
		volume.OverrideByName(colour[0], []dashboard.DynamicConfigValue{{
			Id: "color", Value: dashboard.FieldColor{Mode: dashboard.FieldColorModeIdFixed, FixedColor: &colour[1]},
		}})
	}
	const busiestPods = " | rename kubernetes.namespace_name as namespace, kubernetes.pod_name as pod" +
		" | stats by (namespace, pod) count() lines | sort by (lines desc) | limit 8"
	return board{
		name: strings.TrimPrefix(measure.PodLogs, prefix), title: "Pod logs",
		variables: []cog.Builder[dashboard.VariableModel]{
			namespaceList(), podList(), list("container", "Container", "kube_pod_container_info{"+inPod+"}"),
			dashboard.NewCustomVariableBuilder("level").Label("Level").
				Values(dashboard.StringOrMap{String: new(strings.Join(choices, ","))}).
				Options(options).Current(options[0]),
			dashboard.NewTextBoxVariableBuilder("search").Label("Search").
				DefaultValue(dashboard.StringOrMap{String: new("")}),
		},
		panels: []panel{
			volume,
			ranking("Most lines", plain, series{}, neutral()).Datasource(logStore).Span(9).Height(7).
				DataLinks(toPod()).Targets(logQuery("stats", busiestPods, podName)),
			logs.NewPanelBuilder().Title("Lines").Span(fullWidth).Height(20).Datasource(logStore).
				Targets(logQuery("instant", "", "")).
				ShowTime(true).WrapLogMessage(true).EnableLogDetails(true).
				SortOrder(common.LogsSortOrderDescending).DedupStrategy(common.LogsDedupStrategyNone),
		},
	}
}
