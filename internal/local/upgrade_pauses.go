package local

import (
	"context"
	"io"
	"slices"
	"strings"
)

// pauses holds the components that an upgrade has paused, by name.
type pauses struct {
	state    State
	requests map[string]pauseRequest
}

// A pauseRequest keeps the workloads among some [heldNames] stopped for as long as its answer is open.
type pauseRequest struct {
	names  []string
	answer io.Closer
}

func (p *pauses) has(component string) bool { return p.requests[component].answer != nil }

// add pauses some of a component's workloads, unless it has been paused already.
func (p *pauses) add(ctx context.Context, component string, names []string) error {
	if p.has(component) {
		return nil
	}
	response, err := p.state.request(ctx, "pause", names) //nolint:bodyclose // end closes it
	if err == nil {
		p.requests[component] = pauseRequest{names, response.Body}
	}
	return err
}

// extend stops the workloads that a component's pause has spared.
func (p *pauses) extend(ctx context.Context, component string) error {
	exemptions := slices.DeleteFunc(slices.Clone(p.requests[component].names), func(name string) bool {
		return !strings.HasPrefix(name, spared)
	})
	_, err := call[struct{}](ctx, p.state, "resume", exemptions)
	return err
}

// end starts them all again, and does not wait until they are ready.
func (p *pauses) end(ctx context.Context) {
	var names []string
	for _, request := range p.requests {
		names = append(names, request.names...)
	}
	if len(names) > 0 {
		_, _ = call[struct{}](context.WithoutCancel(ctx), p.state, "resume", names) // closing does the same, later
	}
	for _, request := range p.requests {
		_ = request.answer.Close() // nothing was to be read
	}
}
