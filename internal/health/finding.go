package health

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A Finding is what an audit has found wrong with a component, though its probes may pass.
type Finding struct {
	Component string `json:"component"`
	Reason    string `json:"reason"`
	// Transient marks one that comes and goes with the load, and that is no fault of an edit.
	Transient bool `json:"transient"`
}

// ParseFindings reads an audit's output, which has a JSON object on each line.
func ParseFindings(output string) ([]Finding, error) {
	var findings []Finding
	for line := range strings.Lines(output) {
		var finding Finding
		if err := json.Unmarshal([]byte(line), &finding); err != nil {
			return nil, fmt.Errorf("read a finding: %w", err)
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// Fail marks the component of each finding as failed. The finding goes before any reason that it had, being the
// likelier cause.
func (cs Components) Fail(findings []Finding) {
	for _, finding := range findings {
		i := slices.IndexFunc(cs, func(c Component) bool { return c.Name == finding.Component })
		if i >= 0 {
			cs[i].State = Failed
			cs[i].Reason = strings.TrimSuffix(finding.Reason+"; "+cs[i].Reason, "; ")
		}
	}
}
