package alerts

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// The contact points, and the variables that hold their addresses.
const (
	slack, slackVariable         = "slack", "SLACK_URL"
	heartbeat, heartbeatVariable = "heartbeat", "HEARTBEAT_URL"
)

// always names the mute timing for what has no receiver. Every route has to name one, and Grafana refuses an empty one.
const always = prefix + "always"

// Env returns the variables that the files use.
func Env(receivers spec.Alerts) map[string]plan.Text {
	env := map[string]plan.Text{}
	addresses := map[string]plan.Text{slackVariable: receivers.Slack, heartbeatVariable: receivers.Heartbeat}
	for name, address := range addresses {
		if address != "" {
			env[name] = address
		}
	}
	return env
}

type contactPoint struct {
	Name      string     `yaml:"name"`
	Receivers []receiver `yaml:"receivers"`
}

type receiver struct {
	UID       string            `yaml:"uid"`
	Type      string            `yaml:"type"`
	NoResolve bool              `yaml:"disableResolveMessage,omitempty"`
	Settings  map[string]string `yaml:"settings"`
}

type route struct {
	Receiver string      `yaml:"receiver,omitempty"`
	Matchers [][3]string `yaml:"object_matchers,omitempty,flow"`
	GroupBy  []string    `yaml:"group_by,omitempty,flow"`
	Wait     string      `yaml:"group_wait,omitempty"`
	Interval string      `yaml:"group_interval,omitempty"`
	Repeat   string      `yaml:"repeat_interval,omitempty"`
	Muted    []string    `yaml:"mute_time_intervals,omitempty,flow"`
	Routes   []route     `yaml:"routes,omitempty"`
}

type muteTime struct {
	Name      string     `yaml:"name"`
	Intervals []interval `yaml:"time_intervals"`
}

type interval struct {
	Times []map[string]string `yaml:"times,flow"`
}

func contactPoints(receivers spec.Alerts) *file {
	f := new(file)
	add := func(name string, address plan.Text, r receiver) {
		r.UID = prefix + name
		if address == "" {
			// Grafana passes over a uid that it does not have.
			f.DeleteContactPoints = append(f.DeleteContactPoints, deletion{org, r.UID})
		} else {
			f.ContactPoints = append(f.ContactPoints, contactPoint{name, []receiver{r}})
		}
	}
	add(slack, receivers.Slack, receiver{Type: "slack", Settings: map[string]string{"url": "$" + slackVariable}})
	// The message that the watchdog has stopped would count as a sign of life.
	add(heartbeat, receivers.Heartbeat, receiver{
		Type: "webhook", NoResolve: true, Settings: map[string]string{"url": "$" + heartbeatVariable},
	})
	return f
}

func watchdogRoute(receivers spec.Alerts) route {
	watchdog := route{Matchers: [][3]string{{"alertname", "=", "Watchdog"}}, Muted: []string{always}}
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
		Receiver: slack,
		GroupBy:  []string{"alertname"},
		Wait:     "1m",
		Interval: "5m",
		Repeat:   "12h",
		Routes:   []route{watchdog},
	}
	switch {
	case own != nil:
		first, routes := new(yaml.Node), field(own, "routes")
		_ = first.Encode(watchdog) // it holds only strings
		if routes == nil {
			routes = new(yaml.Node)
			own.Content = append(own.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "routes"}, routes)
		}
		*routes = yaml.Node{Kind: yaml.SequenceNode, Content: slices.Insert(routes.Content, 0, first)}
	case receivers.Slack != "":
		f.Policies = []route{root}
	case receivers.Heartbeat != "":
		root.Receiver, root.Routes = heartbeat, append(root.Routes, route{Muted: []string{always}})
		f.Policies = []route{root}
	default:
		f.ResetPolicies = []int{org}
	}
	return f
}
