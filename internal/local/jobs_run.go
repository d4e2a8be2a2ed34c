package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local/scheduler"
)

// lastWordsTime is more than a run takes to stop. Once the daemon is to end, it waits no longer for a client to read.
const lastWordsTime = 20 * time.Second

var errClientGone = errors.New("croft run was interrupted")

// A jobRequest names the job to run.
type jobRequest struct{ App, Job string }

// A runEvent is a part of the daemon's answer to a jobRequest. The last has the result.
type runEvent struct {
	Lines  []string    `json:",omitempty"`
	Result *health.Run `json:",omitempty"`
}

// RunJob runs one of an app's jobs now, and calls each with the lines that it prints. The run is interrupted if ctx
// ends, or this process does.
func (s State) RunJob(ctx context.Context, app, job string, each func(line string) error) (health.Run, error) {
	response, err := s.request(ctx, "run", jobRequest{app, job})
	if err != nil {
		return health.Run{}, err
	}
	defer response.Body.Close()
	for decoder := json.NewDecoder(response.Body); ; {
		var event runEvent
		if err := decoder.Decode(&event); err != nil {
			return health.Run{}, fmt.Errorf("the platform has stopped during the run: %w", err)
		}
		for _, line := range event.Lines {
			if err := each(line); err != nil {
				return health.Run{}, err
			}
		}
		if event.Result != nil {
			return *event.Result, nil
		}
	}
}

func (d *daemon) serveRun(w http.ResponseWriter, r *http.Request) {
	var request jobRequest
	body, err := io.ReadAll(r.Body) // the server notices that a client has gone only after this
	if err != nil || json.Unmarshal(body, &request) != nil {
		http.Error(w, errOtherVersion.Error(), http.StatusBadRequest)
		return
	}
	if d.life.Err() != nil {
		http.Error(w, ErrStopping.Error(), http.StatusServiceUnavailable)
		return
	}
	ctx, interrupt := context.WithCancelCause(context.WithoutCancel(r.Context()))
	defer interrupt(nil)
	context.AfterFunc(r.Context(), func() { interrupt(errClientGone) })
	output, removeTap := d.logs.Tap(request.App + "." + request.Job)
	defer removeTap()
	wait, err := d.startRun(ctx, request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
		return
	}
	ended := make(chan health.Run, 1)
	go func() { ended <- wait() }()

	connection := http.NewResponseController(w)
	defer context.AfterFunc(d.life, func() {
		_ = connection.SetWriteDeadline(time.Now().Add(lastWordsTime)) // it fails only if the client has gone
	})()
	for event := (runEvent{}); event.Result == nil; {
		select {
		case <-output.Filled:
		case result := <-ended:
			event.Result = &result
		}
		event.Lines = output.Take()
		if json.NewEncoder(w).Encode(event) != nil || connection.Flush() != nil {
			interrupt(errClientGone)
			return
		}
	}
}

func (d *daemon) startRun(ctx context.Context, request jobRequest) (wait func() health.Run, err error) {
	d.mu.Lock()
	desired := d.desired
	d.mu.Unlock()
	name := request.App + "." + request.Job
	if reason, leftOut := desired.leavesOut(request.App); leftOut {
		return nil, fmt.Errorf("%s does not run here: %s", request.App, reason)
	}
	if !desired.isJob(name) {
		return nil, fmt.Errorf("%s is newer than the running platform; run croft %s first", name, d.state.Command())
	}
	switch wait, err := d.jobs.RunNow(ctx, name); {
	case errors.Is(err, scheduler.ErrRunning):
		return nil, fmt.Errorf("%s is running already, and no two runs overlap", name)
	case err != nil:
		return nil, fmt.Errorf("%s cannot run now: %w", name, err)
	default:
		return wait, nil
	}
}
