package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const lockPoll = 50 * time.Millisecond

// A lock gives one croft the right to write to a folder. It is a flock, which belongs to the open file and not to a
// process. Installers inherit the file, so after croft is killed the lock holds until the last of them is gone.
type lock struct {
	file *os.File
}

// acquire locks dir, calling contended once if it has to wait. Lock files are never removed: that would let two
// processes hold different files of the same name.
func acquire(ctx context.Context, dir string, contended func()) (*lock, error) {
	file, err := os.OpenFile(dir+".lock", os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, unwritable(err)
	}
	_ = file.Chmod(0o644) // whatever the umask, like the rest of the cache
	contended = sync.OnceFunc(contended)
	for {
		err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return &lock{file}, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			file.Close()
			return nil, fmt.Errorf("lock %s: %w; set CROFT_CACHE to a folder on a local disk", file.Name(), err)
		}
		contended()
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			file.Close()
			return nil, ctx.Err()
		}
	}
}

// release unlocks as well as closes, in case an installer left a daemon behind with the file, as git and ssh can.
func (l *lock) release() {
	_ = unix.Flock(int(l.file.Fd()), unix.LOCK_UN)
	l.file.Close()
}
