package platform

import (
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// Gaps says what data of a cluster's no backup covers, and whether its alerts reach nobody.
func Gaps(s *spec.Spec, g *plan.Graph) (gaps []string) {
	var uncovered []string
	for _, c := range g.Components() {
		for _, volume := range c.Volumes {
			if c.App && !volume.Backup && !volume.Scratch || volume.Whole {
				uncovered = append(uncovered, describe(c, volume))
			}
		}
		if app := s.Apps[c.Name]; c.App && (app.Chart != nil || app.Manifests != "") {
			uncovered = append(uncovered, "any claim that "+c.Name+" makes itself")
		}
	}
	switch {
	case g.Running(plan.BackupOperator) == nil:
		gaps = append(gaps, "no backup covers any database or volume; see backup in croft.yaml")
	case uncovered != nil:
		gaps = append(gaps, "no backup covers "+strings.Join(uncovered, ", "))
	}
	ownPolicy := slices.ContainsFunc(s.Extras.Alerts, func(file spec.Extra) bool { return strings.Contains(file.Content, "policies:") })
	switch {
	case g.Running(plan.Dashboards) == nil:
		gaps = append(gaps, "there are no alerts while grafana is turned off")
	case s.Monitoring.Alerts.Slack == "" && !ownPolicy:
		gaps = append(gaps, "no alert has a receiver; see monitoring.alerts in croft.yaml")
	}
	return gaps
}

func describe(c *plan.Component, volume plan.Volume) string {
	if volume.Whole {
		return "the remote " + volume.Remote
	}
	return "the volume " + volume.Name + " of " + c.Name
}
