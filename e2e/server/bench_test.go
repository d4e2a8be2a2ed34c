//go:build linux && full

package server

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

const benchmarkBackup = "backup: {repository: /srv/backups}\n"

// BenchmarkIdleMemory adds up the processes of an installed server without apps, after a sign-in and two idle minutes.
func BenchmarkIdleMemory(b *testing.B) {
	box := newBox(b)
	box.initServer(benchmarkBackup + "apps: {}\n")
	box.shell(install)
	box.signIn("home")
	for b.Loop() {
		time.Sleep(2 * time.Minute)
	}
	// Each line has a process's PSS in kilobytes, and its name.
	processes := box.console(`find /sys/fs/cgroup/system.slice/croft.service -name cgroup.procs -exec cat {} + |
		while read -r pid; do echo $(awk '/^Pss:/ { print $2 }' /proc/$pid/smaps_rollup) $(cat /proc/$pid/comm); done`)
	contains(b, processes, "croft", "postgres", "traefik", "vmalert")
	var total float64
	byName := map[string]int{}
	for line := range strings.Lines(processes) {
		size, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		kilobytes, _ := strconv.Atoi(size) // a process that has just ended has none
		total += float64(kilobytes) * 1024 / 1e6
		byName[name] += kilobytes
	}
	b.Log("PSS in kilobytes:", byName)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total, "PSS-MB")
}

// BenchmarkStart reports the time from the unit's start until the whole platform and ten containers are ready, by
// systemd's own clock.
func BenchmarkStart(b *testing.B) {
	box := newBox(b)
	var apps strings.Builder
	for i := range 10 {
		fmt.Fprintf(&apps, "  app%d: {image: registry.example.com/echo:1.0, port: 8080, health: /health}\n", i)
	}
	box.initServer(benchmarkBackup + "apps:\n" + apps.String())
	box.shell(install)
	var total time.Duration
	for b.Loop() {
		box.console("systemctl stop croft; systemctl start croft")
		contains(b, box.unitProperty("StatusText"), "Started, and everything was ready.")
		total += box.unitTime("ActiveEnter") - box.unitTime("InactiveExit")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total.Seconds()/float64(b.N), "s/start")
}

func (b *box) unitProperty(name string) string {
	b.TB.Helper()
	return b.console("systemctl show --value --property=" + name + " croft")
}

// unitTime returns when the unit last had an event, counted from the kernel's start.
func (b *box) unitTime(event string) time.Duration {
	b.TB.Helper()
	since, err := time.ParseDuration(b.unitProperty(event+"TimestampMonotonic") + "us")
	must(b.TB, err)
	return since
}
