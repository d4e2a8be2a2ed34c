package dashboards

import (
	"strings"

	"strconv"

	"github.com/grafana/grafana-foundation-sdk/go/bargauge"
	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"

	"github.com/croft/croft/internal/platform/measure"
)

type (
	panel   = cog.Builder[dashboard.Panel]
	targets = []cog.Builder[variants.Dataquery]
	links   = []cog.Builder[dashboard.DashboardLink]
)

var (
	metrics  = common.DataSourceRef{Type: new(measure.MetricsType), Uid: new(measure.MetricsUID)}
	logStore = common.DataSourceRef{Type: new(measure.LogsType), Uid: new(measure.LogsUID)}
)

// The units.
const (
	share     = "percentunit"
	bytes     = "bytes"
	byteRate  = "Bps"
	seconds   = "s"
	requests  = "reqps"
	plain     = "short"
	fullWidth = 24
)

// A series is a query, and the name that each of its results gets.
type series struct{ query, legend string }

func overTime(all ...series) (list targets) {
	for i, s := range all {
		query := prometheus.NewDataqueryBuilder().Datasource(metrics).RefId("Q" + strconv.Itoa(i)).
			Expr(s.query).LegendFormat(s.legend).Range()
		list = append(list, query)
	}
	return list
}

func now(s series) targets {
	query := prometheus.NewDataqueryBuilder().Datasource(metrics).RefId("Q0").
		Expr(s.query).LegendFormat(s.legend).Instant()
	return targets{query}
}

// steps colours a value: below the first limit with the first colour, and from each limit on with the next.
func steps(colours []string, limits ...float64) *dashboard.ThresholdsConfigBuilder {
	list := []dashboard.Threshold{{Color: colours[0]}}
	for i, limit := range limits {
		list = append(list, dashboard.Threshold{Value: &limit, Color: colours[i+1]})
	}
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(list)
}

func neutral() *dashboard.ThresholdsConfigBuilder { return steps([]string{"blue"}) }

func badIfAny() *dashboard.ThresholdsConfigBuilder { return steps([]string{"green", "red"}, 1) }

func badBelow(limit float64) *dashboard.ThresholdsConfigBuilder {
	return steps([]string{"red", "green"}, limit)
}

func fullness() *dashboard.ThresholdsConfigBuilder {
	return steps([]string{"green", "orange", "red"}, 0.75, 0.85)
}

func last() *common.ReduceDataOptionsBuilder {
	return common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})
}

// figure shows one number, six to a row.
func figure(title, unit, query string, colours *dashboard.ThresholdsConfigBuilder) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Span(4).Height(4).Datasource(metrics).Targets(now(series{query, title})).
		Unit(unit).Thresholds(colours).ReduceOptions(last()).GraphMode(common.BigValueGraphModeNone).
		ColorMode(common.BigValueColorModeValue).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds))
}

// graph shows series over time, two to a row.
func graph(title, unit string, all ...series) *timeseries.PanelBuilder {
	legend := common.NewVizLegendOptionsBuilder().ShowLegend(true).
		DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)
	tooltip := common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).
		Sort(common.SortOrderDescending)
	return timeseries.NewPanelBuilder().Title(title).Span(12).Height(8).Datasource(metrics).Targets(overTime(all...)).
		Unit(unit).Min(0).FillOpacity(10).ShowPoints(common.VisibilityModeNever).
		Legend(legend).Tooltip(tooltip)
}

func stacked(p *timeseries.PanelBuilder) *timeseries.PanelBuilder {
	return p.FillOpacity(60).Stacking(common.NewStackingConfigBuilder().Mode(common.StackingModeNormal))
}

// ranking shows the ten largest values, two to a row.
func ranking(title, unit string, s series, colours *dashboard.ThresholdsConfigBuilder) *bargauge.PanelBuilder {
	s.query = "sort_desc(topk(10, " + s.query + "))"
	p := bargauge.NewPanelBuilder().Title(title).Span(12).Height(8).Datasource(metrics).Targets(now(s)).
		Unit(unit).Min(0).Thresholds(colours).ReduceOptions(last()).DisplayName("${__series.name}").
		Orientation(common.VizOrientationHorizontal).DisplayMode(common.BarGaugeDisplayModeBasic).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds))
	if unit == share {
		p.Max(1)
	}
	return p
}

// troubles draws a red bar for as long as each query returns a series.
func troubles(all ...series) *statetimeline.PanelBuilder {
	return statetimeline.NewPanelBuilder().Title("What is wrong, and since when").Span(fullWidth).Height(8).
		Datasource(metrics).Targets(overTime(all...)).
		Description("A bar starts when the trouble did. An empty panel means none in this time.").NoValue("None").
		Thresholds(steps([]string{"red"})).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		MergeValues(true).ShowValue(common.VisibilityModeNever).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false))
}

// to links a series to a dashboard, with some of its labels as that one's variables.
func to(title, uid string, labels ...string) *dashboard.DashboardLinkBuilder {
	query := []string{"${__url_time_range}"}
	for _, label := range labels {
		query = append(query, "var-"+label+"=${__field.labels."+label+"}")
	}
	url := "/d/" + uid + "?" + strings.Join(query, "&")
	return dashboard.NewDashboardLinkBuilder(title).Type(dashboard.DashboardLinkTypeLink).Url(url)
}

// list returns a variable with a label's values, of which any can be chosen.
func list(label, title, selector string) cog.Builder[dashboard.VariableModel] {
	return dashboard.NewQueryVariableBuilder(label).Label(title).Datasource(metrics).
		Query(dashboard.StringOrMap{String: new("label_values(" + selector + ", " + label + ")")}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).Sort(dashboard.VariableSortAlphabeticalAsc).
		Multi(true).IncludeAll(true).AllValue(".*").Current(option("All", "$__all"))
}

func option(text, value string) dashboard.VariableOption {
	return dashboard.VariableOption{
		Text:  dashboard.StringOrArrayOfString{String: &text},
		Value: dashboard.StringOrArrayOfString{String: &value},
	}
}
