package backup

import (
	"context"
	"fmt"
	"path"
	"slices"
)

// Drill loads a copy of each part, and removes it again. Its error is for a drill that could not be held.
func (s *Session) Drill(ctx context.Context, choices []Choice) ([]Outcome, error) {
	if s.journal != nil {
		return nil, errPending
	}
	s.sweep(ctx, PartsOf(choices))
	defer s.dropStandIns(ctx)
	// One copy at a time needs the least room.
	outcomes := s.loadCopies(ctx, choices, func(o Outcome) { s.sweep(ctx, []Part{o.Part}) })
	s.sweep(ctx, nil)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	s.judgeSQLite(ctx, outcomes)
	// That an older snapshot would come back does not make the backups good.
	for _, choice := range choices {
		if choice.PassedOver != nil {
			err := fmt.Errorf("%w; a restore takes an older one", choice.PassedOver)
			outcomes = append(outcomes, Outcome{Part: choice.Part, Err: err})
		}
	}
	return outcomes, nil
}

// judgeSQLite fails each volume with a file that is not sound, and records the files that were copied live.
func (s *Session) judgeSQLite(ctx context.Context, outcomes []Outcome) {
	var volumes []Part
	found := map[string][]string{}
	for i, o := range outcomes {
		if !o.IsVolume() || o.Err != nil {
			continue
		}
		volumes = append(volumes, o.Part)
		for _, file := range o.SQLite {
			found[o.Component] = append(found[o.Component], path.Join(o.Volume, file.Path))
		}
		hasDump := slices.ContainsFunc(outcomes, func(other Outcome) bool {
			isItsWriters := other.Component == o.Component && slices.Contains(s.volume(o.Part).Writers, other.Workload)
			return isItsWriters && other.Dump && other.Err == nil
		})
		switch faults := o.sqliteFaults(); {
		case faults == nil:
		case hasDump:
			s.warn("in %s, %v; unless the app's load command replaces it, it comes back so. "+
				"Leave it out with the volume's backup.exclude", o.Part, faults)
		case !s.component(o.Part).App:
			// The file manager and a shared folder have whatever people put there.
			s.warn("in %s, %v", o.Part, faults)
		default:
			outcomes[i].Err = faults
		}
	}
	for _, name := range componentsOf(volumes) {
		if c := s.Graph.DataOwner(name); hasLiveVolumes(c) {
			if err := s.recordLiveSQLite(ctx, c, found[name]); err != nil {
				s.warn("status will not know of the SQLite files of %s: %v", name, err)
			}
		}
	}
}
