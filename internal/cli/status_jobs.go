package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/croft/croft/internal/ansi"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/schedule"
)

var resultStyles = map[health.Result]ansi.Style{
	health.RunSucceeded:   ansi.Green,
	health.RunFailed:      ansi.Red,
	health.RunInterrupted: ansi.Yellow,
}

// printJobs gives each job a row, with its times in the zone of its schedule.
func printJobs(w io.Writer, jobs health.Jobs) {
	if len(jobs) == 0 {
		return
	}
	colours := paletteFor(w)
	var rows [][]string
	for _, job := range jobs {
		zone := schedule.Zone(job.Timezone)
		at := func(t time.Time) string { return t.In(zone).Format("2006-01-02 15:04 MST") }
		last, cause := colours.Paint(ansi.Faint, "not run yet"), ""
		if run := job.Last; run != nil {
			last, cause = colours.Paint(resultStyles[run.Result], string(run.Result))+" "+at(run.Started), run.Reason
		}
		var next string
		switch job.State {
		case health.JobRunning:
			next = "running since " + at(job.RunningSince)
		case health.JobSuspended:
			next, cause = colours.Paint(ansi.Yellow, string(job.State)), job.Reason
		case health.JobStuck:
			next, cause = colours.Paint(ansi.Red, string(job.State)), job.Reason
		default:
			if !job.Next.IsZero() {
				next = "next " + at(job.Next)
			}
		}
		rows = append(rows, []string{job.App + "." + job.Name, last, next, asCell(cause)})
	}
	fmt.Fprintln(w, "\nJobs:")
	printRows(w, "  ", rows)
}
