package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

func openFiles(pid int) []string {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	var files []string
	for _, link := range links {
		if file, err := os.Readlink(link); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// procStatus returns one field of a process's status, or "" if there is no such process.
func procStatus(pid int, field string) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(content)) {
		if value, ok := strings.CutPrefix(line, field+":"); ok {
			return strings.Fields(value)[0]
		}
	}
	return ""
}

func alive(pid int) bool {
	state := procStatus(pid, "State")
	return state != "" && state != "Z"
}

func commandLine(pid int) string {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(content), "\x00", " ")
}

// family returns a process and all its descendants.
func family(pid int) []int {
	children := map[string][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if other, err := strconv.Atoi(entry.Name()); err == nil {
			parent := procStatus(other, "PPid")
			children[parent] = append(children[parent], other)
		}
	}
	members := []int{pid}
	for i := 0; i < len(members); i++ {
		members = append(members, children[strconv.Itoa(members[i])]...)
	}
	return members
}

// allGone says which of pids still runs.
func allGone(pids []int) error {
	for _, pid := range pids {
		if alive(pid) {
			return fmt.Errorf("%d still runs: %s", pid, commandLine(pid))
		}
	}
	return nil
}
