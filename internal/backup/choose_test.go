package backup

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/plan"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// A listing is a Target that can only list snapshots, and print the ends of dumps.
type listing struct {
	Target
	snapshots []*Snapshot
	// failed has, by a dump's ID, the database that it lacks.
	failed map[string]string
	exit   exitError
}

type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exitError) ExitCode() int { return int(e) }

func (l listing) Run(_ context.Context, _ io.Reader, stdout io.Writer, command ...string) error {
	switch {
	case l.exit != 0:
		return l.exit
	case command[2] == "snapshots":
		return json.NewEncoder(stdout).Encode(l.snapshots)
	case l.failed[command[3]] != "":
		failed := l.failed[command[3]]
		dumped := strings.Replace(" notes photos wiki", " "+failed, "", 1)
		fmt.Fprintf(stdout, "\n-- Dumped:%s\n-- Failed: %s\n", dumped, failed)
	}
	_, err := io.WriteString(stdout, pgdump.End)
	return err
}

// parseSnapshots reads a line for each: its ID, its time in March 2026, what it is of, and its tags.
func parseSnapshots(t *testing.T, text string) (snapshots []*Snapshot) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(text)) {
		words := strings.Fields(line)
		made, err := time.Parse("2006-01-02T15:04", "2026-03-"+words[1])
		must(t, err)
		s := &Snapshot{ID: words[0], Time: made, Namespace: words[2], Tags: words[3:]}
		s.Paths, s.Summary.Bytes = []string{"/data/" + words[2] + "-data"}, 1
		if namespace, place, hasPath := strings.Cut(words[2], "/"); hasPath {
			s.Namespace, s.Paths = namespace, []string{"/" + place}
		} else if namespace == "postgres" {
			s.Paths = []string{"/postgres-postgres.sql"}
		}
		snapshots = append(snapshots, s)
	}
	return snapshots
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
	const (
		// They are out of order, and that of photos is as croft up makes them.
		nights = `
			d2 02T01:10 postgres
			d1 01T01:10 postgres
			n1 01T02:30 notes
			n2 02T02:30 notes
			p1 01T02:10 photos/state/views/photos/data/data
			c1 02T02:40 notes/data/data`
		sets = `
			d3 05T10:00 postgres set:first only:notes
			n3 05T10:05 notes    set:first only:notes
			d4 05T10:06 postgres set:other only:wiki`
		failedNight = "\nd5 03T01:10 postgres"
	)
	at := func(text string) Wanted {
		moment, err := time.Parse("2006-01-02T15:04", "2026-03-"+text)
		must(t, err)
		return Wanted{At: moment}
	}
	for _, test := range []struct {
		name, snapshots, app string
		wanted               Wanted
		// want is the IDs, or else the error. A warning is expected only if one is given.
		want, warning string
	}{
		{"the newest night", nights, "notes", Wanted{}, "d2 n2", ""},
		{"a volume that has none", nights, "wiki", Wanted{}, "d2 none", ""},
		{"a night without the volume", nights, "photos", Wanted{}, "d1 p1", "2026-03-02 is passed over"},
		{"a night without the dump", nights + "\nn5 03T02:30 notes", "notes", Wanted{}, "d2 n2", "lacks the database"},
		{"a partial volume", nights + failedNight + "\nn5 03T02:30 notes partial", "notes", Wanted{}, "d2 n2", "n5 of"},
		{
			"a job that was tried again", nights + failedNight + "\nn5 03T02:30 notes partial\nn6 03T02:31 notes",
			"notes", Wanted{}, "d5 n6", "",
		},
		{
			"a database that failed", nights + "\ndf 03T01:10 postgres\nn5 03T02:30 notes",
			"notes", Wanted{}, "d2 n2", "df is partial",
		},
		{"its neighbour", nights + "\ndf 03T01:10 postgres", "wiki", Wanted{}, "df none", ""},
		{"only a partial volume", nights + "\nw1 02T02:30 wiki partial", "wiki", Wanted{}, "d2 refused", ""},
		{"that one by name", nights + "\nw1 02T02:30 wiki partial", "wiki", Wanted{Snapshot: "w1"}, "d2 w1", "partial"},
		{"a host folder", nights + "\nw1 02T02:30 wiki/data/wiki-data-host-0123abcd", "wiki", Wanted{}, "d2 w1", ""},

		{"a set, though another dump is nearer", nights + sets, "notes", Wanted{}, "d3 n3", ""},
		{"a set by a member", nights + sets, "notes", Wanted{Snapshot: "n3"}, "d3 n3", ""},
		{"a set by name", nights + sets, "notes", Wanted{Snapshot: "first"}, "d3 n3", ""},
		{"a night by name", nights + sets, "notes", Wanted{Snapshot: "2026-03-01"}, "d1 n1", ""},
		{"a long ID", nights, "notes", Wanted{Snapshot: "d1" + strings.Repeat("f", 56)}, "d1 n1", ""},
		{"a set that was begun by then", nights + sets, "notes", at("05T10:00"), "d3 n3", ""},
		{"just before that", nights + sets, "notes", at("05T09:59"), "d2 n2", ""},
		{"between a night's parts", nights, "notes", at("02T02:00"), "d1 n1", "lacks the volume"},
		{"every app from its own newest", nights + sets, "", Wanted{}, "d3 n3 d1 p1 d4 none", "not everything is from"},
		{"every app around one", nights, "", Wanted{Snapshot: "d2"}, "d2 n2 d2 p1 d2 none", "lacks the volume"},

		{
			"unnamed ones of the release", "d1 01T10:00 postgres\nn1 01T10:01 notes\nd2 01T15:00 postgres",
			"notes", Wanted{}, "d1 n1", "may not agree",
		},
		{
			"one whose dump has expired", "n1 01T10:01 notes\nd2 04T15:00 postgres",
			"notes", Wanted{Snapshot: "n1"}, "d2 n1", "are from different times",
		},

		{"before any", nights, "notes", at("01T00:00"), "no snapshot is from 2026-0", ""},
		{"part of an ID", nights, "notes", Wanted{Snapshot: "n"}, `there is no snapshot "n"`, ""},
		{"another app's", nights, "notes", Wanted{Snapshot: "p1"}, "holds the volume data of photos, and nothing", ""},
		{"another claim's", nights, "notes", Wanted{Snapshot: "c1"}, "which croft.yaml does not back up", ""},
		{"an empty repository", "", "notes", Wanted{}, ErrNone.Error(), ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			var warnings string
			target := listing{snapshots: parseSnapshots(t, test.snapshots), failed: map[string]string{"df": "notes"}}
			b := Backups{Graph: g, Target: target, Warn: func(message string) { warnings += message + "\n" }}
			parts, err := Parts(g, test.app)
			must(t, err)
			choices, err := b.Choose(t.Context(), parts, test.wanted)
			var ids []string
			for _, choice := range choices {
				switch {
				case choice.Err != nil:
					ids = append(ids, "refused")
				case choice.From == nil:
					ids = append(ids, "none")
				default:
					ids = append(ids, choice.From.ID)
				}
			}
			if strings.Join(ids, " ") != test.want && (err == nil || !strings.Contains(err.Error(), test.want)) {
				t.Errorf("got %v and %v, want %q", ids, err, test.want)
			}
			if (warnings == "") != (test.warning == "") || !strings.Contains(warnings, test.warning) {
				t.Errorf("it warns %q, want %q", warnings, test.warning)
			}
		})
	}

	for exit, want := range map[exitError]string{
		10: ErrNone.Error(), 12: ErrUnreadable.Error(), 1: "list the snapshots: exit status 1",
	} {
		_, err := Backups{Graph: g, Target: listing{exit: exit}}.Choose(t.Context(), nil, Wanted{})
		equal(t, "the error", fmt.Sprint(err), want)
	}
}

func TestSetsExpireWholeAndOnlyForTheirOwnKind(t *testing.T) {
	all := parseSnapshots(t, `
		a1 01T10:00 postgres set:a only:notes
		a2 01T10:01 notes    set:a only:notes
		b1 02T09:00 postgres set:b only:notes
		b2 02T09:01 notes    set:b only:notes
		c1 02T10:00 postgres set:c only:notes
		d1 03T10:00 notes    set:d only:notes
		e1 03T11:00 notes    set:e only:notes
		f1 03T12:00 notes    set:f only:notes
		g1 03T13:00 notes    set:g only:notes
		h1 03T14:00 notes    set:h only:notes partial
		i1 03T15:00 notes    set:i only:notes incomplete
		x1 03T15:30 postgres set:x only:notes count:2
		j1 03T16:00 notes    set:j only:notes replaced
		k1 04T10:00 postgres set:k only:wiki
		l1 04T11:00 postgres set:l
		m1 04T12:00 postgres`)
	for keep, want := range map[plan.Retention]string{
		{Daily: 2}:            "a1 a2 b1 b2 d1",
		{Daily: 2, Weekly: 2}: "b1 b2 d1", // the first of March 2026 is a Sunday
		{Monthly: 6}:          "a1 a2 b1 b2 c1 d1",
	} {
		var ids []string
		for _, s := range slices.Concat(expired(setsFor(all, "notes"), keep)...) {
			ids = append(ids, s.ID)
		}
		slices.Sort(ids)
		equal(t, fmt.Sprintf("what expires under %+v", keep), strings.Join(ids, " "), want)
	}
}
