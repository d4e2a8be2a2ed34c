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

// servePause stops a component, answers, and starts it again when the client goes. So a backup that is killed leaves
// nothing stopped.
func (d *daemon) servePause(w http.ResponseWriter, r *http.Request) {
	var name string
	body, err := io.ReadAll(r.Body) // the server notices that a client has gone only after this
	if err != nil || json.Unmarshal(body, &name) != nil {
		http.Error(w, errOtherVersion.Error(), http.StatusBadRequest)
		return
	}
	release := d.letJobsFinish(r.Context(), name)
	if r.Context().Err() == nil {
		err = d.setPaused(name, true)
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
	_ = d.setPaused(name, false) // it fails only while everything stops
}

func (d *daemon) resume(_ context.Context, name string) (struct{}, error) {
	return struct{}{}, d.setPaused(name, false)
}

func (d *daemon) setPaused(name string, paused bool) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	if d.life.Err() != nil {
		return ErrStopping
	}
	d.mu.Lock()
	d.paused = slices.DeleteFunc(slices.Clone(d.paused), func(other string) bool { return other == name })
	if paused {
		d.paused = append(d.paused, name)
	}
	d.mu.Unlock()
	d.run()
	return nil
}

// Pause stops a component until resume is called, or this process ends. resume waits until it is ready or has failed.
func (b *Backups) Pause(ctx context.Context, c *plan.Component) (resume func() error, err error) {
	response, err := b.state.request(ctx, "pause", c.Name) //nolint:bodyclose // resume closes it
	if err != nil {
		return nil, err
	}
	return func() error {
		defer response.Body.Close()
		if _, err := call[struct{}](ctx, b.state, "resume", c.Name); err != nil {
			return err
		}
		_, err := b.state.awaitStarted(ctx, func(Status) {})
		return err
	}, nil
}
