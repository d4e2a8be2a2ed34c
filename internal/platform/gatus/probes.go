package gatus

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform/measure"
	"github.com/croft/croft/internal/spec"
)

// Gatus files a probe's history under its group and name, and deletes that of a probe which is no longer listed.

// StateInterval is the longest time between two probes of a component. With a scrape before it, and Gatus's cache and
// a page's refresh after it, a failure has to show within a minute.
const StateInterval = 10 * time.Second

// A failed connection has status 0, which passes any upper bound, so every probe asks for this as well.
const connected = "[CONNECTED] == true"

// Coverage says what the probes can tell.
type Coverage struct {
	// Probes is how many there are, the user's included.
	Probes int
	// Blind is set for a cluster whose own view of its workloads they cannot ask for.
	Blind bool
}

// Covers returns the coverage in a cluster, or else on one machine.
func Covers(s *spec.Spec, g *plan.Graph, inCluster bool) Coverage {
	return Coverage{Probes: len(probes(s, g, inCluster)), Blind: inCluster && !seesKubernetes(g)}
}

func probes(s *spec.Spec, g *plan.Graph, inCluster bool) []endpoint {
	var all []endpoint
	add := func(interval time.Duration, probes ...endpoint) {
		for _, probe := range probes {
			probe.Interval, probe.Client.IgnoreRedirect, probe.Client.Timeout = interval, true, 5*time.Second
			all = append(all, probe)
		}
	}
	componentProbes := supervisorProbes
	if inCluster {
		componentProbes = clusterProbes
	}
	add(min(s.Status.Interval, StateInterval), componentProbes(g)...)
	for _, c := range g.Expected() {
		if c.Route != nil {
			add(s.Status.Interval, routeProbes(c)...)
		}
	}
	// On one machine, what forwards a container's port accepts a connection whether or not the app listens.
	if inCluster {
		add(s.Status.Interval, portProbes(g)...)
	}
	for _, own := range s.Status.Endpoints {
		all = append(all, ownProbe(g, own))
	}
	return all
}

func groupOf(c *plan.Component) string {
	if c.App {
		return Apps
	}
	return Platform
}

// supervisorProbes ask the supervisor, which probes the backend then and there, and also knows what no port tells.
func supervisorProbes(g *plan.Graph) []endpoint {
	var all []endpoint
	for _, c := range g.Expected() {
		if hasProcess := c.App || c.Health != nil; hasProcess && c.Name != Name {
			all = append(all, endpoint{
				Name: c.Name, Group: groupOf(c), URL: plan.As(c.Name, "((state.url))"),
				Conditions: []string{connected, "[BODY] == ready"},
			})
		}
	}
	return all
}

// seesKubernetes reports whether the metrics store has the state of the cluster's objects.
func seesKubernetes(g *plan.Graph) bool {
	return g.Running(plan.MetricsStore) != nil && g.Has(measure.Scraper) && g.Has(measure.KubeState)
}

// clusterProbes ask each backend, and ask the metrics store for Kubernetes's view of each component. For a component
// with no port, that view stands in the backend's place.
func clusterProbes(g *plan.Graph) []endpoint {
	var backends, states []endpoint
	for _, c := range g.Components() {
		group := groupOf(c)
		if c.Health != nil && c.Name != Name {
			backends, group = append(backends, backendProbe(c)), Kubernetes
		}
		if seesKubernetes(g) {
			states = append(states, stateProbe(g, group, c.Name, measure.ComponentState(c)))
		}
	}
	if seesKubernetes(g) {
		// No app has a capital in its name.
		states = append(states,
			stateProbe(g, Platform, "Flux", measure.FluxState()),
			stateProbe(g, Platform, "Nodes", measure.NodesState(len(g.Site.Nodes))))
	}
	return append(backends, states...)
}

// formValue escapes only what has a meaning in a form, so that a query can still be read in the tree.
var formValue = strings.NewReplacer("%", "%25", "&", "%26", "+", "%2B", ";", "%3B")

func stateProbe(g *plan.Graph, group, name, query string) endpoint {
	return endpoint{
		Name: name, Group: group,
		// The step is how far back the store looks for a sample, and so how long a dead scraper goes unnoticed.
		URL:    g.Performer(plan.MetricsStore).URL() + "/api/v1/query?step=30s",
		Method: "POST", Body: "query=" + formValue.Replace(query),
		Headers:    map[string]plan.Text{"Content-Type": "application/x-www-form-urlencoded"},
		Conditions: []string{connected, "[BODY].data.result[0].metric.state == ready"},
		// The store's address would be taken for the component's.
		UI: endpointUI{HideHostname: true},
	}
}

// backendProbe is needed because the login answers for a route whether its backend lives or not.
func backendProbe(c *plan.Component) endpoint {
	probe := endpoint{Name: c.Name, Group: groupOf(c), Conditions: []string{connected}}
	backend := c.Backend(c.Health.Port)
	if c.NeedsFrontPageProbe() {
		backend = c.Backend(c.Route.Port)
	}
	probe.Client.Unverified = backend.Unverified
	switch {
	case backend.Scheme == plan.H2C: // Gatus does not speak it
		probe.URL = "tcp://" + backend.Address
	case c.NeedsFrontPageProbe():
		probe.URL = backend.URL() + "/"
		probe.Conditions = append(probe.Conditions, "[STATUS] < 500")
	case c.Health.Path != "":
		probe.URL = backend.URL() + plan.Literal(c.Health.Path)
		probe.Conditions = append(probe.Conditions, "[STATUS] < 400")
	default:
		probe.URL = "tcp://" + backend.Address
	}
	return probe
}

// routeProbes go by each real hostname, and so cover DNS, the router and the certificate.
func routeProbes(c *plan.Component) []endpoint {
	// An app may have nothing at its root, so only its text tells the 404 of an ingress without the route.
	path, answer := "", []string{"[STATUS] < 500", "[BODY] != 404 page not found"}
	switch {
	case c.Route.Login == plan.ProxyLogin:
		// Any other answer, a 200 above all, means that the login is not enforced.
		answer = []string{"[STATUS] == 302"}
	case c.Health != nil && c.Health.Port == c.Route.Port && c.Health.Path != "":
		path, answer = c.Health.Path, []string{"[STATUS] < 400"}
	}
	var probes []endpoint
	names := routeProbeNames(c)
	for i, url := range c.Route.URLs() {
		probes = append(probes, endpoint{
			Name: names[i], Group: Routes, URL: url + plan.Literal(cmp.Or(path, "/")),
			Conditions: slices.Concat([]string{connected}, answer, []string{"[CERTIFICATE_EXPIRATION] > 168h"}),
		})
	}
	return probes
}

// routeProbeNames names the probe of each hostname. Gatus does not start with two names that are the same once their
// dots are hyphens.
func routeProbeNames(c *plan.Component) []string {
	names, counts := []string{c.Name}, map[string]int{}
	for _, host := range c.Route.Hostnames()[1:] {
		name, key := c.Name+" @ "+host.String(), strings.ReplaceAll(host.String(), ".", "-")
		if host.Name == "" {
			name = c.Name + " @"
		}
		if counts[key]++; counts[key] > 1 {
			name += " (" + strconv.Itoa(counts[key]) + ")"
		}
		names = append(names, name)
	}
	return names
}
