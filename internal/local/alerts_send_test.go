package local

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/logs"
	"github.com/croft/croft/internal/notify"
)

// startBare returns a daemon that has its notifier and nothing to run, as a service has before it resumes its server.
func startBare(t *testing.T, state State) *daemon {
	t.Helper()
	pipeline, err := logs.Open(state.LogsDir())
	if err := errors.Join(err, makeFolder(state.path(configsDir), 0o700)); err != nil {
		t.Fatal(err)
	}
	d := &daemon{state: state, logs: pipeline}
	d.life, d.quit = context.WithCancel(t.Context())
	wait := d.startNotifier()
	t.Cleanup(func() {
		d.quit()
		wait()
		pipeline.Close()
	})
	return d
}

func TestADaemonStartsWithTheReceiversThatWereLastApplied(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer hook.Close()
	state := State{Dir: t.TempDir(), Server: true}
	startBare(t, state).configureNotifier(&notify.Config{Receivers: notify.Receivers{Webhook: hook.URL}})

	d := startBare(t, state)
	results, err := d.notifier.Test(t.Context())
	if err != nil || len(results) != 1 || results[0] != (notify.Result{Channel: "webhook"}) {
		t.Errorf("after a restart, a test gives %+v and %v", results, err)
	}

	d.configureNotifier(nil)
	if results, err := startBare(t, state).notifier.Test(t.Context()); err != nil || len(results) > 0 {
		t.Errorf("with the receiver removed, a test gives %+v and %v", results, err)
	}
}

func TestAFailureToStartCountsUntilSomethingRuns(t *testing.T) {
	t.Parallel()
	d := new(daemon)
	if _, err := d.noteStartFailure(t.Context(), "no room"); err != nil || d.whyNotStarted() != "no room" {
		t.Errorf("got %q and %v", d.whyNotStarted(), err)
	}
	d.desired.Roster = health.Components{{Name: "postgres"}}
	if got := d.whyNotStarted(); got != "" {
		t.Errorf("once it runs, got %q", got)
	}
}
