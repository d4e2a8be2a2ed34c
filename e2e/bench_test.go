package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkUp times croft up on the starter, until it returns with everything ready.
func BenchmarkUp(b *testing.B) {
	for name, down := range map[string][]string{"restart": {"down"}, "empty-state": {"down", "--purge", "--yes"}} {
		b.Run(name, func(b *testing.B) {
			p := newPlatform(b, "")
			p.up()
			for b.Loop() {
				b.StopTimer()
				p.croft(down...)
				b.StartTimer()
				p.up()
			}
		})
	}
}

// BenchmarkIdleMemory adds up the starter's processes after a sign-in and two idle minutes.
func BenchmarkIdleMemory(b *testing.B) {
	p := newPlatform(b, "")
	p.up()
	p.signedIn("admin")
	for b.Loop() {
		time.Sleep(2 * time.Minute)
	}
	daemon := p.status().PID
	var rss, pss, own float64
	for _, pid := range family(daemon) {
		rss, pss = rss+megabytes(pid, "Rss"), pss+megabytes(pid, "Pss")
		if pid == daemon || strings.Contains(commandLine(pid), "croft-guard") {
			own += megabytes(pid, "Rss")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rss, "RSS-MB")
	b.ReportMetric(pss, "PSS-MB")
	b.ReportMetric(own, "croft-RSS-MB")
}

func megabytes(pid int, field string) float64 {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	for line := range strings.Lines(string(content)) {
		if f := strings.Fields(line); f[0] == field+":" {
			kilobytes, _ := strconv.ParseFloat(f[1], 64)
			return kilobytes * 1024 / 1e6
		}
	}
	return 0
}
