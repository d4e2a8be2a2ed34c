//go:build full

package e2e

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/croft/croft/e2e/backups"
)

// mount puts a disk of its own at a folder, and returns a function that changes its flags and size.
func mount(t *testing.T, dir string) (remount func(flags uintptr, bytes int64)) {
	t.Helper()
	must(t, os.MkdirAll(dir, 0o755))
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("mode=755,size=", roomy)))
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return func(flags uintptr, bytes int64) {
		must(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT|flags, fmt.Sprint("size=", bytes)))
	}
}

const roomy int64 = 2 << 30

func used(t *testing.T, dir string) int64 {
	t.Helper()
	var disk syscall.Statfs_t
	must(t, syscall.Statfs(dir, &disk))
	return int64(disk.Blocks-disk.Bfree) * disk.Bsize
}

// fill takes every byte that is left on the disk of a folder, and returns a function that gives them back.
func fill(t *testing.T, dir string) (relieve func()) {
	t.Helper()
	ballast, err := os.CreateTemp(dir, "ballast")
	must(t, err)
	for block := make([]byte, 4096); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return func() { must(t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }
}

func TestFullAFullOrReadOnlyStateIsNamedAndLosesNothing(t *testing.T) {
	p := makePlatform(t, "small")
	remount := mount(t, p.State)
	t.Cleanup(func() { p.Croft("down") })
	p.Up()
	storeNote(t, p)
	secrets, database := p.readState("secrets.json"), connect(t, p.Report("notes").Env["DATABASE_URL"])

	remount(0, used(t, p.State)+64<<20)
	relieve := fill(t, p.State)
	if _, err := database.Exec(t.Context(), "CREATE TABLE bulk AS SELECT generate_series(1, 1000000)"); err == nil {
		t.Error("PostgreSQL still has room")
	}
	p.awaitFinding("is full")
	p.Refused("up --detach", "is full", "free some space")
	p.Refused("secrets set database/gatus --local", "secrets.json", "no space left")
	relieve()
	p.Up()
	checkNote(t, p)

	relieve = fill(t, p.State)
	p.Croft("down")
	p.Refused("up --detach", "is full")
	relieve()

	remount(syscall.MS_RDONLY, roomy)
	p.Refused("up --detach", p.State, "read-only")
	p.Refused("secrets set database/gatus --local", p.State, "read-only")
	remount(0, roomy)
	p.Up()
	checkNote(t, p)
	must(t, differs(secrets, p.readState("secrets.json")))
}

func TestFullAFullOrReadOnlyRepositoryIsNamedAndLeftAsItWas(t *testing.T) {
	p := newPlatform(t, "")
	remount := mount(t, p.Dir)
	remount(syscall.MS_RDONLY, roomy)
	p.Refused("init", "read-only")
	p.Up()
	p.Croft("down")

	remount(0, 16<<20)
	p.Croft("init")
	p.Croft("render")
	p.Edit("domain: example.com", "domain: example.org")
	before := snapshot(t, p.Dir)
	refusals := func(cause string) {
		p.Refused("render", cause)
		p.Refused("secrets set database/gatus --cluster", cause)
	}
	relieve := fill(t, p.Dir)
	refusals("no space left")
	relieve()
	remount(syscall.MS_RDONLY, roomy)
	refusals("read-only")
	must(t, differs(before, snapshot(t, p.Dir)))

	remount(0, roomy)
	p.Croft("render")
	p.Croft("render", "--check")
}

func TestFullARestoreThatWouldFillTheDiskReplacesNothing(t *testing.T) {
	p := makePlatform(t, "small")
	remount := mount(t, p.State)
	t.Cleanup(func() { p.Croft("down") })
	// croft leaves a fifth of a small disk free. Beyond that, the database gets room for a part of its rows.
	room := map[string]int64{"the volume": -8 << 20, "the snapshot": 24 << 20}
	backups.FullDisk(t, p.upWithBackups(), func(cause string) func() {
		remount(0, (used(t, p.State)+room[cause])*5/4)
		return func() { remount(0, roomy) }
	}, "the volume", "the snapshot")
}
