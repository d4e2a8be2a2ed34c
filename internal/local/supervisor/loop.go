package supervisor

import "time"

// shortRun is the longest that a process in a crash loop is taken to run.
const shortRun = 5 * time.Minute

// A loopWatch tells a process that has recovered from one that is only between two crashes.
type loopWatch struct {
	// began is the start of the current run, and runs holds the lengths of the last two, the newer first.
	began time.Time
	runs  [2]time.Duration
}

func (w *loopWatch) crashed(at time.Time) {
	w.runs = [2]time.Duration{at.Sub(w.began), w.runs[0]}
}

// looping reports whether the last two runs were short, and the current one has not yet clearly outlasted the last.
func (w *loopWatch) looping(now time.Time) bool {
	twoShortRuns := w.runs[1] > 0 && max(w.runs[0], w.runs[1]) < shortRun
	return twoShortRuns && now.Sub(w.began) < w.runs[0]+stableAfter
}
