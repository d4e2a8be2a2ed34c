package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// Set names the snapshots that were made together with s. Those that were given no name, such as a cluster's nightly
// ones, go by their date in the platform's time zone.
func (s *Snapshot) Set() string {
	return cmp.Or(s.tagged(backuplayout.SetTag), s.onSchedule().Format(time.DateOnly))
}

// onSchedule returns s's time in the zone of the platform's schedules.
func (s *Snapshot) onSchedule() time.Time { return s.Time.In(cmp.Or(s.scheduleZone, time.UTC)) }

func (s *Snapshot) night() backuplayout.Night {
	return backuplayout.NightIn(s.onSchedule().Location().String())
}

func (s *Snapshot) inNamedSet() bool { return s.tagged(backuplayout.SetTag) != "" }

// isNightly reports whether s was made at an hour when a cluster's nightly backups are.
func (s *Snapshot) isNightly() bool {
	hour := s.onSchedule().Hour()
	return !s.inNamedSet() && hour >= s.night().Databases && hour < s.night().Expiry
}

// mayBeGrowing reports whether s is of a night whose other jobs may not have run yet.
func (s *Snapshot) mayBeGrowing() bool {
	length := time.Duration(s.night().Expiry-s.night().Databases) * time.Hour
	return s.isNightly() && time.Since(s.Time) < length
}

// newSet returns the name and the tags of a set that is made now, for one component or, with no name, for all.
func newSet(component string) (name string, tags []string) {
	name = cmp.Or(component, "all") + time.Now().UTC().Format("-20060102-150405")
	if tags = []string{backuplayout.SetTag + name}; component != "" {
		tags = append(tags, backuplayout.OnlyTag+component)
	}
	return name, tags
}

// A set is the snapshots of one backup now.
type set []*Snapshot

func (s set) isComplete() bool {
	isFlawed := func(s *Snapshot) bool { return s.has(backuplayout.PartialTag) || s.has(backuplayout.IncompleteTag) }
	count, _ := strconv.Atoi(s[0].tagged(backuplayout.CountTag)) // without the tag, any number will do
	return len(s) >= count && !slices.ContainsFunc(s, isFlawed)
}

// setsFor returns the sets that were made for one component or, with no name, for all. The newest comes first.
func setsFor(all []*Snapshot, component string) (sets []set) {
	for _, s := range slices.Backward(all) {
		if !s.inNamedSet() || s.has(backuplayout.ReplacedTag) || s.tagged(backuplayout.OnlyTag) != component {
			continue
		}
		if i := slices.IndexFunc(sets, func(other set) bool { return other[0].Set() == s.Set() }); i >= 0 {
			sets[i] = append(sets[i], s)
		} else {
			sets = append(sets, set{s})
		}
	}
	return sets
}

// expired returns the sets that are neither among the last few, nor the last of one of the days, weeks or months that
// are kept. Incomplete sets are counted by themselves, so that they never take the place of a complete one.
func expired(newestFirst []set, keep plan.Retention) (expired []set) {
	type rule struct {
		left   int
		period func(set) string
		last   string
	}
	day := func(s set) string { return s[0].onSchedule().Format(time.DateOnly) }
	week := func(s set) string { return fmt.Sprint(s[0].onSchedule().ISOWeek()) }
	month := func(s set) string { return s[0].onSchedule().Format("2006-01") }
	rules := map[bool][]*rule{}
	for _, complete := range []bool{true, false} {
		rules[complete] = []*rule{
			{left: backuplayout.KeepLast, period: func(s set) string { return s[0].Set() }},
			{left: keep.Daily, period: day}, {left: keep.Weekly, period: week}, {left: keep.Monthly, period: month},
		}
	}
	for _, s := range newestFirst {
		stays := false
		for _, r := range rules[s.isComplete()] {
			if period := r.period(s); r.left > 0 && period != r.last {
				r.left, r.last, stays = r.left-1, period, true
			}
		}
		if !stays {
			expired = append(expired, s)
		}
	}
	return expired
}

// expire deletes old sets, each as a whole. A set makes way only for newer ones that were made for the same component,
// or like it for all.
func (b Backups) expire(ctx context.Context, all []*Snapshot, component string) error {
	keep := b.Graph.Site.Retention
	if err := b.forget(ctx, slices.Concat(expired(setsFor(all, component), keep)...)); err != nil || b.HasOperator {
		return err
	}
	// What belongs to no set expires as a cluster's nightly snapshots do.
	var hosts []string
	for _, s := range all {
		isPlatforms := func(c *plan.Component) bool { return c.Namespace == s.Namespace }
		host := "--host=" + s.Namespace
		if !s.inNamedSet() && slices.ContainsFunc(b.Graph.BackedUp(), isPlatforms) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if hosts == nil {
		return nil
	}
	return b.changeRepository(ctx, append([]string{
		"forget", "--prune", backuplayout.ExpiryGroups, fmt.Sprint("--keep-last=", backuplayout.KeepLast),
		fmt.Sprint("--keep-daily=", keep.Daily), fmt.Sprint("--keep-weekly=", keep.Weekly),
		fmt.Sprint("--keep-monthly=", keep.Monthly),
	}, hosts...)...)
}

// Expire deletes the old sets of every kind, but for those of components that are gone.
func (b Backups) Expire(ctx context.Context) error {
	if b.ReadOnly != nil {
		return b.ReadOnly
	}
	all, err := b.snapshots(ctx)
	if err != nil {
		return err
	}
	parts, _ := Parts(b.Graph, "") // with none, only the sets of everything are left
	var old []set
	for _, component := range componentsOf(parts) {
		old = append(old, expired(setsFor(all, component), b.Graph.Site.Retention)...)
	}
	if err := b.forget(ctx, slices.Concat(old...)); err != nil {
		return err
	}
	return b.expire(ctx, all, "")
}

func (b Backups) forget(ctx context.Context, snapshots []*Snapshot) error {
	snapshots = slices.DeleteFunc(snapshots, func(s *Snapshot) bool { return slices.Contains(b.KeptSets, s.Set()) })
	return Storage(b.Target.Run).forget(ctx, snapshots, fmt.Sprint("--prune=", !b.HasOperator))
}
