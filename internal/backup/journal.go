package backup

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// A journal is a restore whose copies are verified, and whose swap may have begun.
type journal struct {
	Version int `json:"version"`
	// Request is the caller's own description of the restore.
	Request string `json:"request"`
	Swaps   []swap `json:"swaps"`
	// Swapped is set before the components start again. From then on they may have written, so nothing is undone.
	Swapped bool `json:"swapped"`
	// Undoing is set once a swap has failed. From then on the swaps only go back.
	Undoing bool `json:"undoing,omitempty"`
	// Loads lists the dumps that containers are given after the swaps, in order.
	Loads []load `json:"loads,omitempty"`
}

// parts lists those that the restore has yet to finish with.
func (j *journal) parts() (parts []Part) {
	for _, w := range j.Swaps {
		parts = append(parts, w.Part)
	}
	for _, l := range j.Loads {
		parts = append(parts, l.Part)
	}
	return parts
}

func (j *journal) swapsEntries() bool {
	return slices.ContainsFunc(j.Swaps, func(w swap) bool { return w.Entries })
}

// A swap has the three names of one part's data: of databases, or of folders.
type swap struct {
	Part
	Copy, Live string
	// Replaced is the name that the live data gets when the copy takes its place.
	Replaced string `json:"Kept"`
	// Entries is set for a folder that cannot be renamed, so that what is in it has to be.
	Entries bool `json:",omitempty"`
	// Roles is the SQL that brings back a database's roles.
	Roles string `json:",omitempty"`
}

// journalVersion is the newest format. The first has only swaps of whole folders and databases, and the second no dump
// that is a file.
const journalVersion = 3

// oldestFormat returns the format in which the most crofts can finish the journal.
func (j *journal) oldestFormat() int {
	if slices.ContainsFunc(j.Loads, func(l load) bool { return l.File != "" }) {
		return 3
	}
	return 2
}

func (b Backups) readJournal(ctx context.Context) (*journal, error) {
	const script = `SELECT to_regclass('croft_restore') IS NOT NULL AS pending \gset
\if :pending
SELECT journal FROM croft_restore;
\endif
`
	words, err := b.query(ctx, script)
	if err != nil || len(words) == 0 {
		return nil, err
	}
	text, err := base64.StdEncoding.DecodeString(words[0])
	j := new(journal)
	switch err := errors.Join(err, json.Unmarshal(text, j)); {
	case j.Version > journalVersion:
		return nil, fmt.Errorf("a restore by a newer croft was cut short, "+
			"and its journal has format %d where this one knows up to %d; finish it with that croft",
			j.Version, journalVersion)
	case err != nil || j.Version < 1:
		return nil, errors.New("a restore was cut short, " +
			"and its journal, the table croft_restore in the database postgres, is damaged; " +
			"nothing is lost, but its renames have to be finished or undone by hand before that table is dropped")
	}
	for _, part := range j.parts() {
		if b.component(part) == nil {
			return nil, fmt.Errorf("a restore of %s was cut short; "+
				"put that back in croft.yaml, and run the restore again", part.Component)
		}
	}
	return j, nil
}

func (b Backups) writeJournal(ctx context.Context, j journal) error {
	const script = "BEGIN; DROP TABLE IF EXISTS croft_restore; " +
		"CREATE TABLE croft_restore AS SELECT '%s'::text AS journal; COMMIT"
	j.Version = j.oldestFormat()
	text, err := json.Marshal(j)
	if err == nil {
		_, err = b.query(ctx, fmt.Sprintf(script, base64.StdEncoding.EncodeToString(text)))
	}
	return err
}

func (b Backups) dropJournal(ctx context.Context) error {
	_, err := b.query(ctx, "DROP TABLE croft_restore")
	return err
}

// ErrBusy says that another process has the session.
var ErrBusy = errors.New("another backup, restore or drill is running; wait for it")

// lock keeps out any other restore or drill. It is the server's, so it ends with this process however that ends.
func (b Backups) lock(ctx context.Context) (unlock func(), err error) {
	const script = "SET lock_timeout = '10s';\nSELECT pg_advisory_lock(hashtext('croft restore'));\n\\echo locked\n"
	rest, open := io.Pipe()
	held, ended := make(chan struct{}), make(chan error, 1)
	hold := sync.OnceFunc(func() { close(held) })
	answers := &lineWriter{each: func(line string) {
		if line == "locked" {
			hold()
		}
	}}
	go func() {
		input := io.MultiReader(strings.NewReader(script), rest)
		ended <- b.Target.Postgres(context.WithoutCancel(ctx), input, answers, psql("--quiet")...)
	}()
	select {
	case <-held:
		return func() {
			open.Close()
			<-ended
		}, nil
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if open.Close(); strings.Contains(fmt.Sprint(err), "lock timeout") {
		return nil, ErrBusy
	}
	return nil, fmt.Errorf("reach the database server: %w", err)
}
