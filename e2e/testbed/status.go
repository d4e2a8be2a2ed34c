package testbed

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Status spells out status --json apart from croft's own types, so that a change to the format fails the tests.
type Status struct {
	Version    int         `json:"version"`
	CA         string      `json:"ca"`
	PID        int         `json:"pid"`
	Components []Component `json:"components"`
}

// A Component is one entry of a Status.
type Component struct {
	Name     string         `json:"name"`
	State    string         `json:"state"`
	URL      string         `json:"url"`
	PID      int            `json:"pid"`
	Ports    map[string]int `json:"ports"`
	Restarts int            `json:"restarts"`
	Reason   string         `json:"reason"`

	Published []PublishedPort `json:"published"`
}

// A PublishedPort is where one of a component's published ports answers.
type PublishedPort struct {
	Name     string `json:"name"`
	Protocol string `json:"protocol"`
	Host     string `json:"host"`
	Port     int    `json:"port"`
	Wanted   int    `json:"wanted"`
}

// Status runs croft status, whether or not the platform is healthy.
func (p *Platform) Status() Status {
	p.TB.Helper()
	args := []string{"status", "--json"}
	if p.Server != nil {
		args = append(args, p.flag())
	}
	r := p.Try("", args...)
	var s Status
	if err := json.Unmarshal([]byte(r.Stdout), &s); err != nil || s.Version != 1 {
		p.TB.Fatalf("status --json: %v\n%s%s", err, r.Stdout, r.Stderr)
	}
	return s
}

// Component returns the status of one component.
func (p *Platform) Component(name string) Component {
	p.TB.Helper()
	for _, c := range p.Status().Components {
		if c.Name == name {
			return c
		}
	}
	p.TB.Fatalf("status has no component %q", name)
	return Component{}
}

// URL returns the address at which the ingress serves a component.
func (p *Platform) URL(name string) string {
	p.TB.Helper()
	return p.Component(name).URL
}

// Direct returns the URL of a component's port, bypassing the ingress.
func (p *Platform) Direct(name, port string) string {
	p.TB.Helper()
	return fmt.Sprintf("http://127.0.0.1:%d", p.Component(name).Ports[port])
}

// PIDs returns the process id of each component that has one.
func (p *Platform) PIDs() map[string]int {
	p.TB.Helper()
	pids := map[string]int{}
	for _, c := range p.Status().Components {
		if c.PID != 0 {
			pids[c.Name] = c.PID
		}
	}
	return pids
}

// AwaitHealthy waits until croft status succeeds.
func (p *Platform) AwaitHealthy() {
	p.TB.Helper()
	Eventually(p.TB, "the platform is ready", func() error {
		if r := p.Try("", "status"); r.Code != 0 {
			return errors.New(r.Stdout + r.Stderr)
		}
		return nil
	})
}
