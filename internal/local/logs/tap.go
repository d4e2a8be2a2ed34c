package logs

import (
	"fmt"
	"sync"
)

// tapBytes is how much of a program's output may wait for a slow reader.
const tapBytes = 32 << 20

// A Tap collects the lines that one program prints from now on, as they are logged.
type Tap struct {
	// Filled holds a token while there may be lines to take.
	Filled chan struct{}
	name   string

	mu             sync.Mutex
	lines          []string
	bytes, dropped int
}

// Tap starts collecting a program's lines, until remove is called.
func (p *Pipeline) Tap(name string) (tap *Tap, remove func()) {
	tap = &Tap{Filled: make(chan struct{}, 1), name: name}
	p.taps.Store(tap, nil)
	return tap, func() { p.taps.Delete(tap) }
}

func (p *Pipeline) feedTaps(line Line) {
	for key := range p.taps.Range {
		if tap, ok := key.(*Tap); ok && tap.name == line.Name {
			tap.add(line.Text)
		}
	}
}

func (t *Tap) add(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bytes > tapBytes {
		t.dropped++
		return
	}
	const overhead = 16 // of a string, so that empty lines count too
	t.lines, t.bytes = append(t.lines, text), t.bytes+len(text)+overhead
	select {
	case t.Filled <- struct{}{}:
	default:
	}
}

// Take returns the lines since the last call, and then one that counts any for which there was no room.
func (t *Tap) Take() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := t.lines
	if t.dropped > 0 {
		lines = append(lines, note("warn", fmt.Sprintf("%d lines came too fast to be shown", t.dropped)))
	}
	t.lines, t.bytes, t.dropped = nil, 0, 0
	return lines
}
