// Package logs keeps what supervised programs print, and never makes them wait.
//
// A captured line is cut to length, stripped of colour codes and redacted. It then goes three ways that cannot hold
// each other up:
//
//   - into a short history in memory, for [Pipeline.Last];
//   - through a queue into the program's file, for [Read];
//   - through another queue and a Lua level filter to the [Sink].
//
// A full queue drops the oldest lines of the program that has the most waiting, and says so in that program's log.
package logs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/croft/croft/internal/plan"
)

// A Line is one line of a program's log.
type Line struct {
	Time       time.Time
	Name, Text string
}

// Config is the part of a Pipeline that can change while it runs.
type Config struct {
	// Sink is nil for files only.
	Sink *Sink
	// Secrets are replaced by [redacted] in every line captured from now on. Those of earlier calls stay hidden, since
	// a program may still be running with them.
	Secrets []string
}

// A Pipeline carries lines from programs to their files and to a sink. It is safe for concurrent use.
type Pipeline struct {
	secrets redactor
	history history
	files   *fileWriter
	shipper *shipper
	// taps has each open *Tap as a key.
	taps sync.Map

	stopShipper context.CancelFunc
	workers     sync.WaitGroup
}

// Open starts a pipeline that keeps its files in dir.
func Open(dir string) (*Pipeline, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("open logs: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Pipeline{files: &fileWriter{dir: dir, queue: newQueue()}, shipper: newShipper(), stopShipper: cancel}
	p.workers.Go(p.files.run)
	p.workers.Go(func() { p.shipper.run(ctx) })
	return p, nil
}

// Configure may be called at any time. Lines wait, as far as the queue holds them, until there is a sink and it
// answers. A sink that is in error leaves the previous one in place; the secrets take effect regardless.
func (p *Pipeline) Configure(c Config) error {
	p.secrets.add(c.Secrets)
	return p.shipper.setSink(c.Sink)
}

// Capture logs the lines of r under name until r ends. It waits for nothing but r, and goes on draining r after Close.
func (p *Pipeline) Capture(name string, r io.Reader) {
	reader := bufio.NewReaderSize(r, maxLine)
	for {
		raw, err := reader.ReadSlice('\n')
		if len(raw) > 0 {
			overlong := errors.Is(err, bufio.ErrBufferFull)
			line := Line{Time: time.Now(), Name: name, Text: clean(string(raw), overlong, &p.secrets)}
			if line.Text != plan.DiscardedLine {
				p.history.add(line)
				p.feedTaps(line)
				p.enqueue(line)
			}
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

// Note adds a line of croft's own to a program's log.
func (p *Pipeline) Note(name, level, text string) {
	p.enqueue(Line{Time: time.Now(), Name: name, Text: note(level, p.secrets.redact(stripColours(text)))})
}

func (p *Pipeline) enqueue(line Line) {
	p.files.queue.push(line)
	p.shipper.queue.push(line)
}

// Last returns up to n of the newest lines that the program has printed since the given time, oldest first.
// Notes and empty lines are left out, and long lines are shortened.
func (p *Pipeline) Last(name string, since time.Time, n int) []string {
	return p.history.last(name, since, n)
}

// Dropped counts the lines that missed their file plus, if there is a sink, those that missed the sink.
func (p *Pipeline) Dropped() uint64 {
	dropped := p.files.queue.dropped.Load()
	if p.shipper.destination.Load() != nil {
		dropped += p.shipper.queue.dropped.Load()
	}
	return dropped
}

// Flush returns once the lines queued so far are written and shipped. It gives up on shipping when the sink is absent
// or refuses, and on both when ctx ends.
func (p *Pipeline) Flush(ctx context.Context) {
	written, shipped := p.files.queue.mark(), p.shipper.queue.mark()
	p.shipper.hurry()
	p.files.queue.await(ctx, written)
	p.shipper.queue.await(ctx, shipped)
}

// Close writes out the files and abandons what has not been shipped. It reports the first write that ever failed.
func (p *Pipeline) Close() error {
	p.stopShipper()
	p.shipper.queue.close()
	p.files.queue.close()
	p.workers.Wait()
	return p.files.err
}
