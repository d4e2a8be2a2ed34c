package local

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/supervisor"
)

// An upstreamProbe tells whether a server works that croft does not run.
type upstreamProbe struct {
	URL    string
	Verify bool `json:",omitempty"`
	// FailsFrom is the lowest status that counts as a failure.
	FailsFrom int
}

// addUpstream returns the row of a unit that is only a route, and adds the probe of its server.
func (e *expander) addUpstream(desired *desiredState) health.Component {
	row := health.Component{Name: e.unit.Name, State: health.Ready}
	row.URL, row.OtherURLs = e.urls()
	upstream := e.unit.Upstream()
	if upstream.IsStandIn() {
		row.Note = "a stand-in page, since croft up contacts no other machine"
		return row
	}
	probe := upstreamProbe{upstream.URL + e.unit.Health.Path, upstream.Verify, http.StatusBadRequest}
	if e.unit.NeedsFrontPageProbe() {
		probe.URL, probe.FailsFrom = upstream.URL+"/", http.StatusInternalServerError
	}
	if desired.Upstreams == nil {
		desired.Upstreams = map[string]upstreamProbe{}
	}
	desired.Upstreams[e.unit.Name] = probe
	return row
}

// examineUpstreams fails the row of each upstream that does not answer. An up does not wait for those.
func (d *daemon) examineUpstreams(ctx context.Context, rows health.Components) {
	d.mu.Lock()
	probes := d.desired.Upstreams
	d.mu.Unlock()
	var asking sync.WaitGroup
	for i := range rows {
		if probe, isUpstream := probes[rows[i].Name]; isUpstream {
			asking.Go(func() {
				if err := probe.ask(ctx); err != nil {
					rows[i].State, rows[i].Reason = health.Failed, err.Error()
				}
			})
		}
	}
	asking.Wait()
}

func (p upstreamProbe) ask(ctx context.Context) error {
	status, err := supervisor.Page{URL: p.URL, Verify: p.Verify}.Status(ctx)
	if err != nil {
		return fmt.Errorf("the upstream does not answer: %w", err)
	}
	if status >= p.FailsFrom {
		return fmt.Errorf("the upstream answers %d at %s", status, p.URL)
	}
	return nil
}
