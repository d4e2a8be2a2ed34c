package logs

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
)

// A cursor reads one program's log from its oldest line on, while another process appends to it and rotates it.
type cursor struct {
	name string
	base string // the files' path without a suffix

	// head is the next line, if loaded is set.
	head   Line
	loaded bool

	file   *os.File
	reader *bufio.Reader
	// partial is the start of a line whose end has not been written yet.
	partial string
	// successor takes over when file ends.
	successor *os.File
}

// load fills head, unless it is full or the log has no further line yet.
func (c *cursor) load() error {
	for !c.loaded {
		err := c.readLine()
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case c.successor != nil:
			closeFiles(c.file)
			c.file, c.reader, c.partial, c.successor = c.successor, bufio.NewReader(c.successor), "", nil
		default:
			// The switch waits for the next end of file: lines may have been added just before the rotation.
			if c.successor, err = c.openSuccessor(); c.successor == nil {
				return err
			}
		}
	}
	return nil
}

// readLine passes over a damaged line without loading it.
func (c *cursor) readLine() error {
	if c.file == nil {
		return io.EOF
	}
	text, err := c.reader.ReadString('\n')
	c.partial += text
	if err != nil {
		return err
	}
	c.head, c.loaded = parseLine(c.name, c.partial)
	c.partial = ""
	return nil
}

// openSuccessor opens the oldest file that is newer than the cursor's, or returns nil if there is none.
func (c *cursor) openSuccessor() (*os.File, error) {
	// From new to old, so that a rotation in between shows a file twice instead of hiding it.
	var successor *os.File
	for _, suffix := range []string{currentSuffix, previousSuffix} {
		file, err := os.Open(c.base + suffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			closeFiles(successor)
			return nil, err
		}
		if c.file != nil && sameFile(file, c.file) {
			closeFiles(file)
			break
		}
		closeFiles(successor)
		successor = file
	}
	return successor, nil
}

func (c *cursor) close() { closeFiles(c.file, c.successor) }

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// closeFiles closes files that were only read, and passes over nil.
func closeFiles(files ...*os.File) {
	for _, file := range files {
		if file != nil {
			file.Close()
		}
	}
}
