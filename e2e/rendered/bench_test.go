package rendered

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"
)

// withApps returns a platform whose apps each have a database, a login, a volume and metrics.
func withApps(count int) string {
	source, app := []string{bare, "apps:\n"}, strings.TrimPrefix(notes, "apps:\n")
	for i := range count {
		source = append(source, strings.ReplaceAll(app, "notes", fmt.Sprint("app", i)))
	}
	return strings.Join(source, "")
}

// BenchmarkRender times all of a render, from parsing croft.yaml to checking and writing the files. The first one also
// makes and encrypts the secrets. 30 apps should take under half a second, and 300 at most 12 times as long.
func BenchmarkRender(b *testing.B) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // as croft render does
	for _, name := range []string{"first", "unchanged"} {
		b.Run(name, func(b *testing.B) {
			spent, worked := map[int]time.Duration{}, map[int]time.Duration{}
			for b.Loop() {
				for _, apps := range []int{30, 300} {
					source := withApps(apps)
					f := newFolder(b, source)
					if name == "unchanged" {
						f.render(source)
					}
					runtime.GC()
					start, before := time.Now(), processorTime(b)
					changes := f.render(source)
					spent[apps] += time.Since(start)
					worked[apps] += processorTime(b) - before
					equal(b, "files were written", len(changes) > 0, name == "first")
				}
			}
			b.ReportMetric(0, "ns/op") // it would count the preparation
			b.ReportMetric(spent[30].Seconds()/float64(b.N), "s/30-apps")
			b.ReportMetric(spent[300].Seconds()/float64(b.N), "s/300-apps")
			b.ReportMetric(float64(spent[300])/float64(spent[30]), "ratio")
			// These two hold still on a busy machine.
			b.ReportMetric(worked[30].Seconds()/float64(b.N), "cpu-s/30-apps")
			b.ReportMetric(float64(worked[300])/float64(worked[30]), "cpu-ratio")
		})
	}
}

func processorTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
