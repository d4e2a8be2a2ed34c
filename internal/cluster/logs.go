package cluster

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/croft/croft/internal/kube"
)

// A Line is one line of a component's output.
type Line struct {
	Time       time.Time
	Name, Text string
}

// A stream is one run of one container.
type stream struct {
	component, namespace, pod, container string
	restarts                             int32
}

// Logs calls each with the last lines of the named components' pods, oldest first, or with all that the nodes keep if
// last is negative. With follow it goes on, into new pods too, until ctx ends.
func (c *Client) Logs(ctx context.Context, p Platform, names []string, last int, follow bool, each func(Line) error) error {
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
			lines = append(lines, Line{time.Now(), s.component, fmt.Sprintf("(the log of %s cannot be read: %v)", s.pod, err)})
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
func (c *Client) followLogs(ctx context.Context, p Platform, names []string, newest map[stream]time.Time, each func(Line) error) error {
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
	group.Go(func() error {
		for {
			streams, err := c.streams(ctx, p, names)
			if err != nil {
				return err
			}
			mu.Lock()
			for _, s := range streams {
				if since := newest[s]; !open[s] {
					open[s] = true
					group.Go(func() error { return follow(s, since) })
				}
			}
			mu.Unlock()
			if !pause(ctx, 2*time.Second) {
				return ctx.Err()
			}
		}
	})
	return group.Wait()
}

// streams lists the containers that have run.
func (c *Client) streams(ctx context.Context, p Platform, names []string) (streams []stream, err error) {
	pods, err := list[corev1.Pod](ctx, c, "/api/v1/pods")
	for _, name := range names {
		namespace := p.Plan.Component(name).Namespace
		for _, pod := range pods {
			if pod.Namespace != namespace || kube.BorrowedNamespace(namespace) {
				continue
			}
			for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				if status.State.Waiting == nil || status.LastTerminationState.Terminated != nil {
					streams = append(streams, stream{name, namespace, pod.Name, status.Name, status.RestartCount})
				}
			}
		}
	}
	return streams, err
}

func (c *Client) read(ctx context.Context, s stream, query url.Values, each func(Line) error) error {
	at := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/log?timestamps=true&container=%s&%s", s.namespace, s.pod, s.container, query.Encode())
	body, err := c.open(ctx, http.MethodGet, at, "", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, 16<<20)
	for scanner.Scan() {
		stamp, text, _ := strings.Cut(scanner.Text(), " ")
		when, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			text = scanner.Text() // the kubelet's own complaint
		}
		if err := each(Line{when, s.component, text}); err != nil {
			return err
		}
	}
	return scanner.Err()
}
