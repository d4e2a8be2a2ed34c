package supervisor

import (
	"testing"
	"time"
)

func TestACrashLoopLastsUntilARunOutlastsTheOneBefore(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		runs    []time.Duration
		current time.Duration
		want    bool
	}{
		"no crash":               {nil, s, false},
		"one crash":              {[]time.Duration{s}, s, false},
		"two quick crashes":      {[]time.Duration{s, s}, 5 * s, true},
		"a recovery from those":  {[]time.Duration{s, s}, 12 * s, false},
		"a crash each minute":    {[]time.Duration{60 * s, 60 * s}, 59 * s, true},
		"a crash after an hour":  {[]time.Duration{s, s, time.Hour}, s, false},
		"another just after one": {[]time.Duration{time.Hour, s}, s, false},
	} {
		w := loopWatch{began: time.Now()}
		for _, run := range c.runs {
			end := w.began.Add(run)
			w.crashed(end)
			w.began = end
		}
		if got := w.looping(w.began.Add(c.current)); got != c.want {
			t.Errorf("%s: looping is %v", name, got)
		}
	}
}
