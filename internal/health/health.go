// Package health is how either target describes its components.
package health

import "slices"

// State is where a component is in its life.
type State string

// The states.
const (
	Starting State = "starting"
	Ready    State = "ready"
	// Failed means that it does not work, or that something it needs does not. Attempts go on.
	Failed State = "failed"
	// Unavailable means that something it needs is missing from this machine.
	Unavailable State = "unavailable"
	// ClusterOnly means that croft.yaml does not say how to run it on this machine.
	ClusterOnly State = "cluster-only"
	// Stopped means that croft up was asked to run other apps.
	Stopped State = "stopped"
)

// A Component is one line of a status.
type Component struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	URL   string `json:"url,omitempty"`
	// OtherURLs holds its route's addresses besides URL.
	OtherURLs []string `json:"otherURLs,omitempty"`
	PID       int      `json:"pid,omitempty"`
	// Ports holds its ports on loopback, by name.
	Ports map[string]int `json:"ports,omitempty"`
	// Published lists those of its ports that croft.yaml publishes.
	Published []PublishedPort `json:"published,omitempty"`
	// Restarts counts how often its program has ended and been started again.
	Restarts int `json:"restarts,omitempty"`
	// Reason is the first cause of a state other than ready.
	Reason string `json:"reason,omitempty"`
	// Note says how a component that is ready differs from what croft.yaml describes.
	Note string `json:"note,omitempty"`
}

// A PublishedPort says where a port answers that has no ingress or login before it.
type PublishedPort struct {
	Name string `json:"name"`
	// Protocol is "tcp" or "udp".
	Protocol string `json:"protocol"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
	// Wanted is the number in croft.yaml, which Port differs from if that could not be had.
	Wanted int `json:"wanted"`
	// Relayed is set for a server's port at which the app does not see its clients' addresses.
	Relayed bool `json:"relayed,omitempty"`
}

// Components is a platform's components.
type Components []Component

// Any reports whether some component is in one of states.
func (cs Components) Any(states ...State) bool {
	return slices.ContainsFunc(cs, func(c Component) bool { return slices.Contains(states, c.State) })
}

// Healthy reports whether everything that can run is ready.
func (cs Components) Healthy() bool {
	return !cs.Any(Starting, Failed)
}
