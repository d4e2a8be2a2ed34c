package postgres

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

var (
	//go:embed tenant.sql
	tenantSQL string
	//go:embed extensions.sh
	extensionsScript string
	//go:embed extensions.sql
	extensionsSQL string
	//go:embed audit.sql
	auditSQL string
)

func tenants(g *plan.Graph) []*plan.Component {
	return slices.DeleteFunc(g.Components(), func(c *plan.Component) bool { return c.Database == nil })
}

// collation returns what a database with a locale sorts by. C.UTF-8 sorts as C does, and C needs no library, whose
// update could change the order under an index.
func collation(locale string) string {
	if locale == plan.UnicodeLocale {
		return "C"
	}
	return locale
}

// set returns the line that gives a psql variable its value. No name, locale or extension holds a quote or a backslash.
func set(variable string, value any) string { return fmt.Sprintf("\\set %s '%v'\n", variable, value) }

// setup returns the steps that give each tenant its role, its database and its extensions.
func setup(g *plan.Graph) []plan.Step {
	roles := plan.Step{Command: []plan.Text{"psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"}}
	var extensions []plan.Step
	for _, c := range tenants(g) {
		locale := g.DatabaseLocale(c)
		// Passwords are letters and digits.
		roles.Stdin += plan.As(c.Name, "\\set password ((database.password))\n") + plan.Literal(
			set("name", c.DatabaseName())+set("connections", connectionLimit(c))+
				set("collate", collation(locale))+set("ctype", locale)+tenantSQL)
		if len(c.Database.Extensions) > 0 {
			extensions = append(extensions, plan.Step{
				Command: []plan.Text{"/bin/sh", "((files.extensions.sh))", plan.Literal(c.DatabaseName())},
				Stdin:   plan.Literal(set("extensions", strings.Join(c.Database.Extensions, ",")) + extensionsSQL),
			})
		}
	}
	return append([]plan.Step{roles}, extensions...)
}

// audit finds the tenants that are at their limit of connections, or lack the locale that they ask for.
func audit(g *plan.Graph) *plan.Audit {
	var script strings.Builder
	for _, c := range tenants(g) {
		remedy := "restart it"
		if c.App {
			remedy = "raise apps." + c.Name + ".database.connections, or restart it if it leaks them"
		}
		script.WriteString(set("component", c.Name) + set("name", c.DatabaseName()) +
			set("locale", c.Database.Locale) + set("remedy", remedy) + auditSQL)
	}
	return &plan.Audit{Stdin: script.String(), Command: []string{
		"psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1", "--dbname=postgres",
	}}
}
