package local

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/supervisor"
)

// readinessPath, followed by a component's name, is where the daemon tells that component's state.
const readinessPath = "/ready/"

// auditInterval is how long the findings of an audit stand before the next question has it run again.
const auditInterval = 10 * time.Second

// forPrograms serves the port that the platform's own programs are given: a proxy, each component's state, the
// daemon's metrics, and the way in for alerts.
func (d *daemon) forPrograms() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+readinessPath+"{component}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, d.readiness(r.Context(), r.PathValue("component"))) // the client has gone
	})
	mux.HandleFunc("GET "+metricsPath, d.serveMetrics)
	mux.HandleFunc("GET "+backupsPath, d.serveBackups)
	mux.Handle("POST "+alertsPath, d.notifier)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			d.tunnel(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
}

// readiness probes a component, and returns "ready" or a few words for what it is instead. Every user reads them, so
// they leave out the reason, which may quote the program's output.
func (d *daemon) readiness(ctx context.Context, component string) string {
	isPart := func(workload string) bool { return componentOf(workload) == component }
	processes := d.supervisor.ExamineOnly(ctx, func(p supervisor.Process) bool { return isPart(p.Name) })
	rows := slices.DeleteFunc(d.roster(processes), func(row health.Component) bool { return !isPart(row.Name) })
	if len(rows) == 0 {
		return "unknown"
	}
	rows.Fail(d.recentFindings())
	d.examineUpstreams(ctx, rows)
	for _, row := range rows {
		if row.State != health.Ready {
			return string(row.State)
		}
		if processes[row.Name].Looping {
			return "restarting"
		}
	}
	d.mu.Lock()
	page, hasOnlyJobs := d.desired.FrontPages[component], d.desired.hasOnlyJobs(rows[0].Name)
	d.mu.Unlock()
	if hasOnlyJobs {
		return d.jobsReadiness(component)
	}
	if page == "" {
		return string(health.Ready)
	}
	return askFrontPage(ctx, page)
}

// askFrontPage finds a program that accepts connections, and fails the requests that come over them.
func askFrontPage(ctx context.Context, url string) string {
	switch status, err := (supervisor.Page{URL: url}).Status(ctx); {
	case err != nil:
		return "not answering"
	case status >= http.StatusInternalServerError:
		return fmt.Sprintf("answers %d", status)
	}
	return string(health.Ready)
}

// An auditCache holds what the last audit found.
type auditCache struct {
	mu       sync.Mutex
	findings []health.Finding
	running  bool
	ended    time.Time
}

// recentFindings never waits for an audit, which may take longer than a probe does.
func (d *daemon) recentFindings() []health.Finding {
	cache := &d.audits
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if !cache.running && time.Since(cache.ended) >= auditInterval {
		cache.running = true
		go func() {
			// croft status reports an audit that cannot run.
			findings, _ := d.state.audit(d.life, d.roster(d.supervisor.Status()))
			cache.mu.Lock()
			defer cache.mu.Unlock()
			cache.findings, cache.running, cache.ended = findings, false, time.Now()
		}()
	}
	return cache.findings
}
