package backup

import (
	"context"
	"slices"
)

// LastOfServer returns the first snapshot of the newest whole set that a server has made of everything, or nil. It also
// returns the later snapshots that no server has made, oldest first.
func (b Backups) LastOfServer(ctx context.Context) (first *Snapshot, later []*Snapshot, err error) {
	all, err := b.snapshots(ctx)
	for _, s := range setsFor(all, "") {
		if s[0].Installation() == "" || !s.isComplete() {
			continue
		}
		first = s[len(s)-1]
		return first, slices.DeleteFunc(all, func(other *Snapshot) bool {
			isPlatforms := slices.ContainsFunc(s, func(own *Snapshot) bool { return own.Namespace == other.Namespace })
			return other.Installation() != "" || other.Time.Before(first.Time) || !isPlatforms
		}), nil
	}
	return nil, nil, err
}
