package alerts

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// always names the mute timing for what has no receiver. Every route has to name one, and Grafana refuses an empty one.
const always = prefix + "always"

type route struct {
	Receiver string      `yaml:"receiver,omitempty"`
	Matchers [][3]string `yaml:"object_matchers,omitempty,flow"`
	GroupBy  []string    `yaml:"group_by,omitempty,flow"`
	Wait     string      `yaml:"group_wait,omitempty"`
	Interval string      `yaml:"group_interval,omitempty"`
	Repeat   string      `yaml:"repeat_interval,omitempty"`
	Muted    []string    `yaml:"mute_time_intervals,omitempty,flow"`
	Continue bool        `yaml:"continue,omitempty"`
	Routes   []route     `yaml:"routes,omitempty"`
}

type muteTime struct {
	Name      string     `yaml:"name"`
	Intervals []interval `yaml:"time_intervals"`
}

type interval struct {
	Times []map[string]string `yaml:"times,flow"`
}

func watchdogRoute(receivers spec.Alerts) route {
	watchdog := route{Matchers: [][3]string{{"alertname", "=", plan.WatchdogAlert}}, Muted: []string{always}}
	if receivers.Heartbeat != "" {
		watchdog.Receiver, watchdog.Muted = heartbeat, nil
		watchdog.Wait, watchdog.Interval, watchdog.Repeat = "0s", "1m", "1m"
	}
	return watchdog
}

// policies returns the platform's tree, or puts the watchdog's route first in the user's own.
func policies(receivers spec.Alerts, own *yaml.Node) *file {
	watchdog := watchdogRoute(receivers)
	allDay := []map[string]string{{"start_time": "00:00", "end_time": "24:00"}}
	f := &file{MuteTimes: []muteTime{{always, []interval{{allDay}}}}}
	root := route{
		GroupBy:  []string{"alertname"},
		Wait:     "1m",
		Interval: "5m",
		Repeat:   "12h",
		Routes:   []route{watchdog},
	}
	names := ContactPoints(receivers)
	switch {
	case own != nil:
		first, routes := new(yaml.Node), field(own, "routes")
		_ = first.Encode(watchdog) // it holds only strings
		if routes == nil {
			routes = new(yaml.Node)
			own.Content = append(own.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "routes"}, routes)
		}
		*routes = yaml.Node{Kind: yaml.SequenceNode, Content: slices.Insert(routes.Content, 0, first)}
	case len(names) == 1:
		root.Receiver = names[0]
		f.Policies = []route{root}
	case len(names) > 1:
		// An alert that a route below matches does not go to the root's contact point.
		root.Receiver = names[0]
		for _, name := range names {
			root.Routes = append(root.Routes, route{Receiver: name, Continue: true})
		}
		f.Policies = []route{root}
	case receivers.Heartbeat != "":
		root.Receiver, root.Routes = heartbeat, append(root.Routes, route{Muted: []string{always}})
		f.Policies = []route{root}
	default:
		f.ResetPolicies = []int{org}
	}
	return f
}
