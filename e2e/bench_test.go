package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/croft/croft/e2e/procfs"
)

// BenchmarkUp times croft up on the starter, until it returns with everything ready.
func BenchmarkUp(b *testing.B) {
	for name, down := range map[string][]string{"restart": {"down"}, "empty-state": {"down", "--purge", "--yes"}} {
		b.Run(name, func(b *testing.B) {
			p := newPlatform(b, "")
			p.Up()
			for b.Loop() {
				b.StopTimer()
				p.Croft(down...)
				b.StartTimer()
				p.Up()
			}
		})
	}
}

// BenchmarkIdleMemory adds up the starter's processes after a sign-in and two idle minutes.
func BenchmarkIdleMemory(b *testing.B) {
	p := newPlatform(b, "")
	p.Up()
	p.SignedIn("admin")
	for b.Loop() {
		time.Sleep(2 * time.Minute)
	}
	daemon := p.Status().PID
	var rss, pss, own float64
	for _, pid := range procfs.Family(daemon) {
		rss, pss = rss+procfs.Megabytes(pid, "Rss"), pss+procfs.Megabytes(pid, "Pss")
		if pid == daemon || strings.Contains(procfs.CommandLine(pid), "croft-guard") {
			own += procfs.Megabytes(pid, "Rss")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rss, "RSS-MB")
	b.ReportMetric(pss, "PSS-MB")
	b.ReportMetric(own, "croft-RSS-MB")
}
