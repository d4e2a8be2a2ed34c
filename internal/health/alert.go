package health

import "time"

// An Alert is one that is firing. It has no bearing on any component's state.
type Alert struct {
	// Name is its rule's.
	Name     string `json:"name"`
	Severity string `json:"severity,omitempty"`
	// App is empty for an alert that is about no app.
	App         string `json:"app,omitempty"`
	Summary     string `json:"summary"`
	Description string `json:"description,omitempty"`
	// Since is when its condition began to hold.
	Since time.Time `json:"since"`
}
