package programs

import "github.com/croft/croft/internal/plan"

// An Event reports that a program has entered a phase. Its last is Done or Failed.
type Event struct {
	// Program is the name to show: the pin's, or else PACKAGE@VERSION.
	Program string
	// Wanted is the program as it was passed to Obtain.
	Wanted plan.Program
	Phase  Phase
	// Detail, if set, says how far the phase has come.
	Detail string
	// Err is set when the phase is Failed, and is the Result's.
	Err error
}

// A Phase is a step in obtaining a program, in the words that the user sees.
type Phase string

// The phases, in order. A program skips those it does not need, and is Queued again if it has to wait for its turn
// to build.
const (
	Queued      Phase = "queued"
	Waiting     Phase = "waiting for another croft"
	Downloading Phase = "downloading"
	Building    Phase = "building"
	Unpacking   Phase = "unpacking"
	Done        Phase = "done"
	Failed      Phase = "failed"
)
