package local

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// trimMemory lets go of what only starting up needed. Most of that is the executable's own pages: libraries that the
// daemon never calls, SOPS's cloud clients above all, touch theirs as they initialise. The kernel maps a page again if
// it is used after all.
func trimMemory() {
	debug.FreeOSMemory()
	self, _ := os.Readlink("/proc/self/exe")
	mappings, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr
	for line := range strings.Lines(string(mappings)) {
		var from, to uintptr
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &from, &to, &mode); err == nil {
			start, end = 0, 0
			if !strings.Contains(mode, "w") && strings.HasSuffix(line, " "+self+"\n") {
				start, end = from, to
			}
		}
		// A mapping with an anonymous page has been written to, by a loader or a debugger, and cannot be read back.
		if start != end && strings.Join(strings.Fields(line), " ") == "Anonymous: 0 kB" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED) // only advice
		}
	}
}
