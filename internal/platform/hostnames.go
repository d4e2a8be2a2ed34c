package platform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// checkComponentHosts refuses a host for a component that has no route, and one that another component has.
func checkComponentHosts(s *spec.Spec, definitions []plan.Definition, report func(spec.Path, string)) {
	routed := slices.DeleteFunc(slices.Clone(definitions), func(d plan.Definition) bool {
		return d.App || d.Route == nil
	})
	var names []string
	for _, d := range routed {
		names = append(names, d.Name)
	}
	for _, d := range definitions {
		at := spec.Path{"components", d.Name, "host"}
		if d.App || s.Components[d.Name].Host == "" {
			continue
		}
		if d.Route == nil {
			report(at, fmt.Sprintf("has no effect, since %s has no route; it is for %s",
				d.Name, strings.Join(names, ", ")))
			continue
		}
		if d.Route.Exposure == plan.Edge && plan.Text(d.Route.Host) == s.Internal {
			report(at, "this is the name of the internal subdomain; set host to something else")
		}
		for _, other := range routed {
			if other.Name != d.Name && other.Route.Hostnames()[0] == d.Route.Hostnames()[0] {
				report(at, fmt.Sprintf("%s already has the host %q; set host to something else",
					other.Name, d.Route.Host))
			}
		}
	}
}

// withLocalHostnames returns s's apps with each whole hostname moved under the domain of local, its [LocalForm].
func withLocalHostnames(s, local *spec.Spec) map[string]spec.App {
	apps := maps.Clone(s.Apps)
	for name, app := range apps {
		move := func(written string) string {
			if !strings.Contains(written, ".") {
				return written
			}
			return standIn(plan.ParseHostname(written, app.Expose, s.Domain, s.Internal), app.Expose, local)
		}
		app.Host, app.Hosts = move(app.Host), slices.Clone(app.Hosts)
		for i, host := range app.Hosts {
			app.Hosts[i] = move(host)
		}
		apps[name] = app
	}
	return apps
}

// standIn spells a name under the local domain. Another domain goes whole before the zone of its exposure.
func standIn(host plan.Hostname, exposure plan.Exposure, local *spec.Spec) string {
	if host.Zone == plan.OtherZone {
		host.Zone = exposure.Zone()
		// The stand-in for a public shop.in would be an internal name.
		if exposure == plan.Edge && strings.HasSuffix(host.Name, "."+string(local.Internal)) {
			host.Name += "-tld"
		}
	}
	return host.Spell(local.Domain, local.Internal)
}

// withLocalProviderHost returns s's components, with the host that is given to Pocket ID passed to Dex in its place.
func withLocalProviderHost(s *spec.Spec) map[string]spec.Component {
	const pocketID, dex = string(spec.PocketID), string(spec.Dex)
	components := maps.Clone(s.Components)
	if from, to := components[pocketID], components[dex]; from.Host != "" {
		to.Host, from.Host = from.Host, ""
		components[pocketID], components[dex] = from, to
	}
	return components
}

// withoutDistantUpstreams takes from apps the address of each upstream that is not on this machine.
func withoutDistantUpstreams(apps map[string]spec.App) {
	for name, app := range apps {
		if app.Upstream != nil && !(*plan.Upstream)(app.Upstream).IsLoopback() {
			app.Upstream = &spec.Upstream{}
			apps[name] = app
		}
	}
}
