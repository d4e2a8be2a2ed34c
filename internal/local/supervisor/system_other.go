//go:build !linux

package supervisor

import (
	"os"
	"syscall"
)

// Without /proc and a parent-death signal, the guard's process groups are all there is.

func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

func allowLowPorts(*syscall.SysProcAttr) {}

func marked(string) []int { return nil }

func running(pid int) bool { return syscall.Kill(pid, 0) == nil }

func openSelf() (*os.File, string, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	self, err := os.Open(path)
	return self, path, err
}

// openReader opens a named pipe that has no writer yet. Go does not poll pipes here, so reads must block.
func openReader(path string) (*os.File, error) {
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return reader, syscall.SetNonblock(int(reader.Fd()), false)
}
