//go:build linux && full

package images

import (
	"fmt"
	"slices"
	"testing"

	"github.com/croft/croft/e2e/procfs"
)

const containerCount = 10

func (p *platform) addContainers() {
	p.TB.Helper()
	for i := range containerCount {
		p.addApps(fmt.Sprintf("  app%d: {image: REGISTRY/echo:1.0, port: 8080, health: /health}\n", i))
	}
}

// BenchmarkRestart times croft up after croft down, until it returns with everything ready.
func BenchmarkRestart(b *testing.B) {
	for _, name := range []string{"no-containers", "ten-containers"} {
		b.Run(name, func(b *testing.B) {
			p := newPlatform(b, rootsMachine(b), "whole")
			if name == "ten-containers" {
				p.addContainers()
			}
			p.upAll()
			for b.Loop() {
				b.StopTimer()
				p.Croft("down")
				b.StartTimer()
				p.Up()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/restart")
		})
	}
}

// BenchmarkContainerOverhead reports the memory that ten containers add, apart from the apps' own, for each of them.
func BenchmarkContainerOverhead(b *testing.B) {
	p := newPlatform(b, rootsMachine(b), "bare")
	p.upAll()
	without := p.overhead()
	p.addContainers()
	p.upAll()
	var with float64
	for b.Loop() {
		// After a restart, croft holds nothing from the pulls.
		p.Croft("down")
		p.upAll()
		with += p.overhead()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((with/float64(b.N)-without)/containerCount, "PSS-MB/container")
}

// overhead returns the PSS, in megabytes, of croft and all that it has started other than the components themselves.
func (p *platform) overhead() float64 {
	p.TB.Helper()
	var components []int
	for _, pid := range p.PIDs() {
		components = append(components, procfs.Family(pid)...)
	}
	var total float64
	for _, pid := range p.processes() {
		if !slices.Contains(components, pid) {
			total += procfs.Megabytes(pid, "Pss")
		}
	}
	return total
}
