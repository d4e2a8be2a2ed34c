package backup

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/croft/croft/internal/plan"
)

// A listing is a Target that can only answer restic snapshots.
type listing struct {
	Target
	output string
	exit   exitError
}

type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exitError) ExitCode() int { return int(e) }

func (l listing) Run(_ context.Context, _ *plan.Component, stdout io.Writer, command ...string) error {
	if !slices.Equal(command, []string{"restic", "--no-lock", "snapshots", "--json"}) {
		return fmt.Errorf("unexpected command %q", command)
	}
	if l.exit != 0 {
		return l.exit
	}
	_, err := io.WriteString(stdout, l.output)
	return err
}

func TestChoose(t *testing.T) {
	definitions := []plan.Definition{{Component: plan.Component{Name: "postgres", Role: plan.DatabaseServer}}}
	for _, name := range []string{"notes", "photos", "wiki"} {
		definitions = append(definitions, plan.Definition{Component: plan.Component{
			Name: name, App: true, Database: &plan.Database{}, Volumes: []plan.Volume{{Name: "data", Backup: true}},
		}})
	}
	g, mistakes := plan.NewGraph(definitions)
	equal(t, "mistakes", mistakes, nil)
	// They are out of order, and those of photos are as croft up makes them.
	all := listing{output: `[
{"short_id": "dddd0003", "time": "2026-03-03T02:00:00Z", "hostname": "postgres", "paths": ["/postgres-postgres.sql"]},
{"short_id": "dddd0001", "time": "2026-03-01T02:00:00Z", "hostname": "postgres", "paths": ["/postgres-postgres.sql"]},
{"short_id": "dddd0002", "time": "2026-03-02T02:00:00Z", "hostname": "postgres", "paths": ["/postgres-postgres.sql"]},
{"short_id": "aaaa0001", "time": "2026-03-01T02:30:00Z", "hostname": "notes", "paths": ["/data/notes-data"]},
{"short_id": "aaaa0002", "time": "2026-03-02T01:30:00Z", "hostname": "notes", "paths": ["/data/notes-data"]},
{"short_id": "aaaa0003", "time": "2026-03-02T01:30:00Z", "hostname": "notes", "paths": ["/data/notes-data"]},
{"short_id": "aaaa0004", "time": "2026-03-02T23:30:00-05:00", "hostname": "notes", "paths": ["/data/notes-data"]},
{"short_id": "bbbb0001", "time": "2026-03-01T02:10:00Z", "hostname": "photos", "paths": ["/state/volumes/photos/data"]},
{"short_id": "cccc0001", "time": "2026-03-04T02:00:00Z", "hostname": "notes", "paths": ["/data/data"]}]`}
	for _, test := range []struct {
		name     string
		target   listing
		app, id  string
		want     string
		mistaken bool
	}{
		{"the newest of each part", all, "notes", "", "dddd0003 aaaa0004", false},
		{"a volume by its own name", all, "photos", "", "dddd0003 bbbb0001", false},
		{"a volume that has none", all, "wiki", "", "dddd0003 none", false},
		{"a volume from just after the dump", all, "notes", "dddd0001", "dddd0001 aaaa0001", false},
		{"a volume from just before the dump", all, "notes", "dddd0002", "dddd0002 aaaa0002", false},
		{"the one named, of two at one time", all, "notes", "aaaa0003", "dddd0002 aaaa0003", false},
		{"a long ID", all, "notes", "aaaa0001" + strings.Repeat("f", 56), "dddd0001 aaaa0001", false},
		{"part of an ID", all, "notes", "aaaa", `there is no snapshot "aaaa"`, true},
		{
			"another app's", all, "notes", "bbbb0001",
			"holds the volume data of photos, and nothing that is to be restored", true,
		},
		{"another claim's", all, "notes", "cccc0001", "data of notes, which croft.yaml does not back up", true},
		{"an empty repository", listing{output: "[]"}, "notes", "", ErrNone.Error(), true},
		{"no repository", listing{exit: 10}, "notes", "", ErrNone.Error(), true},
		{"a wrong password", listing{exit: 12}, "notes", "", ErrUnreadable.Error(), true},
		{"another failure", listing{exit: 1}, "notes", "", "list the snapshots: exit status 1", true},
		{"half an answer", listing{output: all.output[:200]}, "notes", "", "list the snapshots: unexpected end", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			parts, err := Parts(g, test.app)
			must(t, err)
			choices, err := Backups{Graph: g, Target: test.target}.Choose(t.Context(), parts, test.id)
			if test.mistaken {
				if err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %q", err, test.want)
				}
				return
			}
			must(t, err)
			var ids []string
			for _, choice := range choices {
				if choice.From == nil {
					choice.From = &Snapshot{ID: "none"}
				}
				ids = append(ids, choice.From.ID)
			}
			equal(t, "the snapshots", strings.Join(ids, " "), test.want)
		})
	}
}
