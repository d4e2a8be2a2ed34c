package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// daemonLock is held for as long as the daemon, or anything it started, may be running.
	daemonLock = runDir + "/daemon.lock"

	pollInterval = 20 * time.Millisecond
)

var errLocked = errors.New("locked")

// tryLock returns the open lock file, for the guard and the engine to inherit. The lock lasts until every process that
// has that file has closed it.
func (s State) tryLock(name string) (*os.File, error) {
	file, err := os.OpenFile(s.path(name), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = errLocked
		}
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// lock waits for a lock.
func (s State) lock(ctx context.Context, name string) (file *os.File, err error) {
	err = poll(ctx, func() (bool, error) {
		if file, err = s.tryLock(name); errors.Is(err, errLocked) {
			return false, nil
		}
		return true, err
	})
	return file, err
}

// change waits for any other up or down to finish, and then makes the state, which that may have purged.
func (s State) change(ctx context.Context) (file *os.File, err error) {
	err = poll(ctx, func() (bool, error) {
		if err := s.claim(); err != nil {
			return true, err
		}
		switch file, err = s.tryLock(lockFile); {
		case errors.Is(err, errLocked), errors.Is(err, fs.ErrNotExist) && !s.has("."):
			return false, nil
		case err != nil:
			return true, fmt.Errorf("write to the state folder: %w; make it writable, or set CROFT_STATE", err)
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	if err := s.Create(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// poll calls done until it reports true or fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) { return done() })
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return context.Cause(ctx)
	}
	return err
}
