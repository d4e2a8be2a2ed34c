package measure

import (
	"fmt"
	"strings"
)

// The counters here have no series until their first event, so a series' first sample already counts something.
// MetricsQL's rate always drops that sample, and increase drops it from 10 up. increase_pure keeps it, but also takes
// a series for new after a gap in the scrapes, and misses a restart after which the counter soon passes its old value.
// The time at which the process started tells these cases apart.

// started is the time at which each target's process started, as one of the rollup functions sees it in a range.
func started(rollup, within string) string {
	return fmt.Sprintf(`max by (job, instance) (%s(process_start_time_seconds%s))`, rollup, within)
}

// latest is the last value in a range. The addition takes off the metric's name, which the other terms lack.
func latest(samples string) string { return "(last_over_time(" + samples + ") + 0)" }

// Count is the exact number of a counter's events in the last hour, up to the newest scrape but one. It adds up the
// hour in steps, which is too much work for a graph.
func Count(counter string) string {
	const step, earlier = "[15s]", "[1h] offset 15s"
	return strings.NewReplacer(
		"NOW", latest(counter+step),
		"BEFORE", "last_over_time("+counter+earlier+")",
		"RESTARTED", "(tlast_over_time("+counter+earlier+") < on (job, instance) group_left () "+
			started("last_over_time", step)+")",
		"UNWATCHED", "("+started("last_over_time", step)+" < time() - 1h unless "+
			started("last_over_time", earlier)+")",
	).Replace(`sum_over_time((((NOW - BEFORE) >= 0 unless RESTARTED)` +
		` or (NOW unless on (job, instance) UNWATCHED) or 0 * NOW)[1h:15s])`)
}

// Increase is the number of a counter's events in a window. Across a restart it may count too few, but never fewer
// than there have been since.
func Increase(counter, window string) string {
	within := "[" + window + "]"
	start := started("last_over_time", within)
	over := func(rollup string) string { return rollup + "(" + counter + within + ")" }
	// The store looks five minutes behind a window for the sample before it.
	unwatched := fmt.Sprintf(`(%s < time() - %s unless %s)`,
		start, window, started("last_over_time", "[5m] offset "+window))
	// What such a target's first scrape finds happened at an unknown time.
	old := fmt.Sprintf(`(%s <= on (job, instance) group_left () (%s and %s))`,
		over("tfirst_over_time"), started("tfirst_over_time", within), unwatched)
	sinceRestart := fmt.Sprintf(`(%s and %s >= on (job, instance) group_left () (%s >= time() - %s))`,
		latest(counter+within), over("tlast_over_time"), start, window)
	sinceFirstSample := fmt.Sprintf(`((%s or 0 * %s) and %s)`, over("increase_prometheus"), over("increase_pure"), old)
	return fmt.Sprintf(`(%s > %s or %s or %[2]s)`, sinceRestart, over("increase_pure"), sinceFirstSample)
}

// Rate is [Increase] for each second.
func Rate(counter, window string) string {
	return "(" + Increase(counter, window) + " / " + window + ")"
}

// PodRestarts counts restarts within a window, for the pods that still exist. Kubernetes keeps this count, so it goes
// on from one kube-state-metrics to the next, whose series are new.
func PodRestarts(window string) string {
	restarts := func(aggregate, rollup, within string) string {
		return fmt.Sprintf(`%s by (namespace, pod, uid, container) (%s(kube_pod_container_status_restarts_total%s))`,
			aggregate, rollup, within)
	}
	now := restarts("max", "last_over_time", "["+window+"]")
	before := restarts("max", "last_over_time", "[5m] offset "+window) +
		fmt.Sprintf(` or (0 * %s and on (namespace, pod, uid) kube_pod_created > time() - %s) or `, now, window) +
		restarts("min", "first_over_time", "["+window+"]")
	return fmt.Sprintf(`sum by (namespace, pod) ((%s - (%s)) >= 0 or %[1]s) and on (namespace, pod) kube_pod_info`,
		now, before)
}
