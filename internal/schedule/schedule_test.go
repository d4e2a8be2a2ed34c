package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestAScheduleIsDueOnceWhenTheClocksChange(t *testing.T) {
	const layout = "2006-01-02 15:04 -0700"
	for name, c := range map[string]struct {
		line, zone, from string
		want             []string
	}{
		"no zone": {"0 3 * * *", "", "2026-03-01 03:30 +0100", []string{"03-01 03:00 +0000", "03-02 03:00 +0000"}},
		"a skipped time": {
			"30 2 * * *", "Europe/Paris", "2026-03-28 12:00 +0000", []string{"03-29 03:00 +0200", "03-30 02:30 +0200"},
		},
		"several skipped times": {
			"*/20 2 * * *", "America/New_York", "2026-03-07 12:00 +0000",
			[]string{"03-08 03:00 -0400", "03-09 02:00 -0400"},
		},
		"a skipped midnight": {
			"@daily", "America/Havana", "2026-03-07 12:00 +0000", []string{"03-08 01:00 -0400", "03-09 00:00 -0400"},
		},
		"a repeated time": {
			"30 2 * * *", "Europe/Paris", "2026-10-24 12:00 +0000", []string{"10-25 02:30 +0200", "10-26 02:30 +0100"},
		},
		"from within the repeated hour": {
			"30 2 * * *", "Europe/Paris", "2026-10-25 02:10 +0100", []string{"10-26 02:30 +0100"},
		},
		"every hour": {
			"30 * * * *", "Europe/Paris", "2026-10-25 02:00 +0200",
			[]string{"10-25 02:30 +0200", "10-25 02:30 +0100", "10-25 03:30 +0100"},
		},
		"a weekday of the zone": {
			"0 8 * * MON", "Pacific/Auckland", "2026-06-07 12:00 +0000", []string{"06-08 08:00 +1200"},
		},
	} {
		s, err := Parse(c.line, c.zone)
		if err != nil {
			t.Fatal(err)
		}
		at, err := time.Parse(layout, c.from)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for range c.want {
			at = s.Next(at)
			got = append(got, strings.TrimPrefix(at.Format(layout), "2026-"))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestWhatNamesNoTimesIsRefused(t *testing.T) {
	for line, zone := range map[string]string{"@every 5m": "", "61 * * * *": "", "@daily": "Europe/Atlantis"} {
		if _, err := Parse(line, zone); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%q in %q: %v", line, zone, err)
		}
	}
}
