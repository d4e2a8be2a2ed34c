package local

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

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
	// Whatever hangs costs seconds, and a scrape has only ten.
	certificates := make(chan []shownCertificate, 1)
	go func() { certificates <- d.recentCertificates(r.Context(), len(desired.Hosts)) }()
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
	if d.state.Server {
		writeBackups(w, d.state.BackupRecord())
		writeCertificates(w, <-certificates)
	}
}

// writeBackups writes nothing for a server that owes no backup.
func writeBackups(w io.Writer, record BackupRecord) {
	if hasNone := record.Location == "" && record.Problem == ""; hasNone || record.NotTakenOver {
		return
	}
	writeSample(w, "croft_backup_since_timestamp_seconds", "", max(record.Since.Unix(), 0))
	writeSample(w, "croft_backup_last_good_timestamp_seconds", "", max(record.LastBackup.Unix(), 0))
	writeSample(w, "croft_backup_drill_failed", "", oneIf(!record.FailedDrill.IsZero()))
	writeSample(w, "croft_backup_repository_missing", "", oneIf(record.Missing))
	writeSample(w, "croft_backup_repository_unusable", "", oneIf(record.Problem != "" && !record.Missing))
}

// writeCertificates gives the end of a certificate once, under the first of its hosts. Traefik's own metric would not
// do: it lacks a certificate that was never issued, and keeps one whose host has left croft.yaml until long after it
// has expired.
func writeCertificates(w io.Writer, shown []shownCertificate) {
	for i, c := range shown {
		labels, isValid := fmt.Sprintf("host=%q", c.Name), !c.Expires.IsZero()
		if isValid || c.Refusal != "" {
			writeSample(w, "croft_certificate_valid", labels, oneIf(isValid))
		}
		isSame := func(other shownCertificate) bool {
			return other.Ingress == c.Ingress && other.Expires.Equal(c.Expires)
		}
		if isValid && !slices.ContainsFunc(shown[:i], isSame) {
			writeSample(w, "croft_certificate_expiry_timestamp_seconds", labels, c.Expires.Unix())
		}
	}
}

// A certificateCache saves a handshake with every host at each scrape, while all is well.
type certificateCache struct {
	mu    sync.Mutex
	shown []shownCertificate
	until time.Time
}

func (d *daemon) recentCertificates(ctx context.Context, hosts int) []shownCertificate {
	cache := &d.shownCertificates
	cache.mu.Lock()
	defer cache.mu.Unlock()
	isInDoubt := func(c shownCertificate) bool { return c.Expires.IsZero() }
	if len(cache.shown) != hosts || slices.ContainsFunc(cache.shown, isInDoubt) || time.Now().After(cache.until) {
		cache.shown, _ = d.certificates(ctx, struct{}{}) // croft status reports a failure
		cache.until = time.Now().Add(5 * time.Minute)
	}
	return cache.shown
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
