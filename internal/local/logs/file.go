package logs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A program's log is NAME.log and, before that, NAME.log.1. Each line is a timestamp, a space and the text.
const (
	currentSuffix  = ".log"
	previousSuffix = ".log.1"
	maxFile        = 4 << 20
	timeLayout     = "2006-01-02T15:04:05.000000000Z07:00"
)

func formatLine(data []byte, line Line) []byte {
	data = append(line.Time.UTC().AppendFormat(data, timeLayout), ' ')
	return append(append(data, line.Text...), '\n')
}

func parseLine(name, stored string) (line Line, ok bool) {
	stamp, text, _ := strings.Cut(strings.TrimSuffix(stored, "\n"), " ")
	t, err := time.Parse(time.RFC3339Nano, stamp)
	return Line{Time: t, Name: name, Text: text}, err == nil
}

// A fileWriter moves lines from its queue to the programs' files.
type fileWriter struct {
	dir   string
	queue *queue
	// err is the first failure. It may be read once run has returned.
	err error
}

// run returns when the queue is closed and written out.
func (w *fileWriter) run() {
	var data []byte
	for batch := w.queue.take(); batch != nil; batch = w.queue.take() {
		for _, c := range batch {
			data = data[:0]
			for _, line := range c.withReport() {
				data = formatLine(data, line)
			}
			err := appendToLog(filepath.Join(w.dir, c.lane.name), data)
			if err != nil && w.err == nil {
				w.err = fmt.Errorf("write logs: %w", err)
			}
			w.queue.settle(c, err == nil)
		}
	}
}

// appendToLog adds data to the log whose files start with base. It keeps nothing open between calls, so it recovers by
// itself from a full disk or a deleted file.
func appendToLog(base string, data []byte) error {
	path := base + currentSuffix
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > 0 && size+int64(len(data)) >= maxFile {
		if err := os.Rename(path, base+previousSuffix); err != nil {
			return err
		}
		size = 0
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if endsMidLine(file, size) {
		data = append([]byte{'\n'}, data...)
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// endsMidLine detects a write that a full disk or a kill cut short.
func endsMidLine(file *os.File, size int64) bool {
	var last [1]byte
	_, err := file.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}
