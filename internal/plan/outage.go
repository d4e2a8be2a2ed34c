package plan

import "slices"

// An Outage is what stops working while one component is down.
type Outage struct {
	// Broken lists the components that need its database, or call one that is broken.
	Broken []string
	// LockedOut lists the routes that nobody new can sign in to.
	LockedOut []string
	// Unreachable lists the routes that have no ingress.
	Unreachable []string
}

// Outage returns what a component takes down with it.
func (p *Plan) Outage(name string) Outage {
	down := map[string]bool{name: true}
	isDown := func(role Role) bool { return p.byRole[role] != nil && down[p.byRole[role].Name] }
	for grew := true; grew; {
		grew = false
		for _, unit := range p.Units {
			// The platform's own components call each other to watch or to route, and outlive what they call.
			calls := unit.App && slices.ContainsFunc(unit.Reaches, func(call Call) bool { return down[call.Component] })
			if !down[unit.Name] && (calls || unit.Database != nil && isDown(DatabaseServer)) {
				down[unit.Name], grew = true, true
			}
		}
	}
	signInIsDown := isDown(IdentityProvider) || isDown(EdgeIngress)
	var outage Outage
	for _, unit := range p.Units {
		if down[unit.Name] && unit.Name != name {
			outage.Broken = append(outage.Broken, unit.Name)
		}
		switch route := unit.Route; {
		case route == nil || unit.Name == name:
		case isDown(route.Exposure.Ingress()), isDown(p.Site.Entrance(route.Exposure)):
			outage.Unreachable = append(outage.Unreachable, unit.Name)
		case route.Login != NoLogin && signInIsDown, route.Login == ProxyLogin && isDown(LoginGate):
			outage.LockedOut = append(outage.LockedOut, unit.Name)
		}
	}
	return outage
}
