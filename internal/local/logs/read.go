package logs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	followInterval = 200 * time.Millisecond
	// passLines is how many lines a follower passes on before it looks at the quiet programs again.
	passLines = 1000
)

// Names lists the programs that have a log in dir, sorted. A dir that does not exist has none.
func Names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list logs: %w", err)
	}
	var names []string
	for _, entry := range entries {
		for _, suffix := range []string{currentSuffix, previousSuffix} {
			if name, ok := strings.CutSuffix(entry.Name(), suffix); ok {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Read calls each with the lines of the named programs, or of all if none is named, merged by time. It starts with
// the last so many lines of them together, or with the first if last is negative. A name without a log has no lines.
// That of an app also stands for its services and jobs, which are named APP.NAME.
//
// With follow, Read goes on to pass new lines until ctx ends, and then returns ctx's error. It needs no Pipeline, and
// one may be writing to dir from another process.
func Read(ctx context.Context, dir string, names []string, last int, follow bool, each func(Line) error) error {
	m := &merger{dir: dir, names: names}
	defer m.close()
	if err := m.replay(ctx, last, each); err != nil || !follow {
		return err
	}
	return m.follow(ctx, each)
}

// A merger reads several logs as one.
type merger struct {
	dir     string
	names   []string // empty for all
	cursors []*cursor
}

// replay passes on the last lines of those already written.
func (m *merger) replay(ctx context.Context, last int, each func(Line) error) error {
	if err := m.refresh(); err != nil {
		return err
	}
	var tail []Line
	keep := func(line Line) error {
		tail = append(tail, line)
		tail = tail[max(0, len(tail)-last):]
		return nil
	}
	if last < 0 {
		keep = each
	}
	for more := true; more; {
		var err error
		if more, err = m.pass(ctx, keep); err != nil {
			return err
		}
	}
	for _, line := range tail {
		if err := each(line); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) follow(ctx context.Context, each func(Line) error) error {
	for {
		if err := m.refresh(); err != nil {
			return err
		}
		more, err := m.pass(ctx, each)
		if err != nil {
			return err
		}
		if !more {
			select {
			case <-ctx.Done():
			case <-time.After(followInterval):
			}
		}
	}
}

// refresh looks for new programs, and for new lines from those that had run out.
func (m *merger) refresh() error {
	names, err := Names(m.dir)
	if err != nil {
		return err
	}
	if len(m.names) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool {
			app, _, _ := strings.Cut(name, ".")
			return !slices.Contains(m.names, name) && !slices.Contains(m.names, app)
		})
	}
	for _, name := range names {
		if !slices.ContainsFunc(m.cursors, func(c *cursor) bool { return c.name == name }) {
			m.cursors = append(m.cursors, &cursor{name: name, base: filepath.Join(m.dir, name)})
		}
	}
	for _, c := range m.cursors {
		if err := c.load(); err != nil {
			return fmt.Errorf("read logs: %w", err)
		}
	}
	return nil
}

// pass calls each with the next lines in order of time, and reports whether it stopped before running out.
func (m *merger) pass(ctx context.Context, each func(Line) error) (more bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	for range passLines {
		c := m.earliest()
		if c == nil {
			return false, nil
		}
		if err := each(c.head); err != nil {
			return false, err
		}
		c.loaded = false
		if err := c.load(); err != nil {
			return false, fmt.Errorf("read logs: %w", err)
		}
	}
	return true, nil
}

func (m *merger) earliest() *cursor {
	var earliest *cursor
	for _, c := range m.cursors {
		if c.loaded && (earliest == nil || c.head.Time.Before(earliest.head.Time)) {
			earliest = c
		}
	}
	return earliest
}

func (m *merger) close() {
	for _, c := range m.cursors {
		c.close()
	}
}
