package backup

import (
	"context"
	_ "embed"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

// firstJournal is of the first format, which every later croft has to finish. Never change it.
//
//go:embed testdata/journal-1.json
var firstJournal string

// secondJournal is of the second format. Never change it.
//
//go:embed testdata/journal-2.json
var secondJournal string

// thirdJournal is of the third format. Never change it.
//
//go:embed testdata/journal-3.json
var thirdJournal string

// storedJournal is a server whose table holds a journal.
type storedJournal struct {
	Target
	text string
}

func (s storedJournal) Postgres(_ context.Context, _ io.Reader, stdout io.Writer, _ ...string) error {
	_, err := fmt.Fprintln(stdout, base64.StdEncoding.EncodeToString([]byte(s.text)))
	return err
}

func TestAJournalOfEachFormatIsReadAndANewerOneRefused(t *testing.T) {
	graph, _ := plan.NewGraph([]plan.Definition{{Component: plan.Component{Name: "notes"}}})
	read := func(text string) (*journal, error) {
		return Backups{Graph: graph, Target: storedJournal{text: text}}.readJournal(t.Context())
	}
	got, err := read(firstJournal)
	must(t, err)
	equal(t, "the journal", got, &journal{Version: 1, Request: "notes", Swapped: true, Swaps: []swap{
		{
			Part: Part{Component: "notes"},
			Copy: "croft_new_261226071500_notes", Live: "notes", Replaced: "croft_old_261226071500_notes",
		},
		{
			Part: Part{Component: "notes", Volume: "data"},
			Copy: "/volumes/data.croft-new-261226071500/data/notes-data",
			Live: "/volumes/data", Replaced: "/volumes/data.croft-old-261226071500",
		},
	}})
	got, err = read(secondJournal)
	must(t, err)
	equal(t, "the journal", got, &journal{
		Version: 2, Request: "notes", Undoing: true,
		Swaps: []swap{
			{Part: Part{Component: "notes"}, Copy: "new", Live: "notes", Replaced: "old", Roles: "ALTER ROLE notes;"},
			{Part: Part{Component: "notes", Volume: "data"}, Copy: "/d/n", Live: "/d", Replaced: "/d/o", Entries: true},
		},
		Loads: []load{{Part: Part{Component: "notes", Dump: true}, Snapshot: "0123abcd", Replaced: "replaced-notes"}},
	})
	equal(t, "the format in which it is written again", got.oldestFormat(), 2)
	got, err = read(thirdJournal)
	must(t, err)
	equal(t, "the journal", got, &journal{Version: 3, Request: "load", Swapped: true, Loads: []load{{
		Part: Part{Component: "notes", Dump: true, Workload: "db"},
		File: "new-270101030000-notes.db.dump", Bytes: 7, KeepsFirst: true,
	}}})
	equal(t, "the format in which it is written again", got.oldestFormat(), 3)
	for text, want := range map[string]string{
		`{"version": 4, "swaps": {"another": "shape"}}`: "has format 4 where this one knows up to 3",
		firstJournal[:40]: "is damaged",
		`{}`:              "is damaged",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
