package supervisor

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// An output is the named pipe that one attempt's commands print to.
type output struct {
	path     string
	writer   *os.File
	captured chan struct{}
}

func (s *spawner) openOutput(name string, sink Output) (*output, error) {
	path := s.mark(name)
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "make pipe", Path: path, Err: err}
	}
	if s.user != nil {
		// Some programs open /dev/stdout by name.
		if err := os.Chown(path, int(s.user.Uid), int(s.user.Gid)); err != nil {
			return nil, err
		}
	}
	reader, err := openReader(path)
	if err != nil {
		return nil, err
	}
	writer, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	// Go opens pipes in non-blocking mode, which the children would inherit and not expect.
	if err := unix.SetNonblock(int(writer.Fd()), false); err != nil {
		return nil, errors.Join(err, reader.Close(), writer.Close())
	}
	out := &output{path: path, writer: writer, captured: make(chan struct{})}
	go func() {
		defer close(out.captured)
		defer reader.Close()
		sink.Capture(name, reader)
	}()
	return out, nil
}

// close kills whatever still carries the attempt's mark, and waits for the last of the output.
func (o *output) close() {
	killMarked(o.path)
	_ = o.writer.Close() // nothing was written through it
	select {
	case <-o.captured:
	case <-time.After(abortGrace):
	}
}

// markVariable holds a process's mark: the path of its output pipe. Most descendants keep the variable, and one that
// overwrites its environment, as PostgreSQL's do, still has the pipe open.
const markVariable = "CROFT_OUTPUT"

func (s *spawner) mark(name string) string {
	return filepath.Join(s.dir, name+".out")
}
