package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// usage matches a disk's size and what is available, in KiB, in the output of df -Pk.
var usage = regexp.MustCompile(` (\d+) +\d+ +(\d+) +\d+% `)

var errNoRoom = errors.New("the disk has no room for a copy beside the live data")

// room reads from a line of df's how many KiB are free, and how many of those have to stay so. PostgreSQL stops on a
// full disk, and then cannot drop the copy that filled it.
func (b Backups) room(line string) (free, reserve int64, known bool) {
	match := usage.FindStringSubmatch(line)
	if match == nil {
		return 0, 0, false
	}
	size, _ := strconv.ParseInt(match[1], 10, 64) // they are all digits
	free, _ = strconv.ParseInt(match[2], 10, 64)
	return free, max(min(size/5, 512<<10), size*b.Spare/100), true
}

// checkRoom fails if, by a line of df's, a disk cannot take some more bytes and keep its reserve.
func (b Backups) checkRoom(line string, needed int64) error {
	if free, reserve, known := b.room(line); known && free-needed>>10 < reserve {
		return fmt.Errorf("%w: %d MiB are free, of which %d have to stay so", errNoRoom, free>>10, reserve>>10)
	}
	return nil
}

// watchDisk calls stop if the database server's disk is about to fill, until ctx ends. How much a database needs is not
// known until it is loaded.
func (b Backups) watchDisk(ctx context.Context, stop func(error)) {
	report := &lineWriter{each: func(line string) {
		if err := b.checkRoom(line, 0); err != nil {
			stop(err)
		}
	}}
	// A command in a pod learns that its caller has gone only from the end of its input.
	input, end := io.Pipe()
	context.AfterFunc(ctx, func() { end.Close() })
	// It fails only with the server, and then so does the load.
	watch := `while df -Pk "$PGDATA"; do sleep 0.1; done & read -r _; kill $!`
	_ = b.Target.Postgres(ctx, input, report, "sh", "-c", watch)
}
