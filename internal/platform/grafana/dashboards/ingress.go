package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/croft/croft/internal/platform/measure"
)

func ingress() board {
	const (
		chosen = `job=~"$job"`
		// The other entry point has only probes and scrapes.
		entry = chosen + `,entrypoint="websecure"`
	)
	rate := func(counter, selector string) string {
		return measure.Rate("traefik_"+counter+"{"+selector+"}", "$__rate_interval")
	}
	all := rate("entrypoint_requests_total", entry)
	answered := func(codes string) string {
		const counter = `traefik_entrypoint_requests_total{` + entry
		return fmt.Sprintf(`sum(%s or 0 * %s})`, measure.Rate(counter+`,code=~"`+codes+`"}`, "5m"), counter)
	}
	failing := fmt.Sprintf(`sum by (service) (%s or 0 * %s)`,
		measure.Requests(chosen+`,code=~"5.."`), measure.Requests(chosen))
	daysLeft := `floor((min(max by (job, cn, sans) (traefik_tls_certs_not_after{` + chosen + `})) - time()) / 86400)`
	bytesIn := `sum by (job) (` + rate("entrypoint_requests_bytes_total", entry) + `)`
	bytesOut := `sum by (job) (` + rate("entrypoint_responses_bytes_total", entry) + `)`
	averageTime := fmt.Sprintf(`sum by (service) (%s) / sum by (service) (%s)`,
		measure.Named(rate("service_request_duration_seconds_sum", chosen)),
		measure.Named(rate("service_request_duration_seconds_count", chosen)))
	return board{
		name: "ingress", title: "Ingress",
		variables: []cog.Builder[dashboard.VariableModel]{list("job", "Ingress", "traefik_config_reloads_total")},
		panels: []panel{
			figure("Ingresses down", plain, `sum(1 - up{job=~"traefik-.*",`+chosen+`})`, badIfAny()),
			figure("Failing", share, answered("5..")+" / "+answered(".*"),
				steps([]string{"green", "orange", "red"}, 0.001, 0.05)),
			figure("Rate limited", requests, answered("429"), steps([]string{"green", "orange"}, 0.001)),
			figure("Requests", requests, answered(".*"), neutral()),
			figure("Open connections", plain, `sum(traefik_open_connections{`+entry+`})`, neutral()),
			figure("Days left on a certificate", plain, daysLeft, badBelow(14)),
			troubles(
				series{"(" + failing + ") > 0", "Failing: {{service}}"},
				series{`(min by (job) (up{job=~"traefik-.*",` + chosen + `})) < 1`, "Down: {{job}}"},
			),
			stacked(graph("Requests by answer", requests, series{"sum by (code) (" + all + ")", "{{code}}"})).
				Description("This includes what reaches no app: the login's redirects, " +
					"unknown hosts and the rate limit."),
			stacked(graph("Requests by service", requests,
				series{"sum by (service) (" + measure.Requests(chosen) + ")", "{{service}}"})),
			graph("Time to answer, on average", seconds, series{averageTime, "{{service}}"}),
			graph("Traffic", byteRate, series{bytesIn, "{{job}} in"}, series{bytesOut, "{{job}} out"}),
		},
	}
}
