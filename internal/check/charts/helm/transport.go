package helm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const mostAttempts = 4

// A hostError is a failure that every other request to the host would meet too.
type hostError string

func (e hostError) Error() string { return string(e) }

// A politeTransport waits out a host's rate limit, and asks nothing more of one that has failed to answer.
type politeTransport struct {
	next    http.RoundTripper
	silence time.Duration

	mutex sync.Mutex
	// hosts are by scheme and host, since a registry on loopback is tried with both schemes.
	hosts map[[2]string]hostState
}

type hostState struct {
	resumeAt time.Time
	failure  error
}

func newPoliteTransport(silence time.Duration) *politeTransport {
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error { return refuseLinkLocal(address) }}
	return &politeTransport{
		next: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext,
			ForceAttemptHTTP2: true, IdleConnTimeout: silence,
		},
		silence: silence, hosts: map[[2]string]hostState{},
	}
}

// refuseLinkLocal keeps a repository from aiming a CI runner at its cloud's metadata service. Private addresses are
// allowed, since people keep charts at home.
func refuseLinkLocal(address string) error {
	if parsed, err := netip.ParseAddrPort(address); err == nil && parsed.Addr().Unmap().IsLinkLocalUnicast() {
		return errors.New("charts are not fetched from link-local addresses")
	}
	return nil
}

func (t *politeTransport) state(scheme, host string) hostState {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.hosts[[2]string{scheme, host}]
}

func (t *politeTransport) failure(scheme, host string) error { return t.state(scheme, host).failure }

func (t *politeTransport) change(address *url.URL, edit func(*hostState)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	key := [2]string{address.Scheme, address.Host}
	state := t.hosts[key]
	edit(&state)
	t.hosts[key] = state
}

func (t *politeTransport) giveUp(address *url.URL, reason string) error {
	t.change(address, func(state *hostState) { state.failure = hostError(reason) })
	return hostError(reason)
}

func (t *politeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	address := request.URL
	for attempt := 1; ; attempt++ {
		state := t.state(address.Scheme, address.Host)
		if state.failure != nil {
			return nil, state.failure
		}
		select {
		case <-time.After(time.Until(state.resumeAt)):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
		response, err := t.send(request)
		// Only a request for a token has a body, which cannot be sent again.
		if err != nil || response.StatusCode != http.StatusTooManyRequests || request.Method != http.MethodGet {
			return response, err
		}
		response.Body.Close()
		wait := retryAfter(response.Header, attempt)
		if attempt == mostAttempts || wait > t.silence {
			return nil, t.giveUp(address, "the rate limit of "+address.Host+" has been reached; try again later")
		}
		t.change(address, func(state *hostState) { state.resumeAt = time.Now().Add(wait) })
	}
}

// retryAfter returns how long a refusal asks to wait, or else a second that doubles with each attempt.
func retryAfter(header http.Header, attempt int) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if moment, err := http.ParseTime(value); err == nil {
		return time.Until(moment)
	}
	return time.Second << (attempt - 1)
}

func (t *politeTransport) send(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	host := request.URL.Host
	alarm := time.AfterFunc(t.silence, func() { cancel(t.giveUp(request.URL, host+" did not answer in time")) })
	defer alarm.Stop()
	named := request.Clone(ctx)
	named.Header.Set("User-Agent", "croft")
	response, err := t.next.RoundTrip(named)
	if err == nil {
		body := http.MaxBytesReader(nil, response.Body, largestIndex+1)
		response.Body = &watchedBody{body: body, alarm: alarm, silence: t.silence, cancel: cancel}
		return response, nil
	}
	defer cancel(nil)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if failure, isNetwork := errors.AsType[*net.OpError](err); isNetwork && failure.Op == "dial" {
		cause := failure.Err.Error()
		if lookup, isLookup := errors.AsType[*net.DNSError](err); isLookup {
			cause = "its name cannot be looked up"
			if lookup.IsNotFound {
				cause = "there is no such host"
			}
		}
		return nil, t.giveUp(request.URL, "cannot reach "+host+": "+cause)
	}
	return nil, err
}

// A watchedBody sets off its alarm if one read takes too long.
type watchedBody struct {
	body    io.ReadCloser
	alarm   *time.Timer
	silence time.Duration
	cancel  context.CancelCauseFunc
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	b.alarm.Reset(b.silence)
	defer b.alarm.Stop()
	return b.body.Read(buffer)
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}

func readAtMost(content io.Reader, limit int64, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, limit+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", what, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", what, limit>>20)
	}
	return data, nil
}

// explainFailure leaves out the request's address, which may hold a password or a token.
func explainFailure(host string, err error) error {
	if failure, isOfHost := errors.AsType[hostError](err); isOfHost {
		return failure
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not send the chart in time", host)
	}
	if failure, hasAddress := errors.AsType[*url.Error](err); hasAddress {
		err = failure.Err
	}
	return fmt.Errorf("ask %s: %w", host, err)
}

func explainStatus(address string, status int) error {
	if status == http.StatusUnauthorized || status == http.StatusForbidden {
		return fmt.Errorf("%s needs a login, or does not exist", address)
	}
	return fmt.Errorf("%s answered %d %s", address, status, http.StatusText(status))
}
