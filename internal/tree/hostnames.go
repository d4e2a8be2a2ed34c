package tree

import (
	"fmt"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/secrets"
)

// checkHostnames finds a name that was taken for another zone's, because the domain or the internal label is a secret.
// It could then shadow another name unnoticed, and would give the secret away.
func (c Cluster) checkHostnames(values secrets.Values) error {
	site := c.DisclosedSite(values)
	for _, unit := range c.Plan.Units {
		if unit.Route == nil {
			continue
		}
		for _, host := range unit.Route.Hostnames() {
			whole := host.Spell(site.Domain, site.Internal)
			if plan.ParseHostname(whole, unit.Route.Exposure, site.Domain, site.Internal) != host {
				return fmt.Errorf("%s has a host that spells out the domain or the internal label, which is a secret; "+
					"write only its first label or %q, or give it another name", unit.Name, plan.Apex)
			}
		}
	}
	return nil
}
