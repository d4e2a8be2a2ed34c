package cluster

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/croft/croft/internal/cluster/kubeapi"
	"github.com/croft/croft/internal/kube"
)

// A Line is one line of a component's output.
type Line struct {
	Time time.Time
	// Name is the component's or, for a workload other than its main one, the [plan.Component.WorkloadName].
	Name string
	Text string
}

// A stream is one run of one container.
type stream struct {
	kubeapi.Container
	// name is the Name of its lines.
	name     string
	restarts int32
}

// Logs calls each with the last lines of the named components' pods, oldest first, or with all that the nodes keep if
// last is negative. A name such as wiki.db means that workload alone. With follow it goes on, into new pods too, until
// ctx ends.
func (c *Client) Logs(
	ctx context.Context, p Platform, names []string, last int, follow bool, each func(Line) error,
) error {
	if err := c.checkOwner(ctx, p, true); err != nil {
		return err
	}
	streams, err := c.streams(ctx, p, names)
	if err != nil {
		return err
	}
	query := url.Values{}
	if last >= 0 {
		query.Set("tailLines", strconv.Itoa(max(last, 1))) // one line says where to follow from
	}
	var lines []Line
	newest := map[stream]time.Time{}
	for _, s := range streams {
		if err := c.read(ctx, s, query, func(line Line) error {
			lines, newest[s] = append(lines, line), line.Time
			return nil
		}); err != nil {
			text := fmt.Sprintf("(the log of %s cannot be read: %v)", s.Pod, err)
			lines = append(lines, Line{time.Now(), s.name, text})
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return a.Time.Compare(b.Time) })
	if last >= 0 {
		lines = lines[max(0, len(lines)-last):]
	}
	for _, line := range lines {
		if err := each(line); err != nil {
			return err
		}
	}
	if !follow {
		return nil
	}
	return c.followLogs(ctx, p, names, newest, each)
}

// followLogs opens a stream again whenever it has ended, from the last line that it gave.
func (c *Client) followLogs(
	ctx context.Context, p Platform, names []string, newest map[stream]time.Time, each func(Line) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	var mu sync.Mutex // guards newest, open and each
	open := map[stream]bool{}
	follow := func(s stream, since time.Time) (failure error) {
		query := url.Values{"follow": {"true"}}
		if !since.IsZero() {
			query.Set("sinceTime", since.Format(time.RFC3339))
		}
		_ = c.read(ctx, s, query, func(line Line) error { // a stream that breaks is opened again
			mu.Lock()
			defer mu.Unlock()
			if line.Time.After(since) {
				newest[s], failure = line.Time, each(line)
			}
			return failure
		})
		mu.Lock()
		defer mu.Unlock()
		delete(open, s)
		return failure
	}
	openNew := func(ctx context.Context) (done bool, err error) {
		streams, err := c.streams(ctx, p, names)
		if err != nil {
			return false, err
		}
		mu.Lock()
		defer mu.Unlock()
		for _, s := range streams {
			if since := newest[s]; !open[s] {
				open[s] = true
				group.Go(func() error { return follow(s, since) })
			}
		}
		return false, nil
	}
	group.Go(func() error { return wait.PollUntilContextCancel(ctx, 2*time.Second, true, openNew) })
	return group.Wait()
}

// streams lists the containers that have run.
func (c *Client) streams(ctx context.Context, p Platform, names []string) (streams []stream, err error) {
	pods, err := kubeapi.List[corev1.Pod](ctx, c.api, "/api/v1/pods")
	for _, name := range names {
		componentName, workload, _ := strings.Cut(name, ".")
		if workload != "" && slices.Contains(names, componentName) {
			continue // the component's lines include it
		}
		component := p.Plan.Component(componentName)
		workloads := p.namedWorkloads(component)
		for _, pod := range pods {
			if pod.Namespace != component.Namespace || kube.BorrowedNamespace(pod.Namespace) {
				continue
			}
			source := component.WorkloadName(workloads[pod.Labels[kube.NameLabel]])
			if workload != "" && source != name {
				continue
			}
			for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				if status.State.Waiting == nil || status.LastTerminationState.Terminated != nil {
					container := kubeapi.Container{Namespace: pod.Namespace, Pod: pod.Name, Name: status.Name}
					streams = append(streams, stream{container, source, status.RestartCount})
				}
			}
		}
	}
	return streams, err
}

func (c *Client) read(ctx context.Context, s stream, query url.Values, each func(Line) error) error {
	return c.api.ReadLog(ctx, s.Container, query, func(when time.Time, text string) error {
		return each(Line{when, s.name, text})
	})
}
