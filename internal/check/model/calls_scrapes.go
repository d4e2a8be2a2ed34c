package model

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/croft/croft/internal/check/charts"
	"github.com/croft/croft/internal/fluxbuild"
)

const victoriaGroup = ".operator.victoriametrics.com"

// ScrapeCalls lists the connections that monitors ask for.
func (c *Cluster) ScrapeCalls() []NetCall {
	n := c.Network()
	var calls []NetCall
	monitors := c.OfType("ServiceMonitor."+charts.MonitoringGroup, "PodMonitor."+charts.MonitoringGroup,
		"VMServiceScrape"+victoriaGroup, "VMPodScrape"+victoriaGroup)
	for _, o := range monitors {
		from, why := n.withRole(o.Target, scraperRole), o.String()+" scrapes"
		selector := selectorFrom(o.Get("spec", "selector"))
		for _, space := range n.monitored(o) {
			services, _ := space.services.Find(selector)
			for _, endpoint := range o.Select("spec.endpoints.*") {
				port := endpoint.Get("port")
				for _, s := range services {
					if port.Exists() {
						calls = append(calls, callTo(s, port.Text(), port, why, from)...)
					} else {
						calls = append(calls, podCalls(s.pods, endpoint.Get("targetPort"), why, from)...)
					}
				}
			}
			for _, endpoint := range o.Select("spec.podMetricsEndpoints.*") {
				pods, _ := space.Pods.Find(selector)
				port := firstWritten(endpoint.Get("port"), endpoint.Get("portNumber"), endpoint.Get("targetPort"))
				calls = append(calls, podCalls(pods, port, why, from)...)
			}
		}
	}
	configs := c.OfType("ScrapeConfig."+charts.MonitoringGroup,
		"VMScrapeConfig"+victoriaGroup, "VMStaticScrape"+victoriaGroup)
	for _, o := range configs {
		targets := append(o.Select("spec.staticConfigs.*.targets.*"), o.Select("spec.targetEndpoints.*.targets.*")...)
		for _, target := range targets {
			calls = append(calls, n.callsIn(addressesIn(target, false), o, n.withRole(o.Target, scraperRole))...)
		}
	}
	return calls
}

// monitored returns the namespaces that a monitor looks in, and that have policies.
func (n *Network) monitored(o *fluxbuild.Object) []*NetSpace {
	var spaces []*NetSpace
	if o.Get("spec", "namespaceSelector", "any").True() {
		spaces = slices.Clone(n.Ordered)
	} else if names := ScalarsOf(o.Get("spec", "namespaceSelector", "matchNames")); len(names) == 0 {
		spaces = append(spaces, n.Space(o.Target, o.Namespace))
	} else {
		for _, name := range names {
			spaces = append(spaces, n.Space(o.Target, name))
		}
	}
	return slices.DeleteFunc(spaces, func(space *NetSpace) bool {
		return space.Target != o.Target || len(space.Policies) == 0
	})
}

// podCalls returns a call to each set of pods that declares a port, given by name or number.
func podCalls(sets []*PodSet, port fluxbuild.Value, why string, from []*PodSet) []NetCall {
	var calls []NetCall
	for _, s := range sets {
		for _, own := range s.Ports {
			if port.Exists() && (port.Text() == own.name || port.Text() == strconv.Itoa(own.Number)) {
				calls = append(calls, NetCall{port, why, from, "the pods of " + s.By.String(), []PodEnd{{s, own}}})
			}
		}
	}
	return calls
}

// discoveryCalls reads the jobs of a Prometheus configuration that find the pods of named namespaces by a port alone.
func (n *Network) discoveryCalls(text fluxbuild.Value, from *PodSet) []NetCall {
	documents, _ := text.Documents()
	var calls []NetCall
	for _, document := range documents {
		for _, job := range document.Select("scrape_configs.*") {
			port := scrapedPort(job)
			for _, discovery := range job.Select("kubernetes_sd_configs.*") {
				findsOtherPods := discovery.Get("selectors").Exists() || discovery.Get("api_server").Exists()
				if discovery.Get("role").Text() != "pod" || findsOtherPods {
					continue
				}
				for _, namespace := range ScalarsOf(discovery.Get("namespaces", "names")) {
					pods, _ := n.Space(from.Target, namespace).Pods.Find(nil)
					calls = append(calls, podCalls(pods, port, from.By.String()+" scrapes", []*PodSet{from})...)
				}
			}
		}
	}
	return calls
}

// scrapedPort returns the port to which a job's relabelling narrows the pods. It is absent if the job does more than
// that.
func scrapedPort(job fluxbuild.Value) fluxbuild.Value {
	var port fluxbuild.Value
	for _, step := range job.Select("relabel_configs.*") {
		source := ScalarsOf(step.Get("source_labels"))
		switch action := cmp.Or(step.Get("action").Text(), "replace"); {
		case action == "labelmap", action == "replace" && step.Get("target_label").Text() != "__address__":
		case action != "keep" || len(source) != 1:
			return fluxbuild.Value{}
		case source[0] == "__meta_kubernetes_pod_container_port_number",
			source[0] == "__meta_kubernetes_pod_container_port_name":
			port = step.Get("regex")
		case source[0] != "__meta_kubernetes_pod_phase":
			return fluxbuild.Value{}
		}
	}
	return port
}
