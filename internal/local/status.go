package local

import (
	"slices"

	"github.com/croft/croft/internal/local/supervisor"
)

// The states of a component that has no process.
const (
	// Unavailable means that something it needs is missing from this machine.
	Unavailable supervisor.State = "unavailable"
	// ClusterOnly means that croft.yaml does not say how to run it here.
	ClusterOnly supervisor.State = "cluster-only"
)

// Status describes a running platform.
type Status struct {
	// PID is the daemon's.
	PID        int         `json:"pid,omitempty"`
	Components []Component `json:"components"`
	// DroppedLines counts the log lines that came faster than they could be kept.
	DroppedLines uint64 `json:"droppedLogLines"`
}

// A Component is one line of a Status.
type Component struct {
	Name  string           `json:"name"`
	State supervisor.State `json:"state"`
	URL   string           `json:"url,omitempty"`
	PID   int              `json:"pid,omitempty"`
	// Ports holds its ports on loopback, by name.
	Ports map[string]int `json:"ports,omitempty"`
	// Reason is the first cause of a state other than ready.
	Reason string `json:"reason,omitempty"`
}

// Any reports whether some component is in one of states.
func (s Status) Any(states ...supervisor.State) bool {
	return slices.ContainsFunc(s.Components, func(c Component) bool { return slices.Contains(states, c.State) })
}

// Healthy reports whether everything that can run here is ready.
func (s Status) Healthy() bool {
	return !s.Any(supervisor.Starting, supervisor.Failed)
}
