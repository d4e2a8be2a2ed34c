package grafana

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/grafana/alerts"
	"github.com/croft/croft/internal/spec"
)

// checkVariables finds the user's variables that would replace croft's own.
func checkVariables(s *spec.Spec, report plan.Report) {
	for variable := range s.Monitoring.Alerts.Env {
		if ownEnv[variable] != "" || alerts.Env(s.Monitoring.Alerts)[variable] != "" {
			report(spec.Path{"monitoring", "alerts", "env", variable}, "croft sets this variable itself")
		}
	}
}

// reportGaps says whether the alerts reach nobody.
func reportGaps(s *spec.Spec, g *plan.Graph, report plan.Report) {
	at := spec.Path{"monitoring", "alerts"}
	mentions := func(text string) bool {
		return slices.ContainsFunc(s.Extras.Alerts, func(file spec.Extra) bool {
			return strings.Contains(file.Content, text)
		})
	}
	switch {
	case !g.Has(name):
		report(at, "there are no alerts while grafana is turned off")
	case mentions("policies:"):
		for _, point := range alerts.ContactPoints(s.Monitoring.Alerts) {
			if !mentions(point) {
				report(at, fmt.Sprintf("%s gets no alert, since the policies in alerts/ do not name it", point))
			}
		}
	case !s.Monitoring.Alerts.Receivers().AlertsAnyone():
		report(at, "no alert has a receiver; see monitoring.alerts in croft.yaml")
	}
}
