package app

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// checkCluster finds what the app cannot have in a cluster.
func checkCluster(s *spec.Spec, c plan.Component, report plan.Report) {
	onTheEdge := c.Route != nil && c.Route.Exposure == plan.Edge
	switch {
	case c.Service != nil && strings.IndexFunc(c.Service.Name, unicode.IsDigit) == 0:
		report(spec.Path{"apps", c.Name, "service"},
			"no Service's name starts with a digit; give service.name, the one that leads to the app's port")
	case onTheEdge && plan.Text(c.Route.Host) == s.Internal:
		report(spec.Path{"apps", c.Name, "host"},
			"this is the name of the internal subdomain; set host to something else")
	}
	if app := s.Apps[c.Name]; app.Backup.Stop && s.Backup != nil && hasClusterForm(app) {
		report(spec.Path{"apps", c.Name, "backup", "stop"},
			"a cluster's nightly backup cannot stop an app; give it a dump and a load command instead")
	}
	if c.Client != nil && c.Client.WithoutPKCE {
		report(spec.Path{"apps", c.Name, "oidc", "pkce"},
			"a cluster demands PKCE of every client; put the app behind login: proxy, or let it use its own accounts")
	}
}

func hasClusterForm(app spec.App) bool {
	return app.Image != "" || app.Chart != nil || app.Manifests != ""
}

// warnOfSecretArguments finds each secret that the app is given on a command line.
func warnOfSecretArguments(g *plan.Graph, name string, app spec.App, report plan.Report) {
	for at, text := range app.Texts() {
		isArgument := slices.Contains([]string{"command", "args", "init", "local", "backup"}, at[0])
		if isArgument && holdsSecret(g, name, text) {
			report(spec.Path{"apps", name}, fmt.Sprintf("apps.%s.%s puts a secret in an argument list, "+
				"where ps shows it to everyone on the machine; pass it in env or a file", name, at))
		}
	}
}
