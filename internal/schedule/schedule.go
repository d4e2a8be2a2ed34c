// Package schedule says when a line of cron is due in a time zone.
package schedule

import (
	"fmt"
	"time"
	_ "time/tzdata" // a small machine may have no zones of its own

	"github.com/robfig/cron/v3"
)

// OverdueAfter is how long a run may be due and not started before its job counts as stuck.
const OverdueAfter = 3 * time.Hour

// Zone returns the zone with a name that has been checked, or UTC if there is no name.
func Zone(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return time.UTC
	}
	return zone
}

// A Schedule is a line of cron in a time zone.
type Schedule struct {
	line string
	zone *time.Location
	// times reads a time in whichever zone that has.
	times *cron.SpecSchedule
}

// Parse reads a line with the library that Kubernetes reads it with. An empty zone is UTC.
func Parse(line, zone string) (Schedule, error) {
	location, err := time.LoadLocation(zone)
	if err != nil {
		return Schedule{}, fmt.Errorf("read the schedule %q: %w", line, err)
	}
	parsed, err := cron.ParseStandard(line)
	if err != nil {
		return Schedule{}, fmt.Errorf("read the schedule %q: %w", line, err)
	}
	times, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return Schedule{}, fmt.Errorf("read the schedule %q: it is an interval, and names no times", line)
	}
	return Schedule{line: line, zone: location, times: times}, nil
}

func (s Schedule) String() string { return s.line + " in " + s.zone.String() }

// Next returns the first time after another at which the schedule is due, or the zero time if that is years away.
//
// When the clocks change, a schedule for certain hours is still due once: at the end of an hour that is skipped, and
// in the first of two that are the same. One for every hour keeps its pace.
func (s Schedule) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if s.times.Hour&everyHour == everyHour {
		return s.NextByClock(after)
	}
	reading := after.UTC().Add(s.offsetAt(after))
	for {
		if reading = s.times.Next(reading); reading.IsZero() {
			return time.Time{}
		}
		if due := s.firstAt(reading); due.After(after) {
			return due
		}
	}
}

// NextByClock is Next as Kubernetes has it: a time that the clocks skip is never due, and one that they repeat is due
// twice.
func (s Schedule) NextByClock(after time.Time) time.Time { return s.times.Next(after.In(s.zone)) }

func (s Schedule) offsetAt(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

// firstAt returns the first moment at which the zone's clocks have reached a reading, which is given as a time in UTC.
func (s Schedule) firstAt(reading time.Time) time.Time {
	before, after := s.offsetAt(reading.AddDate(0, 0, -1)), s.offsetAt(reading.AddDate(0, 0, 1))
	for _, offset := range []time.Duration{before, after} {
		if moment := reading.Add(-offset); s.offsetAt(moment) == offset {
			return moment.In(s.zone)
		}
	}
	change, _ := reading.Add(-before).In(s.zone).ZoneBounds()
	return change
}
