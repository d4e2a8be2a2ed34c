package logs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	queueBytes = 4 << 20
	batchBytes = 256 << 10
	// lineOverhead is what a Line costs beyond its text, so that a flood of empty lines is bounded too.
	lineOverhead = 64
)

// A queue holds lines for one consumer, in a lane per program, so that a flood in one lane neither delays nor
// displaces the others. Pushing never waits.
type queue struct {
	dropped atomic.Uint64

	mu       sync.Mutex
	changed  sync.Cond
	lanes    []*lane
	bytes    int
	refusals int
	closed   bool
}

type lane struct {
	name  string
	lines []Line
	bytes int
	// unreported counts the dropped lines that the log does not mention yet.
	unreported int
	// pushed counts every line so far. The first settled of them have been delivered or dropped.
	pushed, settled int
}

// A chunk is one or more consecutive lines of one program, on their way out of the queue.
type chunk struct {
	lane  *lane
	lines []Line
	// gap counts the lines dropped just before these.
	gap int
	// end is what lane.settled becomes once the chunk is dealt with.
	end int
}

func newQueue() *queue {
	q := &queue{}
	q.changed.L = &q.mu
	return q
}

func cost(line Line) int { return len(line.Text) + lineOverhead }

func (q *queue) push(line Line) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	l := q.lane(line.Name)
	l.lines = append(l.lines, line)
	l.pushed++
	l.bytes += cost(line)
	q.bytes += cost(line)
	for q.bytes > queueBytes {
		// The oldest line goes, because a program's last words are the ones that explain it.
		fullest := slices.MaxFunc(q.lanes, func(a, b *lane) int { return cmp.Compare(a.bytes, b.bytes) })
		q.pop(fullest)
		fullest.unreported++
		q.dropped.Add(1)
	}
	q.changed.Broadcast()
}

func (q *queue) lane(name string) *lane {
	for _, l := range q.lanes {
		if l.name == name {
			return l
		}
	}
	l := &lane{name: name}
	q.lanes = append(q.lanes, l)
	return l
}

func (q *queue) pop(l *lane) Line {
	line := l.lines[0]
	l.lines[0] = Line{}
	if l.lines = l.lines[1:]; len(l.lines) == 0 {
		l.lines = nil // Lets go of an array that a flood has grown.
	}
	l.bytes -= cost(line)
	q.bytes -= cost(line)
	return line
}

// take waits for lines and returns a batch with an equal share for each program that has some. The consumer must
// settle every chunk. Take returns nil once the queue is closed and empty.
func (q *queue) take() []chunk {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.bytes == 0 && !q.closed {
		q.changed.Wait()
	}
	waiting := slices.DeleteFunc(slices.Clone(q.lanes), func(l *lane) bool { return len(l.lines) == 0 })
	var batch []chunk
	for _, l := range waiting {
		c := chunk{lane: l, gap: l.unreported}
		for keep := max(0, l.bytes-batchBytes/len(waiting)); l.bytes > keep; {
			c.lines = append(c.lines, q.pop(l))
		}
		c.end = l.pushed - len(l.lines)
		l.unreported = 0
		batch = append(batch, c)
	}
	return batch
}

// withReport returns the chunk's lines, led by a report of the gap before them if there is one.
func (c chunk) withReport() []Line {
	if c.gap == 0 {
		return c.lines
	}
	report := c.lines[0]
	report.Text = note("warn", fmt.Sprintf("dropped %d lines that could not be stored in time", c.gap))
	return append([]Line{report}, c.lines...)
}

// settle records that a chunk has been delivered, or else lost for good.
func (q *queue) settle(c chunk, delivered bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !delivered {
		c.lane.unreported += c.gap + len(c.lines)
		q.dropped.Add(uint64(len(c.lines)))
	}
	c.lane.settled = c.end
	q.changed.Broadcast()
}

// refuse records that the consumer cannot deliver for now, which ends every await.
func (q *queue) refuse() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.refusals++
	q.changed.Broadcast()
}

// backlogged reports whether a full batch is waiting.
func (q *queue) backlogged() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes >= batchBytes
}

// A mark is a moment in the life of a queue.
type mark struct {
	pushed   []int // by lane
	refusals int
}

func (q *queue) mark() mark {
	q.mu.Lock()
	defer q.mu.Unlock()
	m := mark{refusals: q.refusals}
	for _, l := range q.lanes {
		m.pushed = append(m.pushed, l.pushed)
	}
	return m
}

// await returns once every line pushed before m is settled, the consumer has refused since m, the queue is closed or
// ctx ends.
func (q *queue) await(ctx context.Context, m mark) {
	stop := context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.changed.Broadcast()
	})
	defer stop()

	q.mu.Lock()
	defer q.mu.Unlock()
	for i, pushed := range m.pushed {
		for q.lanes[i].settled < pushed && q.refusals == m.refusals && !q.closed && ctx.Err() == nil {
			q.changed.Wait()
		}
	}
}

// close turns new lines away. Those already queued can still be taken.
func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.changed.Broadcast()
}
