package local

import "github.com/croft/croft/internal/health"

// Status describes a running platform.
type Status struct {
	// PID is the daemon's.
	PID        int               `json:"pid,omitempty"`
	Components health.Components `json:"components"`
	// DroppedLines counts the log lines that came faster than they could be kept.
	DroppedLines uint64 `json:"droppedLogLines"`
}
