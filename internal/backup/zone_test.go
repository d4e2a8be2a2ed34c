package backup

import (
	"testing"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// listedIn lists snapshots as a platform in a time zone does.
func listedIn(t *testing.T, zone string, snapshots ...*Snapshot) []*Snapshot {
	t.Helper()
	b := Backups{Graph: &plan.Graph{Site: plan.Site{Timezone: zone}}, Target: listing{snapshots: snapshots}}
	all, err := b.snapshots(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestANightIsOneSetInThePlatformsZone(t *testing.T) {
	// In UTC, midnight falls between the two.
	databases := &Snapshot{Time: time.Date(2026, 3, 1, 23, 20, 0, 0, time.UTC)}
	volumes := &Snapshot{Time: databases.Time.Add(time.Hour)}
	all := listedIn(t, "Asia/Karachi", databases, volumes)
	for _, s := range all {
		equal(t, "its set", s.Set(), "2026-03-02")
		equal(t, "it is nightly", s.isNightly(), true)
	}
	equal(t, "the time that is shown", prose.Time(all[0].Time), "2026-03-02 04:20:00 PKT")
	equal(t, "its set with no zone", listedIn(t, "", databases)[0].Set(), "2026-03-01")
}

func TestTheDaysThatAreKeptAreThoseOfThePlatformsZone(t *testing.T) {
	var snapshots []*Snapshot
	for _, clock := range []string{"13:00", "14:00", "16:00", "17:00", "18:00"} {
		at, err := time.Parse(time.DateTime, "2026-03-01 "+clock+":00")
		if err != nil {
			t.Fatal(err)
		}
		snapshots = append(snapshots, &Snapshot{ID: clock, Time: at, Tags: []string{backuplayout.SetTag + clock}})
	}
	// Tokyo's day ends at 15:00 UTC.
	for zone, want := range map[string][]string{"": {"14:00", "13:00"}, "Asia/Tokyo": {"13:00"}} {
		var ids []string
		for _, s := range expired(setsFor(listedIn(t, zone, snapshots...), ""), plan.Retention{Daily: 7}) {
			ids = append(ids, s[0].ID)
		}
		equal(t, "what expires in "+zone, ids, want)
	}
}
