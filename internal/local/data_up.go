package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// reviewData refuses an edit that would part a component from its data, unless leave accepts that. It then has the
// state folder record what an earlier croft has made, so that nothing which follows can make a lost folder again.
func (m *machine) reviewData(
	ctx context.Context, leave []string, running health.Components,
) (warnings []string, err error) {
	err = m.state.updateDataRecord(ctx, func(r *dataRecord) error {
		if !m.state.has(dataFile) {
			*r = m.discoverData(running)
		}
		conversions, err := m.checkEdit(r, leave)
		if err != nil {
			return err
		}
		for _, c := range conversions {
			if err := m.convert(c); err != nil {
				return err
			}
		}
		for _, unit := range m.wanted.Units {
			for _, volume := range unit.Volumes {
				folder := filepath.Join(dataDir, unit.Name, volume.Name)
				if slices.Contains(r.Expendable, folder) && r.hasFolder(folder) && !m.state.exists(folder) {
					warnings = append(warnings, fmt.Sprintf("the volume %s of %s is gone, and starts empty; "+
						"no backup covers it", volume.Name, unit.Name))
				}
			}
		}
		m.data = *r
		return nil
	})
	return warnings, err
}

// checkEdit is the refusal of [machine.reviewData]. It takes out of r the volumes that are to be converted.
func (m *machine) checkEdit(r *dataRecord, leave []string) ([]conversion, error) {
	wanted := holdings.MarkKeys(dataLocations(m.wanted.Graph), m.wanted)
	conversions := m.conversions(*r)
	r.Held = withoutConverted(r.Held, conversions)
	if reasons := r.made().Review(wanted).Refusals(leave); len(reasons) > 0 {
		return nil, errors.New("nothing was changed:\n  " + strings.Join(reasons, "\n  "))
	}
	return conversions, nil
}

// An appliedError came when the daemon had taken a plan over, or may have. Nothing must be undone after one.
type appliedError struct{ error }

func (e appliedError) Unwrap() error { return e.error }

func mayBeApplied(err error) bool {
	_, is := errors.AsType[appliedError](err)
	return is
}

// handOver gives the daemon its plan. The record comes first, since the daemon reads it before it starts a program. So
// does a server's config, or a kill could leave a new version running that the next start downgrades. Both go back to
// what they were if the daemon refuses.
func (m *machine) handOver(ctx context.Context, desired desiredState) (changes supervisor.Changes, err error) {
	previous, readErr := m.state.CurrentConfig()
	if readErr != nil && !errors.Is(readErr, ErrNeverServed) {
		return changes, readErr
	}
	if err := m.recordData(ctx, desired); err != nil {
		return changes, fmt.Errorf("record the volumes and databases: %w", err)
	}
	if m.state.Server {
		err = m.state.makeCurrent(m.platform.Config)
	}
	if err == nil {
		changes, err = m.state.askToApply(ctx, desired)
	}
	if mayBeApplied(err) {
		return changes, err
	}
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		return changes, m.takeBack(ctx, previous, err)
	}
	err = m.state.updateDataRecord(ctx, func(r *dataRecord) error {
		r.Unapplied = false
		return nil
	})
	if err != nil {
		return changes, appliedError{err}
	}
	return changes, nil
}

// askToApply fails with an [appliedError] unless the daemon has refused.
func (s State) askToApply(ctx context.Context, desired desiredState) (changes supervisor.Changes, err error) {
	response, err := s.request(ctx, "apply", desired)
	if err == nil {
		defer response.Body.Close()
		err = json.NewDecoder(response.Body).Decode(&changes)
	} else if ctx.Err() == nil && !errors.Is(err, ErrNotRunning) {
		return changes, err
	}
	if err != nil {
		return changes, appliedError{err}
	}
	return changes, nil
}

// takeBack restores the config and the record after a refusal, which it returns.
func (m *machine) takeBack(ctx context.Context, previous Config, refusal error) error {
	var err error
	if current, _ := m.state.CurrentConfig(); current != previous { // if it cannot be read, it is written again
		if previous == (Config{}) {
			err = os.Remove(m.state.path(configsDir, currentConfig))
		} else {
			err = m.state.makeCurrent(previous)
		}
	}
	if err != nil {
		return appliedError{errors.Join(refusal, err)} // the next start may apply it
	}
	return errors.Join(refusal, m.state.updateDataRecord(ctx, func(r *dataRecord) error {
		*r = m.data
		return nil
	}))
}

// recordData notes what the components that are about to run have, or are about to get.
func (m *machine) recordData(ctx context.Context, desired desiredState) error {
	var running []string
	for _, p := range desired.Processes {
		running = append(running, componentOf(p.Name))
	}
	return m.state.updateDataRecord(ctx, func(r *dataRecord) error {
		made := r.made()
		next := m.describeData()
		next.Running, next.Unapplied = slices.Compact(running), true
		next.Disks, next.Mappings = m.disksInUse(*r), m.mappings
		if m.mappings == nil {
			next.Mappings = r.Mappings
		}
		if slices.Contains(r.Pending, next.Server) {
			next.Pending = []string{next.Server}
		}
		locations := dataLocations(m.wanted.Graph)
		for i := range locations {
			l := &locations[i]
			runs := next.isUsedBy(l.Component, running...)
			m.dropUnseenPlaces(l, *r)
			for _, key := range keysInState(*l) {
				folder := folderOf(l.Component, holdings.ParseVolume(key))
				isInUse := runs && m.state.exists(folder) || m.state.hasEntries(folder)
				if !isInUse && !r.hasFolder(folder) {
					delete(l.Volumes, key)
				}
			}
			hadDatabase := func(old holdings.Location) bool { return old.Database != "" }
			switch {
			case l.Database == "", slices.ContainsFunc(holdings.Of(made.All(), l.Component), hadDatabase):
			case runs:
				next.Pending = append(next.Pending, l.Component)
			default:
				l.Database = ""
			}
		}
		next.Record = made.Next(locations)
		*r = next
		return nil
	})
}

// describeData returns a record with only what the plan says of the data.
func (m *machine) describeData() dataRecord {
	r := dataRecord{Dumps: map[string]string{}}
	r.describeFolders(m.wanted.Graph)
	for _, c := range m.wanted.Declared() {
		for _, volume := range c.Volumes {
			recorded, isKept := recordedVolume(volume)
			if flags := holdings.DumpOf(c, volume); isKept && flags != "" {
				r.Dumps[folderOf(c.Name, recorded)] = flags
			}
			switch folder := folderOf(c.Name, recorded); {
			case !isKept:
			case c.Role == plan.DatabaseServer:
				r.Server, r.ServerMarker = c.Name, filepath.Join(folder, volume.Marker)
			case volume.Backup:
				r.BackedUp = append(r.BackedUp, folder)
			case holdings.IsExpendable(c, volume):
				r.Expendable = append(r.Expendable, folder)
			}
		}
	}
	return r
}

// discoverData makes the record of a state folder that has none, from what the programs have left there. It takes
// something for lost only if it is sure that it was made.
func (m *machine) discoverData(running health.Components) dataRecord {
	s, r := m.state, m.describeData()
	r.Unapplied = true
	state, _ := s.record()         // without it, nothing is known to have run
	values, _ := m.storedSecrets() // the up fails later if it is damaged
	hasStarted := func(component string) bool {
		return state.Introduced && s.has(filepath.Join(logsDir, component+".log"))
	}
	serverExisted := s.exists(r.ServerMarker) || hasStarted(r.Server)
	if !serverExisted {
		r.Pending = []string{r.Server}
	}

	var found []holdings.Location
	addVolume := func(component string, volume holdings.Volume) {
		found = append(found, holdings.Location{Component: component, Volumes: map[string]string{volume.Key(): ""}})
	}
	for _, component := range s.subfolders(dataDir) {
		for _, name := range s.subfolders(filepath.Join(dataDir, component)) {
			addVolume(component, holdings.Volume{Name: name})
		}
	}
	for name := range values {
		c := plan.Component{Name: filepath.Base(name)}
		if name == plan.DatabasePassword(c.Name).Name && serverExisted && hasStarted(c.Name) {
			found = append(found, holdings.Location{Component: c.Name, Database: c.DatabaseName()})
		}
	}
	allIsGone := serverExisted && len(s.subfolders(dataDir)) == 0
	for _, l := range dataLocations(m.wanted.Graph) {
		for _, key := range keysInState(l) {
			volume := holdings.ParseVolume(key)
			wasThere := volume.Kind == holdings.Own && hasStarted(l.Component) &&
				(allIsGone || l.Component == r.Server || s.showsLostVolume(l.Component, volume.Name))
			if wasThere || s.exists(folderOf(l.Component, volume)) {
				addVolume(l.Component, volume)
			}
		}
	}

	// What croft.yaml no longer asks for has no owner. An earlier croft left it so, and that stops nothing now.
	held := dataLocations(m.wanted.Graph)
	for i, wanted := range held {
		missing := wanted
		for _, l := range holdings.Of(found, wanted.Component) {
			missing = missing.Without(l)
		}
		held[i] = wanted.Without(missing)
	}
	// An app that still runs is the owner of its data until the daemon has taken the new plan.
	for _, l := range (holdings.Record{Removed: found}).Ownerless() {
		if isRunning(running, l.Component) && len(holdings.Of(held, l.Component)) == 0 {
			held = append(held, l)
		}
	}
	r.Record = holdings.Record{Removed: found}.Next(held)
	r.Removed = r.Ownerless()
	return r
}

// showsLostVolume reports whether a volume that has no folder has left a trace.
func (s State) showsLostVolume(component, volume string) bool {
	parent := filepath.Join(dataDir, component)
	if !s.exists(parent) {
		// Only a backup of one of its volumes makes this link to the folder.
		return s.has(filepath.Join(backupsDir, "views", component, "data"))
	}
	// A component's folder is only ever made for a volume. A container leaves a file beside each of its own.
	return len(s.subfolders(parent)) == 0 || s.has(filepath.Join(parent, "."+volume+".user"))
}

// exists is like has, but follows a link, which may lead to a disk that is not mounted.
func (s State) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil || errors.Is(err, os.ErrPermission)
}

func (s State) hasEntries(folder string) bool {
	entries, _ := os.ReadDir(s.path(folder)) // one that cannot be read shows nothing
	return len(entries) > 0
}

// subfolders lists those that can be a component's or a volume's. The copies of a restore have a dot in their names.
func (s State) subfolders(folder string) (names []string) {
	entries, _ := os.ReadDir(s.path(folder)) // one that cannot be read shows nothing
	for _, entry := range entries {
		if !entry.Type().IsRegular() && !strings.ContainsAny(entry.Name(), ".+ ") {
			names = append(names, entry.Name())
		}
	}
	return names
}
