package local

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/croft/croft/internal/plan"
)

const pausedReason = "a backup has stopped it, and starts it again once its volumes are read"

// servePause stops the workloads among some [heldNames], answers, and starts them again when the client goes. So a
// backup that is killed leaves nothing stopped.
func (d *daemon) servePause(w http.ResponseWriter, r *http.Request) {
	var names []string
	body, err := io.ReadAll(r.Body) // the server notices that a client has gone only after this
	if err != nil || json.Unmarshal(body, &names) != nil || len(names) == 0 {
		http.Error(w, errOtherVersion.Error(), http.StatusBadRequest)
		return
	}
	release := d.letJobsFinish(r.Context(), componentOf(names[0]))
	if r.Context().Err() == nil {
		err = d.setPaused(names, true)
	}
	release()
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	_ = http.NewResponseController(w).Flush() // if the client has gone, the wait ends at once
	select {
	case <-r.Context().Done():
	case <-d.life.Done():
	}
	_ = d.setPaused(names, false) // it fails only while everything stops
}

func (d *daemon) resume(_ context.Context, names []string) (struct{}, error) {
	return struct{}{}, d.setPaused(names, false)
}

func (d *daemon) setPaused(names []string, paused bool) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return ErrStopping
	}
	d.mu.Lock()
	d.paused = slices.DeleteFunc(slices.Clone(d.paused), func(name string) bool { return slices.Contains(names, name) })
	if paused {
		d.paused = append(d.paused, names...)
	}
	d.mu.Unlock()
	d.run()
	return nil
}

// Pause stops workloads until resume is called, or this process ends. resume waits until each is ready or has failed.
func (b *Backups) Pause(ctx context.Context, hold plan.Hold) (resume func() error, err error) {
	if err := b.checkMayStop(hold); err != nil {
		return nil, err
	}
	response, err := b.state.request(ctx, "pause", heldNames(hold)) //nolint:bodyclose // resume closes it
	if err != nil {
		return nil, err
	}
	return func() error {
		defer response.Body.Close()
		if _, err := call[struct{}](ctx, b.state, "resume", heldNames(hold)); err != nil {
			return err
		}
		_, err := b.state.awaitStarted(ctx, func(Status) {})
		return err
	}, nil
}
