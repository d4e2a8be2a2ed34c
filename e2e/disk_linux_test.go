//go:build full

package e2e

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/croft/croft/e2e/backups"
)

func TestFullARestoreThatWouldFillTheDiskReplacesNothing(t *testing.T) {
	p := makePlatform(t, "small")
	must(t, os.Mkdir(p.state, 0o755))
	must(t, syscall.Mount("tmpfs", p.state, "tmpfs", 0, "size=2g,mode=755"))
	t.Cleanup(func() {
		p.croft("down")
		must(t, syscall.Unmount(p.state, syscall.MNT_DETACH))
	})
	resize := func(bytes int64) {
		must(t, syscall.Mount("", p.state, "", syscall.MS_REMOUNT, fmt.Sprint("size=", bytes)))
	}
	// croft leaves a fifth of a small disk free. Beyond that, the database gets room for a part of its rows.
	room := map[string]int64{"the volume": -8 << 20, "the snapshot": 24 << 20}
	backups.FullDisk(t, p.upWithBackups(), func(cause string) func() {
		var disk syscall.Statfs_t
		must(t, syscall.Statfs(p.state, &disk))
		resize((int64(disk.Blocks-disk.Bfree)*disk.Bsize + room[cause]) * 5 / 4)
		return func() { resize(2 << 30) }
	}, "the volume", "the snapshot")
}
