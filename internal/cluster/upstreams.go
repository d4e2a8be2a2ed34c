package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A probeResult is what the status page, Gatus, keeps of one probe.
type probeResult struct {
	Success   bool
	Status    int
	Errors    []string
	Timestamp time.Time
}

// staleAfter is many times the interval of the probes, so that the clocks may differ.
const staleAfter = 10 * time.Minute

// examineUpstreams says in each upstream's row what the status page last found. This machine may have no way to the
// server, and Flux knows only that its route is applied.
func (c *Client) examineUpstreams(ctx context.Context, p *plan.Plan, s *snapshot, rows health.Components) {
	for i := range rows {
		row := &rows[i]
		if component := p.Component(row.Name); component == nil || component.Upstream() == nil {
			continue
		}
		if row.State == health.Ready {
			result, err := c.lastProbe(ctx, p, s, row.Name)
			row.State, row.Reason = judgeUpstream(result, err)
		}
	}
}

func judgeUpstream(result probeResult, unknown error) (health.State, string) {
	switch {
	case unknown != nil:
		return health.Unavailable, "it has its route, but whether the server answers is not known: " + unknown.Error()
	case result.Success:
		return health.Ready, ""
	case len(result.Errors) > 0:
		return health.Failed, "the upstream does not answer: " + prose.OneLine(strings.Join(result.Errors, "; "))
	}
	return health.Failed, fmt.Sprintf("the upstream answers %d", result.Status)
}

func (c *Client) lastProbe(ctx context.Context, p *plan.Plan, s *snapshot, app string) (probeResult, error) {
	at := slices.IndexFunc(p.Units, func(unit plan.Unit) bool { return unit.Watcher })
	if at < 0 {
		return probeResult{}, errors.New("the status page, which would probe it, is turned off")
	}
	watcher := p.Units[at]
	at = slices.IndexFunc(s.pods, func(pod corev1.Pod) bool {
		return runsWorkload(pod, watcher.Namespace) && podReady(pod)
	})
	if at < 0 {
		return probeResult{}, fmt.Errorf("%s, which probes it, is not ready", watcher.Name)
	}
	client := &http.Client{Timeout: kubeapi.RequestTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return c.api.Forward(ctx, &s.pods[at], watcher.Ports[0].Number)
		},
	}}
	return askStatusPage(ctx, client, "http://"+watcher.Name, app)
}

// askStatusPage returns the newest result of an app's direct probe.
func askStatusPage(ctx context.Context, client *http.Client, page, app string) (probeResult, error) {
	url := page + "/api/v1/endpoints/apps_" + app + "/statuses?page=1&pageSize=1"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return probeResult{}, err
	}
	response, err := client.Do(request)
	if err != nil {
		return probeResult{}, fmt.Errorf("ask the status page: %w", err)
	}
	defer response.Body.Close()
	var probe struct{ Results []probeResult }
	// A probe that has not run yet has a 404 in plain text.
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&probe) != nil || len(probe.Results) == 0 {
		return probeResult{}, errors.New("the status page has not probed it yet")
	}
	newest := probe.Results[len(probe.Results)-1]
	if time.Since(newest.Timestamp) > staleAfter {
		return probeResult{}, errors.New("the status page has no recent result")
	}
	return newest, nil
}
