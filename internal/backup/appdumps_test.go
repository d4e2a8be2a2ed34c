package backup

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/croft/croft/internal/plan"
)

// A slowApp is a Target whose dump command prints a byte after each of some pauses.
type slowApp struct {
	Target
	pauses []time.Duration
}

func (a slowApp) RunInApp(
	ctx context.Context, _ *plan.Component, _ string, _ io.Reader, stdout io.Writer, _ ...string,
) error {
	for _, pause := range a.pauses {
		select {
		case <-time.After(pause):
			fmt.Fprint(stdout, "x")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func TestADumpIsEndedOnlyWhenItFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slow = silenceLimit - time.Minute
		var progress, dump strings.Builder
		b := Backups{Target: slowApp{pauses: []time.Duration{slow, slow, slow, time.Hour}}, Progress: &progress}
		err := b.runDump(t.Context(), &plan.Component{Name: "notes"}, "", &dump)
		equal(t, "the result", fmt.Sprint(dump.String(), ", ", err), "xxx, it printed nothing for 15m0s")
		synctest.Wait()
		equal(t, "the notices", strings.Count(progress.String(), "Waiting for the dump command of notes"), 1)
	})
}
