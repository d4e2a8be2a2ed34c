package logs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestReadMergesByTime(t *testing.T) {
	p, dir := open(t)
	start := time.Now()
	for i, text := range []string{"b1", "a1", "c1", "a2", "b2"} {
		p.enqueue(Line{Time: start.Add(time.Duration(i)), Name: text[:1], Text: text})
	}
	flush(t, p)

	equal(t, "all", []string{"b1", "a1", "c1", "a2", "b2"}, stored(t, dir, -1))
	equal(t, "the last two", []string{"a2", "b2"}, stored(t, dir, 2))
	equal(t, "none", nil, stored(t, dir, 0))
	equal(t, "by name", []string{"b1", "c1", "b2"}, stored(t, dir, 10, "c", "b", "c", "unknown"))

	names, err := Names(dir)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "names", []string{"a", "b", "c"}, names)
	equal(t, "before the first start", nil, stored(t, filepath.Join(dir, "absent"), -1))

	errStop := errors.New("stop")
	if err := Read(t.Context(), dir, nil, -1, true, func(Line) error { return errStop }); !errors.Is(err, errStop) {
		t.Errorf("got %v, want the callback's error", err)
	}
}

func TestReadSurvivesAWriteCutShort(t *testing.T) {
	p, dir := open(t)
	cutShort := []byte("2026-01-01T00:00:00Z whole\n2026-01")
	if err := os.WriteFile(filepath.Join(dir, "app.log"), cutShort, 0o600); err != nil {
		t.Fatal(err)
	}
	equal(t, "before the next write", []string{"whole"}, stored(t, dir, -1))
	say(p, "app", "next")
	flush(t, p)
	equal(t, "after it", []string{"whole", "next"}, stored(t, dir, -1))
}

func TestRotationBoundsTheFilesAndKeepsTheNewestLines(t *testing.T) {
	p, dir := open(t)
	lines := flood()
	for part := range slices.Chunk(lines, 1000) {
		say(p, "app", part...)
		flush(t, p)
	}
	equal(t, "dropped with no sink", 0, p.Dropped())

	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "files", 2, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.Size() > maxFile {
			t.Errorf("%s: %+v, %v", entry.Name(), info, err)
		}
	}
	got := stored(t, dir, -1)
	if len(got) < len(lines)/4 || !slices.Equal(got, lines[len(lines)-len(got):]) {
		t.Errorf("the %d lines kept are not the newest file's worth of %d", len(got), len(lines))
	}
}

func TestFollowSurvivesRotationAndFindsNewPrograms(t *testing.T) {
	p, dir := open(t)
	say(p, "app", "old", "recent")
	flush(t, p)

	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	defer cancel()
	followed := make(chan string)
	done := make(chan error, 1)
	go func() {
		done <- Read(ctx, dir, nil, 1, true, func(line Line) error {
			select {
			case followed <- line.Text:
			case <-ctx.Done():
			}
			return nil
		})
	}()
	expect := func(lines ...string) {
		t.Helper()
		for _, want := range lines {
			select {
			case got := <-followed:
				if got != want {
					t.Fatalf("got %q, want %q", got, want)
				}
			case err := <-done:
				t.Fatalf("Read ended early: %v", err)
			}
		}
	}
	expect("recent")

	// The follower is held up throughout, so its file is rotated twice and no longer has a name.
	lines := flood()[:5*maxFile/2/1000]
	for part := range slices.Chunk(lines, 1000) {
		say(p, "app", part...)
		flush(t, p)
	}
	expect(lines...)

	say(p, "newcomer", "hello")
	expect("hello")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}
