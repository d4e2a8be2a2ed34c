package gatus

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
)

// portProbes connect to each TCP port of an app that its backend's probe does not. A UDP port has none: Gatus takes
// silence for an answer, so that probe could not fail.
func portProbes(g *plan.Graph) (all []endpoint) {
	for _, c := range g.Components() {
		if !c.App {
			continue
		}
		probed := map[string]bool{}
		if c.Health != nil {
			port, _ := c.Port(c.Health.Port)
			probed[portProbeName(c, port)] = true
		}
		for _, port := range c.Ports {
			name := portProbeName(c, port)
			if port.Protocol != plan.TCP || probed[name] {
				continue
			}
			probed[name] = true
			all = append(all, endpoint{
				Name: name, Group: Ports, URL: "tcp://" + c.Address(port.Name), Conditions: []string{connected},
			})
		}
	}
	return all
}

// portProbeName does not say "wiki.db", which Gatus would file with an app named wiki-db.
func portProbeName(c *plan.Component, port plan.Port) string {
	if port.Workload == "" {
		return fmt.Sprintf("%s:%d", c.Name, port.Number)
	}
	return fmt.Sprintf("%s:%d (%s)", c.Name, port.Number, port.Workload)
}
