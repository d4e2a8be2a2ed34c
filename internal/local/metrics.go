package local

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/health"
)

// metricsPath is where the daemon reports what the alerts need to know of it, in Prometheus's text format.
const metricsPath = "/metrics"

// A verdict says whether a component works.
type verdict int

const (
	// waiting is for one that is starting, or that croft has stopped on purpose.
	waiting verdict = iota
	working
	broken
)

func (d *daemon) serveMetrics(w http.ResponseWriter, r *http.Request) {
	d.mu.Lock()
	desired := d.desired
	d.mu.Unlock()
	labelsOf := func(component string) string {
		if slices.Contains(desired.Apps, component) {
			return fmt.Sprintf("component=%q,app=%[1]q", component)
		}
		return fmt.Sprintf("component=%q", component)
	}
	restarts := map[string]int{}
	for name, process := range d.supervisor.Status() {
		restarts[componentOf(name)] += process.Restarts
	}

	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	components := desired.expected()
	for i, verdict := range d.judgeAll(r.Context(), components) {
		labels := labelsOf(components[i])
		writeSample(w, "croft_component_waiting", labels, oneIf(verdict == waiting))
		writeSample(w, "croft_component_restarts_total", labels, int64(restarts[components[i]]))
		if verdict != waiting {
			writeSample(w, "croft_component_up", labels, oneIf(verdict == working))
		}
	}
	for _, job := range d.jobStatuses() {
		labels := fmt.Sprintf("%s,name=%q", labelsOf(job.App), job.Name)
		writeSample(w, "croft_job_failed", labels, oneIf(job.Last.Failed()))
		writeSample(w, "croft_job_stuck", labels, oneIf(job.State == health.JobStuck))
	}
}

func writeSample(w io.Writer, metric, labels string, value int64) {
	fmt.Fprintf(w, "%s{%s} %d\n", metric, labels, value)
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// expected names the components that should be working. That leaves out the apps that croft up was not asked to run,
// or that only a cluster can.
func (s desiredState) expected() (components []string) {
	for _, row := range s.Roster {
		isLeftOut := row.State == health.Stopped || row.State == health.ClusterOnly
		if !isLeftOut && !strings.Contains(row.Name, ".") {
			components = append(components, row.Name)
		}
	}
	return components
}

// judgeAll probes several components at once.
func (d *daemon) judgeAll(ctx context.Context, components []string) []verdict {
	verdicts := make([]verdict, len(components))
	var probing sync.WaitGroup
	for i, component := range components {
		probing.Go(func() { verdicts[i] = d.judge(ctx, component) })
	}
	probing.Wait()
	return verdicts
}

// judge agrees with the status page, except that a planned stop is no fault, and that jobs are reported apart.
func (d *daemon) judge(ctx context.Context, component string) verdict {
	readiness := d.readiness(ctx, component)
	d.mu.Lock()
	defer d.mu.Unlock()
	isStoppedOnPurpose := d.life.Err() != nil || isPartlyHeld(slices.Concat(d.held, d.paused), component)
	switch {
	case isStoppedOnPurpose, readiness == string(health.Starting):
		return waiting
	case readiness == string(health.Ready), readiness == jobFailed, readiness == jobStuck:
		return working
	}
	return broken
}
