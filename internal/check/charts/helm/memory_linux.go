package helm

import (
	"os"

	"golang.org/x/sys/unix"
)

// limitMemory keeps a template from taking all of the machine's memory in the time that it is given.
func limitMemory(process *os.Process) {
	const most = 4 << 30
	// This fails only if the process has ended, or has a lower limit already.
	_ = unix.Prlimit(process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: most, Max: most}, nil)
}
