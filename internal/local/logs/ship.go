package logs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// linger lets a trickle of lines gather into one request.
	linger      = 100 * time.Millisecond
	firstRetry  = 100 * time.Millisecond
	lastRetry   = 5 * time.Second
	postTimeout = 10 * time.Second
)

// A Sink is a store for lines, and the filter that gives each its level on the way.
type Sink struct {
	// URL takes JSON lines, with the text in log and the time in date.
	URL string
	// Script is a Lua filter with Fluent Bit's calling convention, and Function its entry point.
	Script, Function string
}

// A record is a line under Fluent Bit's field names, so that the same queries work here and in a cluster. Only the
// level comes from the filter, so nothing that a program prints can change a record's name or time.
type record struct {
	Date       time.Time `json:"date"`
	Log        string    `json:"log"`
	Level      string    `json:"level"`
	App        string    `json:"app"`
	Kubernetes origin    `json:"kubernetes"`
}

type origin struct {
	Namespace string `json:"namespace_name"`
	Pod       string `json:"pod_name"`
	Container string `json:"container_name"`
}

// A destination is a Sink made ready for use.
type destination struct {
	url    string
	filter *filter
}

// A shipper moves lines from its queue to the sink.
type shipper struct {
	queue       *queue
	destination atomic.Pointer[destination]
	client      *http.Client
	hurried     chan struct{}
}

func newShipper() *shipper {
	return &shipper{
		queue: newQueue(),
		// Unlike the default transport, this one ignores proxy variables.
		client:  &http.Client{Transport: &http.Transport{}, Timeout: postTimeout},
		hurried: make(chan struct{}, 1),
	}
}

func (s *shipper) setSink(sink *Sink) error {
	if sink == nil {
		s.destination.Store(nil)
		return nil
	}
	filter, err := newFilter(sink.Script, sink.Function)
	if err != nil {
		return err
	}
	s.destination.Store(&destination{url: sink.URL, filter: filter})
	s.hurry()
	return nil
}

// hurry cuts short the shipper's current pause, or else its next.
func (s *shipper) hurry() {
	select {
	case s.hurried <- struct{}{}:
	default:
	}
}

// pause waits until the timer fires, which a nil one never does, or the shipper is hurried or stopped.
func (s *shipper) pause(ctx context.Context, timer <-chan time.Time) {
	select {
	case <-timer:
	case <-s.hurried:
	case <-ctx.Done():
	}
}

// run returns when ctx has ended and the queue is closed.
func (s *shipper) run(ctx context.Context) {
	defer s.client.CloseIdleConnections()
	for ctx.Err() == nil {
		batch := s.queue.take()
		delivered := s.deliver(ctx, batch)
		for _, c := range batch {
			s.queue.settle(c, delivered)
		}
		if !s.queue.backlogged() {
			s.pause(ctx, time.After(linger))
		}
	}
}

// deliver tries until the sink takes the batch or rejects it for what it holds, or ctx ends.
func (s *shipper) deliver(ctx context.Context, batch []chunk) bool {
	var body []byte
	for delay := firstRetry; ctx.Err() == nil; delay = min(2*delay, lastRetry) {
		var retry <-chan time.Time
		if to := s.destination.Load(); to != nil {
			if body == nil {
				body = encode(batch, to.filter)
			}
			switch status, err := s.post(ctx, to.url, body); {
			case err == nil && status < http.StatusMultipleChoices:
				return true
			case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge:
				return false
			}
			retry = time.After(delay)
		}
		s.queue.refuse()
		s.pause(ctx, retry)
	}
	return false
}

func encode(batch []chunk, filter *filter) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Six bytes for each "<" could take a line over the store's limit.
	for _, c := range batch {
		for _, line := range c.withReport() {
			// As in a cluster, the lines of an app's services and jobs are the app's.
			app, _, _ := strings.Cut(line.Name, ".")
			_ = encoder.Encode(record{ // Strings and the present time always encode.
				Date:       line.Time.UTC(),
				Log:        cmp.Or(line.Text, " "), // VictoriaLogs would put a complaint in an empty one's place.
				Level:      filter.level(line),
				App:        app,
				Kubernetes: origin{Namespace: app, Pod: line.Name, Container: line.Name},
			})
		}
	}
	return body.Bytes()
}

func (s *shipper) post(ctx context.Context, url string, body []byte) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	// For a form content type, VictoriaLogs answers 200 and stores nothing.
	request.Header.Set("Content-Type", "application/stream+json")
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}
