package podman

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// inUserNamespace has cmd start in a new user namespace, and keep its capabilities there whatever its id is.
func inUserNamespace(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
	for capability := range uintptr(unix.CAP_CHECKPOINT_RESTORE + 1) {
		cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps, capability)
	}
}

func socketPair() (a, b *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(ends[0]), "socket"), os.NewFile(uintptr(ends[1]), "socket"), nil
}

func inOwnProcessesAndMounts(cmd *exec.Cmd) {
	cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWPID | unix.CLONE_NEWNS
}

// onSpareThread runs f on a thread that nothing uses afterwards, so that f may move it to other namespaces.
func onSpareThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			// /proc/self describes this thread, and it cannot end. While it is locked, f gets another.
			defer runtime.UnlockOSThread()
			result <- onSpareThread(f)
			return
		}
		result <- f()
	}()
	return <-result
}

// withOpenTun runs start where everyone may open the tun device, as pasta has to. Root arranges that in a mount
// namespace of its own, and leaves the machine's device as it is.
func withOpenTun(start func() error) error {
	info, err := os.Stat(tunDevice)
	if isOpen := err == nil && info.Mode().Perm() == 0o666; isOpen || os.Geteuid() != 0 {
		return start()
	}
	return onSpareThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
			return fmt.Errorf("make a mount namespace: %w", err)
		}
		if err := mount("", "/", "", unix.MS_REC|unix.MS_SLAVE); err != nil {
			return err
		}
		if err := mount("tmpfs", filepath.Dir(tunDevice), "tmpfs", 0); err != nil {
			return err
		}
		made := unix.Mknod(tunDevice, unix.S_IFCHR, int(unix.Mkdev(10, 200)))
		if err := errors.Join(made, os.Chmod(tunDevice, 0o666)); err != nil {
			return fmt.Errorf("make a private %s: %w", tunDevice, err)
		}
		return start()
	})
}

// ExecWithMount replaces this process with a command, for which alone a folder is mounted at a path.
func ExecWithMount(folder, path string, command []string) error {
	runtime.LockOSThread() // only this thread gets the namespace
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := mount("", "/", "", unix.MS_REC|unix.MS_SLAVE); err != nil {
		return err
	}
	if err := mount(folder, path, "", unix.MS_BIND|unix.MS_REC); err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", command[0], syscall.Exec(command[0], command, os.Environ()))
}

func mount(source, target, kind string, flags uintptr) error {
	if err := unix.Mount(source, target, kind, flags, ""); err != nil {
		return &os.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}
