package ops

import (
	"slices"
	"testing"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/schedule"
)

func TestRequestIsWhatJournalsHold(t *testing.T) {
	options := RestoreOptions{App: "notes", Database: true, Volume: "data", Moment: Moment{Snapshot: "0a1b"}}
	if got, want := options.request(), `"notes" false true "data" "0a1b"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRestoreIsNarrowed(t *testing.T) {
	database := backup.Part{Component: "notes"}
	data := backup.Part{Component: "notes", Volume: "data"}
	media := backup.Part{Component: "notes", Volume: "media"}
	all := []backup.Part{database, data, media}
	for _, test := range []struct {
		options RestoreOptions
		// want is nil if the options are refused.
		parts, want []backup.Part
	}{
		{RestoreOptions{}, all, all},
		{RestoreOptions{Database: true}, all, []backup.Part{database}},
		{RestoreOptions{Volume: "media"}, all, []backup.Part{media}},
		{RestoreOptions{Database: true, Volume: "data"}, all, []backup.Part{database, data}},
		{RestoreOptions{Volume: "cache"}, all, nil},
		{RestoreOptions{Database: true, Volume: "data"}, []backup.Part{data}, nil},
	} {
		got, err := test.options.narrow(slices.Clone(test.parts))
		if refused := err != nil; !slices.Equal(got, test.want) || refused != (test.want == nil) {
			t.Errorf("%+v leaves %v with error %v, want %v", test.options, got, err, test.want)
		}
	}
}

func TestAtMeansTheEndOfWhatItNames(t *testing.T) {
	paris := schedule.Zone("Europe/Paris")
	for text, want := range map[string]time.Time{
		"2026-03-01 14:30:05 CET":   time.Date(2026, 3, 1, 13, 30, 5, 0, time.UTC),
		"2026-03-01":                time.Date(2026, 3, 1, 23, 59, 59, 0, paris),
		"2026-03-01 14:30":          time.Date(2026, 3, 1, 14, 30, 59, 0, paris),
		"2026-03-01T14:30:05":       time.Date(2026, 3, 1, 14, 30, 5, 0, paris),
		"2026-03-01 14:30:05 UTC":   time.Date(2026, 3, 1, 14, 30, 5, 0, time.UTC),
		"2026-03-01T14:30:05+02:00": time.Date(2026, 3, 1, 12, 30, 5, 0, time.UTC),
		"2026-03-01 14:30:05 XYZT":  {},
		"2026-02-30":                {},
		"yesterday":                 {},
	} {
		got, err := Moment{At: text}.wanted(paris)
		if !got.At.Equal(want) || (err != nil) != want.IsZero() {
			t.Errorf("%q gives %v and %v, want %v", text, got.At, err, want)
		}
	}
}
