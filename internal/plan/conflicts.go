package plan

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/prose"
)

// reservedDatabases are the names that PostgreSQL keeps for a database or a role of its own.
var reservedDatabases = []string{"postgres", "template0", "template1", "public", "none"}

// checkHosts finds a name that two routes have, even on different ingresses: DNS can lead it to only one.
func (g *Graph) checkHosts() []*Error {
	var mistakes []*Error
	owners := map[Hostname]string{}
	for _, c := range g.Components() {
		if c.Route == nil {
			continue
		}
		for i, host := range c.Route.Hostnames() {
			owner, taken := owners[host]
			if !taken {
				owners[host] = c.Name
				continue
			}
			reason := fmt.Sprintf("%s already has the host %q; set host to something else", owner, host)
			if owner == c.Name {
				reason = fmt.Sprintf("this is the host %q a second time; remove one", host)
			}
			mistakes = append(mistakes, &Error{Component: c.Name, Key: HostKey, Item: i, Message: reason})
		}
	}
	return mistakes
}

func (g *Graph) checkDatabases() []*Error {
	var mistakes []*Error
	owners := map[string]string{}
	for _, c := range g.Components() {
		if c.Database == nil {
			continue
		}
		name := c.DatabaseName()
		switch owner, taken := owners[name]; {
		case slices.Contains(reservedDatabases, name):
			reason := fmt.Sprintf("PostgreSQL reserves the name %q; rename the app", name)
			mistakes = append(mistakes, &Error{Component: c.Name, Key: "database", Message: reason})
		case taken:
			reason := fmt.Sprintf("%s and %s would share the database %q, since names drop their hyphens; rename one",
				owner, c.Name, name)
			mistakes = append(mistakes, &Error{Component: c.Name, Key: "database", Message: reason})
		default:
			owners[name] = c.Name
		}
	}
	return mistakes
}

// checkRequirements finds what is needed but missing or turned off.
func (g *Graph) checkRequirements() []*Error {
	var mistakes []*Error
	users := map[*Component][]string{}
	for _, c := range g.Components() {
		var required []*Component
		for _, role := range c.roles() {
			performer := g.Performer(role)
			if performer == nil {
				reason := fmt.Sprintf("needs the %s, and the platform has none", role)
				mistakes = append(mistakes, &Error{Component: c.Name, Message: reason})
				continue
			}
			required = append(required, performer)
		}
		for _, name := range c.Calls {
			other, err := g.lookup(name)
			if err == nil && !other.HasMainPort() {
				err = fmt.Errorf("%s has no port to call", name)
			}
			if err != nil {
				mistakes = append(mistakes, &Error{Component: c.Name, Key: "calls", Message: err.Error()})
				continue
			}
			required = append(required, other)
		}
		for _, other := range required {
			if other.Off && !slices.Contains(users[other], c.Name) {
				users[other] = append(users[other], c.Name)
			}
		}
	}
	for _, c := range g.declared {
		if len(users[c]) > 0 {
			message := fmt.Sprintf("%s cannot be turned off: it is needed by %s", c.Name, prose.List(users[c]))
			mistakes = append(mistakes, &Error{Component: c.Name, Key: "enabled", Message: message})
		}
	}
	return mistakes
}

// roles lists the roles that c's declaration relies on.
func (c *Component) roles() []Role {
	roles := slices.Clone(c.Needs)
	if c.Database != nil {
		roles = append(roles, DatabaseServer)
	}
	if c.Client != nil {
		roles = append(roles, IdentityProvider)
	}
	if c.Route != nil {
		roles = append(roles, c.Route.Exposure.Ingress())
		if c.Route.Login == ProxyLogin {
			roles = append(roles, LoginGate)
		}
	}
	return roles
}
