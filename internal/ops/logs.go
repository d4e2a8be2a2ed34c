package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/suggest"
)

// Logs reads what the programs of one target have printed.
type Logs struct {
	// Components names those that have logs.
	Components []string

	read func(context.Context, LogOptions, func(Line) error) error
}

// LogOptions says which lines to read.
type LogOptions struct {
	// Components names those to read. With no names, all are read.
	Components []string
	// Last is how many of the newest lines to read, or negative for all.
	Last int
	// Follow goes on to new lines until the context is cancelled, which is then no error.
	Follow bool
}

// A Line is one that a component has printed. Its text may hold control characters.
type Line struct {
	Component, Text string
}

// Under lists those of Components that a name stands for: itself, and for an app its services and jobs.
func (l Logs) Under(name string) []string {
	return slices.DeleteFunc(slices.Clone(l.Components), func(other string) bool {
		return other != name && !strings.HasPrefix(other, name+".")
	})
}

// Read calls each with the lines, oldest first.
func (l Logs) Read(ctx context.Context, options LogOptions, each func(Line) error) error {
	for _, name := range options.Components {
		if len(l.Under(name)) == 0 {
			return fmt.Errorf("there are no logs of a component named %q%s", name, suggest.Hint(name, l.Components))
		}
	}
	err := l.read(ctx, options, each)
	if options.Follow && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
