// Package procfs tells tests what Linux's /proc says about processes. A process that is gone yields empty answers.
package procfs

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// All returns the id of every process.
func All() []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Read returns one of a process's files, such as uid_map.
func Read(pid int, name string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(content)
}

// Namespace identifies a process's namespace of one kind, such as net.
func Namespace(pid int, kind string) string {
	identity, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
	return identity
}

// OpenFiles returns what a process's file descriptors lead to.
func OpenFiles(pid int) []string {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	var files []string
	for _, link := range links {
		if file, err := os.Readlink(link); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// Status returns the first word of one field of a process's status.
func Status(pid int, field string) string {
	return firstWord(Read(pid, "status"), field)
}

// Megabytes returns one measure of a process's memory, such as Rss or Pss.
func Megabytes(pid int, field string) float64 {
	kilobytes, _ := strconv.ParseFloat(firstWord(Read(pid, "smaps_rollup"), field), 64)
	return kilobytes * 1024 / 1e6
}

func firstWord(table, field string) string {
	for line := range strings.Lines(table) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.Fields(value)[0]
		}
	}
	return ""
}

// ProcessorSeconds returns the processor time that a process has used, in its own code and in the kernel.
func ProcessorSeconds(pid int) float64 {
	const ticksPerSecond = 100
	stat := Read(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
	user, _ := strconv.ParseFloat(fields[11], 64)
	system, _ := strconv.ParseFloat(fields[12], 64)
	return (user + system) / ticksPerSecond
}

// Alive reports whether a process exists and is no zombie.
func Alive(pid int) bool {
	state := Status(pid, "State")
	return state != "" && state != "Z"
}

// CommandLine returns a process's arguments, with a space after each.
func CommandLine(pid int) string {
	return strings.ReplaceAll(Read(pid, "cmdline"), "\x00", " ")
}

// Family returns a process, followed by all its descendants.
func Family(pid int) []int {
	children := map[string][]int{}
	for _, other := range All() {
		parent := Status(other, "PPid")
		children[parent] = append(children[parent], other)
	}
	members := []int{pid}
	for i := 0; i < len(members); i++ {
		members = append(members, children[strconv.Itoa(members[i])]...)
	}
	return members
}

// AllGone returns an error that names one of pids that still runs, or else nil.
func AllGone(pids []int) error {
	for _, pid := range pids {
		if Alive(pid) {
			return fmt.Errorf("%d still runs: %s", pid, CommandLine(pid))
		}
	}
	return nil
}

// Listeners holds the addresses of listening TCP sockets, as /proc writes them, by the names that OpenFiles gives.
type Listeners map[string]string

// AllListeners returns the listeners in the caller's network.
func AllListeners() Listeners {
	const listening = "0A"
	listeners := Listeners{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		content, _ := os.ReadFile(table) // a machine may have no IPv6
		for line := range strings.Lines(string(content)) {
			fields := strings.Fields(line)
			if address, state, inode := fields[1], fields[3], fields[9]; state == listening {
				listeners["socket:["+inode+"]"] = address
			}
		}
	}
	return listeners
}

// Of returns the addresses that a process listens on.
func (l Listeners) Of(pid int) []string {
	var addresses []string
	for _, file := range OpenFiles(pid) {
		if address, listens := l[file]; listens {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
