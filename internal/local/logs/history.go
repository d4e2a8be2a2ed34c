package logs

import (
	"slices"
	"sync"
	"time"
)

const (
	// historyLines is enough to reach back over a stack trace to its cause.
	historyLines   = 200
	maxHistoryLine = 2 << 10
)

// A history remembers each program's newest lines. The zero value is empty.
type history struct {
	mu    sync.Mutex
	rings map[string]*ring
}

type ring struct {
	lines [historyLines]Line
	added int
}

func (h *history) add(line Line) {
	if line.Text == "" {
		return
	}
	line.Text = shorten(line.Text, maxHistoryLine)

	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.rings[line.Name]
	if r == nil {
		if h.rings == nil {
			h.rings = map[string]*ring{}
		}
		r = &ring{}
		h.rings[line.Name] = r
	}
	r.lines[r.added%historyLines] = line
	r.added++
}

func (h *history) last(name string, since time.Time, n int) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.rings[name]
	if r == nil {
		return nil
	}
	var texts []string
	for age := range min(n, r.added, historyLines) {
		line := r.lines[(r.added-1-age)%historyLines]
		if line.Time.Before(since) {
			break
		}
		texts = append(texts, line.Text)
	}
	slices.Reverse(texts)
	return texts
}
