package alerts

import (
	"strings"
	_ "time/tzdata" // Grafana knows every zone, whichever of them this machine has.

	"github.com/prometheus/alertmanager/timeinterval"
	"go.yaml.in/yaml/v3"
)

func (o *own) muteTiming(timing *yaml.Node) {
	if !o.keys(timing, "a mute timing", "name time_intervals", "orgId") {
		return
	}
	o.scalars(timing, "name")
	o.claim("mute timing", field(timing, "name"))
	for _, period := range o.items(timing, "time_intervals") {
		if isNull(period) || !o.requires(period, "a time interval", "") {
			continue
		}
		each := func(key string, into any, example string) {
			for _, item := range o.items(period, key) {
				o.decodeTime(item, key, into, example)
			}
		}
		each("times", new(timeinterval.TimeRange),
			`{start_time: "22:00", end_time: "24:00"}, with a second range for what is past midnight`)
		each("weekdays", new(timeinterval.WeekdayRange), `"monday:friday", in a week that starts on sunday`)
		each("days_of_month", new(timeinterval.DayOfMonthRange), `"1:5", or "-1" for the last`)
		each("months", new(timeinterval.MonthRange), `"january:march"`)
		each("years", new(timeinterval.YearRange), `"2030:2031"`)
		if location := given(period, "location"); location != nil {
			o.decodeTime(location, "location", new(timeinterval.Location), "Europe/Berlin")
		}
	}
}

// decodeTime reads a part of a time interval with Alertmanager's own types, as Grafana does.
func (o *own) decodeTime(n *yaml.Node, key string, into any, example string) {
	err := n.Decode(into)
	if err == nil {
		return
	}
	cause := err.Error()
	if strings.HasPrefix(cause, "yaml:") || strings.HasPrefix(cause, "strconv.") {
		cause = "this has the wrong form"
	}
	o.fail(n, "%s: %s; write it like %s", key, cause, example)
}
