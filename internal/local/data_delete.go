package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/local/supervisor"
	"github.com/croft/croft/internal/plan"
)

// Holdings returns the record of the data, and what croft.yaml would make of it.
func (s State) Holdings(g *plan.Graph) (record holdings.Record, wanted []holdings.Location, err error) {
	r, err := s.dataRecord()
	return r.made(), dataLocations(g), err
}

// Recorded returns the record of the data that has been made.
func (s State) Recorded() (holdings.Record, error) {
	r, err := s.dataRecord()
	return r.made(), err
}

// Folders returns the paths of a location's volumes.
func (s State) Folders(l holdings.Location) []string {
	folders := foldersOf(l)
	for i, folder := range folders {
		folders[i] = s.path(folder)
	}
	return folders
}

// CheckUnused fails if the daemon runs a component that may still use the data which the record says it has left.
func (s State) CheckUnused(ctx context.Context, component string) error {
	r, err := s.dataRecord()
	if err != nil {
		return err
	}
	status, err := s.status(ctx, false)
	if errors.Is(err, ErrNotRunning) {
		return nil
	} else if err != nil {
		return err
	}
	runsAsRecorded := !r.Unapplied && len(holdings.Of(r.Held, component)) > 0
	if isRunning(status.Components, component) && !runsAsRecorded {
		return fmt.Errorf("%s still runs, and may be using that data; get croft %s to succeed first",
			component, s.Command())
	}
	return nil
}

// isRunning reports whether the daemon runs a component, or would start it again.
func isRunning(components health.Components, name string) bool {
	return slices.ContainsFunc(components, func(c health.Component) bool {
		cannotRun := c.State == health.Unavailable || c.State == health.ClusterOnly
		return componentOf(c.Name) == name && !cannotRun
	})
}

// ForgetData takes ownerless data out of the record. If erase is set it deletes the data first, and then a database
// needs the platform to be running. It never deletes a shared folder, or any folder of the machine's.
func (s State) ForgetData(ctx context.Context, l holdings.Location, erase bool) error {
	changing, err := s.change(ctx)
	if err != nil {
		return err
	}
	defer changing.Close()
	r, err := s.dataRecord()
	if err != nil {
		return err
	}
	// An up may have run while the user was being asked.
	ownerless := holdings.Of(r.Ownerless(), l.Component)
	if len(ownerless) == 0 || l.Without(ownerless[0]).HasData() {
		return fmt.Errorf("the data of %s has changed meanwhile, so nothing was done; try again", l.Component)
	}
	if err := s.CheckUnused(ctx, l.Component); err != nil {
		return err
	}
	if erase && !l.IsFolder() {
		if err := s.eraseData(ctx, r.Server, l); err != nil {
			return err
		}
	}
	return s.updateDataRecord(ctx, func(r *dataRecord) error {
		r.Record = r.Forget([]holdings.Location{l})
		return nil
	})
}

func (s State) eraseData(ctx context.Context, serverName string, l holdings.Location) error {
	if err := l.CheckNames(); err != nil {
		return err
	}
	if l.Database != "" {
		server, err := call[supervisor.Process](ctx, s, "process", serverName)
		if err != nil {
			return err
		}
		if _, err := runBeside(ctx, server, holdings.DropScript, holdings.DropCommand(l.Database)...); err != nil {
			return fmt.Errorf("delete the database %s and its role: %w", l.Database, err)
		}
	}
	for _, folder := range foldersOf(l) {
		if err := s.eraseFolder(folder); err != nil {
			return fmt.Errorf("delete %s: %w", s.path(folder), err)
		}
	}
	return nil
}

// eraseFolder deletes a volume's folder, and what restores and containers have put beside it.
func (s State) eraseFolder(folder string) error {
	entries, err := s.entriesBeside(folder)
	if err != nil {
		return err
	}
	parent, name := filepath.Dir(folder), filepath.Base(folder)
	for _, entry := range entries {
		notes := []string{"." + name + ".user", podman.KeptFile(name)}
		if entry != name && !slices.Contains(notes, entry) && !strings.HasPrefix(entry, name+anyCopy) {
			continue
		}
		if err := removeAll(s.path(parent, entry)); err != nil {
			return err
		}
	}
	if entries != nil {
		_ = os.Remove(s.path(parent)) // stays if it holds another volume
	}
	return nil
}

// entriesBeside names all that is in the folder around a volume's.
func (s State) entriesBeside(folder string) ([]string, error) {
	base, rest, _ := strings.Cut(filepath.Dir(folder), string(filepath.Separator))
	// A program may have left a link on the way there, which must not be followed out of the state.
	parent, err := os.OpenInRoot(s.path(base), rest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer parent.Close()
	return parent.Readdirnames(0)
}

// These follow a volume's name in those of the copies that restores and loads put beside it.
const (
	anyCopy      = ".croft-"
	replacedCopy = ".croft-old-"
)

// Copies returns the paths of what restores and loads have put beside a location's volumes, and which goes with those.
func (s State) Copies(l holdings.Location) ([]string, error) { return s.copies(l, anyCopy) }

func (s State) copies(l holdings.Location, kind string) (paths []string, err error) {
	if l.IsFolder() {
		return nil, nil
	}
	if err := l.CheckNames(); err != nil {
		return nil, err
	}
	for _, folder := range foldersOf(l) {
		entries, err := s.entriesBeside(folder)
		if err != nil {
			return nil, fmt.Errorf("look beside %s: %w", s.path(folder), err)
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry, filepath.Base(folder)+kind) {
				paths = append(paths, s.path(filepath.Dir(folder), entry))
			}
		}
	}
	slices.Sort(paths)
	return paths, nil
}

// CopiesOf names those of a database, as [holdings.DropScript] finds them.
func (d Data) CopiesOf(database string) (copies []string) {
	for _, name := range d.databases {
		if parts := strings.Split(name, "_"); len(parts) >= 4 && parts[0] == "croft" && parts[3] == database {
			copies = append(copies, name)
		}
	}
	return copies
}

// OwnerlessReplaced returns the paths of what restores and loads have kept of the volumes that have no owner.
func (s State) OwnerlessReplaced() (paths []string, err error) {
	r, err := s.dataRecord()
	if err != nil {
		return nil, err
	}
	for _, l := range r.Ownerless() {
		copies, err := s.copies(l, replacedCopy)
		if err != nil {
			return nil, err
		}
		paths = append(paths, copies...)
	}
	return paths, nil
}

// DiscardOwnerless deletes those of the listed paths that [State.OwnerlessReplaced] still returns.
func (s State) DiscardOwnerless(listed []string) error {
	paths, err := s.OwnerlessReplaced()
	for _, path := range paths {
		if slices.Contains(listed, path) {
			err = errors.Join(err, removeAll(path))
		}
	}
	return err
}
