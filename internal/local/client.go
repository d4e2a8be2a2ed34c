package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/croft/croft/internal/local/supervisor"
)

// The reasons why a platform has no status.
var (
	ErrNotRunning = errors.New("the platform is not running")
	ErrStopping   = errors.New("the platform is stopping")
)

// statusTimeout is more than the daemon takes to probe a process that hangs.
const statusTimeout = 10 * time.Second

// call calls one of the daemon's functions.
func call[Out any](ctx context.Context, s State, function string, in any) (out Out, err error) {
	response, err := s.request(ctx, function, in)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	return out, json.NewDecoder(response.Body).Decode(&out)
}

// request returns the daemon's answer if that is no error. The caller has to close its body.
func (s State) request(ctx context.Context, function string, in any) (*http.Response, error) {
	if err := s.checkSockets(); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotRunning
	} else if err != nil {
		return nil, err
	}
	body, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://croft/"+function, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", s.controlSocket())
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: dial}
	response, err := transport.RoundTrip(request)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, fs.ErrPermission):
		return nil, err
	case err != nil:
		// No socket, no listener, or a daemon that died as it was asked.
		return nil, ErrNotRunning
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return nil, ErrStopping
	}
	if response.StatusCode == http.StatusNotFound {
		return nil, errOtherVersion
	}
	message, _ := io.ReadAll(response.Body) // as much as there is
	return nil, errors.New(strings.TrimSpace(string(message)))
}

// Status probes the running platform.
func (s State) Status(ctx context.Context) (Status, error) {
	status, err := s.status(ctx, true)
	if err == nil && len(status.Components) == 0 {
		// The up that started this daemon ended before it handed anything over.
		return status, ErrNotRunning
	}
	if err == nil {
		findings, problems := s.audit(ctx, status.Components)
		status.Components.Fail(findings)
		status.Problems = slices.Concat(s.problems(), s.certificateProblems(ctx), status.Problems, problems)
	}
	return status, err
}

func (s State) status(ctx context.Context, examine bool) (Status, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, statusTimeout,
		errors.New("the croft that runs the platform does not answer; resume it if it is suspended, or end it"))
	defer cancel()
	return call[Status](ctx, s, "status", examine)
}

// Down stops the platform, and reports whether it was running. With purge it then deletes the state.
func (s State) Down(ctx context.Context, purge bool) (wasRunning bool, err error) {
	if !s.Exists() {
		return false, nil
	}
	changing, err := s.change(ctx)
	if err != nil {
		return false, err
	}
	defer changing.Close()

	lock, wasRunning, err := s.stopDaemon(ctx)
	if err != nil {
		return wasRunning, err
	}
	defer lock.Close()
	// There is something to find only if both a daemon and its guard were killed.
	if err := supervisor.Sweep([]string{s.path(runDir)}); err != nil || !purge {
		return wasRunning, err
	}
	return wasRunning, s.purge()
}

// stopDaemon returns the daemon's lock, which is free only once every program has gone.
func (s State) stopDaemon(ctx context.Context) (lock *os.File, wasRunning bool, err error) {
	if _, err := s.status(ctx, false); errors.Is(err, ErrNotRunning) {
		lock, err = s.lockDaemon(ctx)
		return lock, false, err
	} else if err != nil && !errors.Is(err, ErrStopping) {
		return nil, true, err
	}
	if _, err := call[struct{}](ctx, s, "stop", struct{}{}); err != nil && !errors.Is(err, ErrNotRunning) {
		return nil, true, err
	}
	lock, err = s.lock(ctx, daemonLock)
	return lock, true, err
}

// startDaemon starts a daemon, in this process unless detach is set, and waits until it answers. The channel gets
// its result when it ends.
func (s State) startDaemon(ctx context.Context, detach bool) (<-chan error, error) {
	if s.Installed {
		return nil, errServiceStopped
	}
	serve := func() error { return s.Serve(ctx) }
	if detach {
		serve = s.serveDetached
	}
	ended := make(chan error, 1)
	go func() { ended <- serve() }()
	// Not ctx: whoever is interrupted must still be able to stop the daemon, so it has to be reachable first.
	return ended, poll(context.Background(), func() (bool, error) {
		select {
		case err := <-ended:
			return true, fmt.Errorf("start the platform: %w", errors.Join(err, ctx.Err()))
		default:
		}
		_, err := s.status(context.Background(), false)
		if errors.Is(err, ErrNotRunning) {
			return false, nil
		}
		return true, err
	})
}

func (s State) serveDetached() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// Only a crash or a failure to start prints anything.
	stderr, err := os.OpenFile(s.path(logsDir, "daemon.err"), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd := exec.Command(self, ServeCommand, s.Dir)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = "/", stderr, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Run()
	if message, _ := os.ReadFile(stderr.Name()); len(message) > 0 {
		return errors.New(strings.TrimSpace(string(message)))
	}
	return err
}
