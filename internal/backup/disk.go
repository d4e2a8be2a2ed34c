package backup

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// usage matches a disk's size and what is available, in KiB, in the output of df -Pk.
var usage = regexp.MustCompile(` (\d+) +\d+ +(\d+) +\d+% `)

// checkRoom fails if, by a line of df's, a disk cannot take some more bytes and keep a reserve. PostgreSQL stops on a
// full disk, and then cannot drop the copy that filled it.
func (b Backups) checkRoom(line string, needed int64) error {
	match := usage.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	size, _ := strconv.ParseInt(match[1], 10, 64) // they are all digits
	free, _ := strconv.ParseInt(match[2], 10, 64)
	if reserve := max(min(size/5, 512<<10), size*b.Spare/100); free-needed>>10 < reserve {
		return fmt.Errorf("the disk has no room for a copy beside the live data: "+
			"%d MiB are free, of which %d have to stay so", free>>10, reserve>>10)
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
