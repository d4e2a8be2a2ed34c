package service

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// HasRoot reports whether this process has root's rights, if only in reserve.
func HasRoot() bool {
	_, effective, saved := unix.Getresuid()
	return effective == 0 || saved == 0
}

// switchProcess gives every thread the user's ids. The kernel drops the saved uid when a program is run.
func (u User) switchProcess(savedUID int) error {
	err := syscall.Setresuid(0, 0, 0)
	if err == nil {
		err = errors.Join(syscall.Setgroups(u.groups), syscall.Setresgid(u.GID, u.GID, u.GID))
	}
	if err == nil {
		err = syscall.Setresuid(u.UID, u.UID, savedUID)
	}
	if err != nil {
		return fmt.Errorf("change to the user %d: %w", u.UID, err)
	}
	return nil
}

// DoAlone runs f as the user, while the rest of the process, and any goroutine that f starts, stays who it is.
func (u User) DoAlone(f func() error) error {
	if !HasRoot() || u.UID == os.Geteuid() {
		return f()
	}
	before := currentUser()
	runtime.LockOSThread()
	err := u.switchThread()
	if err == nil {
		err = f()
	}
	if backErr := before.switchThread(); backErr != nil {
		return errors.Join(err, backErr) // no other goroutine may have this thread
	}
	runtime.UnlockOSThread()
	return err
}

// switchThread calls the kernel directly, since Go's own functions change every thread.
func (u User) switchThread() error {
	set := func(call uintptr, actual, effective, saved int) error {
		if _, _, errno := unix.RawSyscall(call, uintptr(actual), uintptr(effective), uintptr(saved)); errno != 0 {
			return fmt.Errorf("change to the user %d: %w", u.UID, errno)
		}
		return nil
	}
	if err := set(unix.SYS_SETRESUID, 0, 0, 0); err != nil {
		return err
	}
	if err := errors.Join(unix.Setgroups(u.groups), set(unix.SYS_SETRESGID, u.GID, u.GID, u.GID)); err != nil {
		return err
	}
	return set(unix.SYS_SETRESUID, u.UID, u.UID, 0)
}
