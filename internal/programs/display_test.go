package programs

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// A screen keeps what a terminal would show.
type screen struct {
	mu    sync.Mutex
	lines []string
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := strings.NewReplacer(wrapOff, "", wrapOn, "").Replace(string(p))
	if move, rest, ok := strings.Cut(text, eraseBelow); ok {
		var up int
		if _, err := fmt.Sscanf(move, linesUp, &up); err != nil {
			return 0, err
		}
		s.lines, text = s.lines[:len(s.lines)-up], rest
	}
	for line := range strings.Lines(text) {
		s.lines = append(s.lines, strings.TrimSuffix(line, "\n"))
	}
	return len(p), nil
}

// wantAfter advances the test's fake clock, and compares the screen.
func (s *screen) wantAfter(t *testing.T, d time.Duration, want ...string) {
	t.Helper()
	time.Sleep(d)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if diff := cmp.Diff(want, s.lines); diff != "" {
		t.Errorf("screen (-want +got):\n%s", diff)
	}
}

func TestDisplayOnATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		d := NewDisplay(&s, true)
		for _, name := range []string{"dex", "traefik", "gatus"} {
			d.Report(Event{Program: name, Phase: Queued})
		}
		d.Report(Event{Program: "dex", Phase: Building})
		d.Report(Event{Program: "traefik", Phase: Waiting})
		s.wantAfter(t, frameTime, heading,
			"⠙ ░░░░░░░░░░░░░░░░░░░░░░░░ 0/3  0s",
			"  dex      building",
			"  traefik  waiting for another croft")

		d.Report(Event{Program: "dex", Phase: Done})
		d.Report(Event{Program: "traefik", Phase: Failed, Err: errors.New("no route")})
		s.wantAfter(t, 65*time.Second+frameTime, heading,
			"⠹ ████████████████░░░░░░░░ 2/3  1m5s",
			"  traefik  failed")

		d.Report(Event{Program: "gatus", Phase: Failed, Err: context.Canceled})
		d.Close()
		d.Close()
		d.Report(Event{Program: "late", Phase: Queued})
		s.wantAfter(t, time.Minute, heading, "  traefik  failed", "Obtained 1 of 3 in 1m5s")
	})
}

func TestDisplayInALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		d := NewDisplay(&log, false)
		d.Report(Event{Program: "dex", Phase: Building})
		d.Report(Event{Program: "dex", Phase: Building})
		time.Sleep(3 * time.Second)
		d.Report(Event{Program: "dex", Phase: Done})
		d.Report(Event{Program: "gatus", Phase: Failed, Err: context.Canceled})
		d.Close()
		want := heading + "\n  dex: building\n  dex: done\n  gatus: stopped\nObtained 1 of 2 in 3s\n"
		if diff := cmp.Diff(want, log.String()); diff != "" {
			t.Errorf("log (-want +got):\n%s", diff)
		}
	})
}

func TestDisplayIsSilentWithoutEvents(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		var out strings.Builder
		NewDisplay(&out, terminal).Close()
		if out.Len() > 0 {
			t.Errorf("terminal %t: wrote %q", terminal, out.String())
		}
	}
}
