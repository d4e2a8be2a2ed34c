// Package ops holds croft's operations. Each is a method of a [Project] or of one of its targets, and reads as a list
// of steps that the packages below carry out.
//
// An operation returns data, or passes it to a callback where it has to be seen before the operation ends. Nothing
// here writes to a terminal or reads from one: that is left to the project's [Frontend].
package ops

import (
	"context"
	"io"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs"
)

// A Frontend is how operations reach the person who started them. Every field must be set.
type Frontend struct {
	// Progress gets a line for each step that takes a while.
	Progress io.Writer
	// Warn reports something that does not stop the operation.
	Warn func(message string)
	// Confirm is called before an action that cannot be undone, which it prevents by returning an error. The action
	// completes the sentence "This will ...".
	Confirm func(action string) error
	// Ask puts a question whose answer is no by default.
	Ask func(question string) (bool, error)
	// NewDisplay returns a display on which to show programs being obtained.
	NewDisplay func() *programs.Display
}

// An UnhealthyError comes from an operation that ran and found something wrong. It is empty if the operation's result
// says it all.
type UnhealthyError string

func (e UnhealthyError) Error() string { return string(e) }

// A UsageError means that the arguments or options make no sense.
type UsageError string

func (e UsageError) Error() string { return string(e) }

func programCache() (programs.Cache, error) {
	dir, err := programs.DefaultDir()
	return programs.Cache{Dir: dir, Bundle: programs.OwnBundle()}, err
}

// obtain returns a pinned program that an operation runs itself.
func (p Project) obtain(ctx context.Context, pin string) (programs.Result, error) {
	cache, err := programCache()
	if err != nil {
		return programs.Result{}, err
	}
	display := p.Frontend.NewDisplay()
	defer display.Close()
	program := plan.Program{Pin: pin}
	result := cache.Obtain(ctx, []plan.Program{program}, display.Report)[program]
	return result, result.Err
}
