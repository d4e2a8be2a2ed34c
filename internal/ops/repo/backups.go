package repo

import (
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/tree"
)

// MovesBackups reports whether the backups are to go to another place than at the last render.
func (r Repository) MovesBackups() bool {
	before := holdings.Of(recordedData(r.Dir), tree.BackupsLocation)
	now := holdings.Of(r.DataLocations(), tree.BackupsLocation)
	isElsewhere := func(old holdings.Location) bool { return old.Source != now[0].Source }
	return len(now) > 0 && slices.ContainsFunc(before, isElsewhere)
}
