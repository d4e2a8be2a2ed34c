package imageversion

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/croft/croft/internal/programs/imagelock"
)

const (
	mostAttempts = 5
	// largestAnswer is far more than a page of tags or a manifest needs.
	largestAnswer = 16 << 20
)

// A backoff is a transport that waits out rate limits. When a host refuses one request, all requests to it wait.
type backoff struct {
	next http.RoundTripper
	// longestWait is the most that it waits at a time. If a host asks for more, it gives up at once.
	longestWait time.Duration
	// waiting may be nil. It is told of each new wait, by one goroutine at a time.
	waiting func(host string, wait time.Duration)

	mutex    sync.Mutex
	resumeAt map[string]time.Time
}

func newBackoff(longestWait time.Duration, waiting func(string, time.Duration)) *backoff {
	return &backoff{
		next:        imagelock.EncryptedOnly{RoundTripper: remote.DefaultTransport},
		longestWait: longestWait, waiting: waiting, resumeAt: map[string]time.Time{},
	}
}

// A rateLimitError holds how long the host still wants to be left alone, if that is known.
type rateLimitError struct{ wait time.Duration }

func (e rateLimitError) Error() string {
	if e.wait < time.Minute {
		return "try again later"
	}
	return "try again in " + strconv.Itoa(int(e.wait.Minutes())+1) + " minutes"
}

func (b *backoff) RoundTrip(request *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		if err := b.wait(request.Context(), request.URL.Host); err != nil {
			return nil, err
		}
		response, err := b.next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if response.StatusCode != http.StatusTooManyRequests {
			response.Body = http.MaxBytesReader(nil, response.Body, largestAnswer)
			return response, nil
		}
		response.Body.Close()
		if attempt == mostAttempts {
			return nil, rateLimitError{}
		}
		b.pause(request.URL.Host, retryAfter(response.Header, attempt))
		if request.GetBody != nil {
			request = request.Clone(request.Context())
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// retryAfter returns how long a refusal asks to wait, or else a second that doubles with each attempt.
func retryAfter(header http.Header, attempt int) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if moment, err := http.ParseTime(value); err == nil && time.Until(moment) > 0 {
		return time.Until(moment)
	}
	return time.Second << (attempt - 1)
}

func (b *backoff) pause(host string, wait time.Duration) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	now := time.Now()
	isNewWait := b.resumeAt[host].Before(now) && wait > 0 && wait <= b.longestWait
	if isNewWait && b.waiting != nil {
		b.waiting(host, wait)
	}
	if resumeAt := now.Add(wait); resumeAt.After(b.resumeAt[host]) {
		b.resumeAt[host] = resumeAt
	}
}

func (b *backoff) wait(ctx context.Context, host string) error {
	b.mutex.Lock()
	wait := time.Until(b.resumeAt[host])
	b.mutex.Unlock()
	if wait > b.longestWait {
		return rateLimitError{wait}
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
