package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func dieWithParent(attributes *syscall.SysProcAttr, signal syscall.Signal) {
	attributes.Pdeathsig = signal
}

func allowLowPorts(attributes *syscall.SysProcAttr) {
	attributes.AmbientCaps = []uintptr{unix.CAP_NET_BIND_SERVICE}
}

// openSelf opens this executable, and returns the path that runs it in a child that has it as descriptor 3.
func openSelf() (*os.File, string, error) {
	self, err := os.Open("/proc/self/exe")
	return self, "/proc/self/fd/3", err
}

// openReader opens a named pipe that has no writer yet.
func openReader(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// running reports whether a process exists and is not merely waiting to be reaped.
func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}

// marked lists the processes whose mark starts with prefix.
func marked(prefix string) []int {
	entries, _ := os.ReadDir("/proc") // without it there is nothing to find
	variable := []byte("\x00" + markVariable + "=" + prefix)
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		// These fail for other users' processes and for ones that have just ended.
		stderr, _ := os.Readlink("/proc/" + entry.Name() + "/fd/2")
		environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		hasMark := strings.HasPrefix(stderr, prefix) || bytes.Contains(append([]byte{0}, environment...), variable)
		if hasMark && !seesAnother(pid, filepath.Dir(prefix)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// seesAnother reports whether a process has a folder of its own at a path. Every server's state has the same path, so
// the programs of one in a system container have the same marks as those of its host's.
func seesAnother(pid int, dir string) bool {
	ours, ourErr := os.Stat(dir)
	theirs, theirErr := os.Stat(fmt.Sprintf("/proc/%d/root%s", pid, dir))
	return ourErr == nil && theirErr == nil && !os.SameFile(ours, theirs)
}
