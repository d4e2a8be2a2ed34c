//go:build linux && release

package images

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	rounds  = 8
	writers = 4
)

// A ledger has notes store numbered entries without pause, and remembers those that it confirmed.
type ledger struct {
	// app changes if a restart of croft gives notes another port.
	app atomic.Pointer[echoApp]

	mu        sync.Mutex
	last      int
	confirmed []string
}

// write stores entries, each as a row and as a file, until ctx ends. A failure is expected while the app is down.
func (l *ledger) write(ctx context.Context) {
	for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-pace {
		l.mu.Lock()
		l.last++
		entry := strconv.Itoa(l.last)
		l.mu.Unlock()

		app := l.app.Load()
		_, rowErr := app.try("sql", "$DATABASE_URL", "INSERT INTO entries VALUES ("+entry+")")
		_, fileErr := app.try("write", "/data/entries/"+entry, entry+"\n")
		if rowErr == nil && fileErr == nil {
			l.mu.Lock()
			l.confirmed = append(l.confirmed, entry)
			l.mu.Unlock()
		}
	}
}

func (l *ledger) entries() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.confirmed)
}

// awaitProgress waits until the app has confirmed some more entries.
func (l *ledger) awaitProgress(p *platform) {
	p.TB.Helper()
	l.app.Store(new(p.echo("notes")))
	goal := len(l.entries()) + 20
	eventually(p.TB, "the app confirms entries", func() error {
		if count := len(l.entries()); count < goal {
			return fmt.Errorf("it has confirmed %d of %d", count, goal)
		}
		return nil
	})
}

// expectEntries demands a row and a file for each entry.
func (p *platform) expectEntries(entries []string) {
	p.TB.Helper()
	for kind, text := range map[string]string{
		"row":  p.echo("notes").sql("SELECT number FROM entries"),
		"file": p.shell("notes", "find /data/entries -type f | xargs cat"),
	} {
		stored := strings.Fields(text)
		slices.Sort(stored)
		for _, entry := range entries {
			if _, found := slices.BinarySearch(stored, entry); !found {
				p.TB.Fatalf("entry %s was confirmed, and has no %s", entry, kind)
			}
		}
	}
}

func TestReleaseKillsAndUpgradesUnderLoadLoseNothing(t *testing.T) {
	for name, newMachine := range map[string]func(testing.TB) *machine{"root": rootsMachine, "user": usersMachine} {
		t.Run(name, func(t *testing.T) { disturbUnderLoad(newPlatform(t, newMachine(t), "bare")) })
	}
}

func disturbUnderLoad(p *platform) {
	p.addHousehold()
	p.upAll()
	p.echo("notes").sql("CREATE TABLE entries (number int PRIMARY KEY)")
	p.shell("notes", "mkdir /data/entries")

	var l ledger
	l.app.Store(new(p.echo("notes")))
	ctx, stop := context.WithCancel(p.TB.Context())
	var writing sync.WaitGroup
	defer writing.Wait()
	defer stop()
	for range writers {
		writing.Go(func() { l.write(ctx) })
	}

	for round := 1; round <= rounds; round++ {
		for _, disturb := range []func(){
			func() { p.killAndAwait("notes", p.Component("notes").PID) },
			func() { p.killAndAwait("notes", p.pasta("notes")) },
			func() { p.upgradeNotes(round) },
			func() { p.killAndAwait("postgres", p.Component("postgres").PID) },
			func() { p.killCroft(); p.upAll() },
		} {
			disturb()
			l.awaitProgress(p)
		}
		p.expectEntries(l.entries())
	}

	backedUp := l.entries()
	p.Croft("backup", "now", "notes")
	stop()
	writing.Wait()
	p.expectEntries(l.entries())
	p.echo("notes").sql("DELETE FROM entries")
	p.shell("notes", "rm -r /data/entries")
	p.Croft("backup", "restore", "notes", "--yes")
	p.AwaitHealthy()
	p.expectEntries(backedUp)
}

// upgradeNotes moves notes from the tag 1.(minor-1) to 1.minor, and prunes the image that it had.
func (p *platform) upgradeNotes(minor int) {
	p.TB.Helper()
	old, next := fmt.Sprintf("1.%d", minor-1), fmt.Sprintf("1.%d", minor)
	p.registry.push(p.TB, "echo:"+next, echoImage(p.TB, next))
	p.Edit("echo:"+old, "echo:"+next)
	p.upAll()
	must(p.TB, differs(next, p.Report("notes").Env["VERSION"]))
	p.Croft("images", "prune")
}
