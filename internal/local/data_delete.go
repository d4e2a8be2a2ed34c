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
	base, rest, _ := strings.Cut(filepath.Dir(folder), string(filepath.Separator))
	// A program may have left a link on the way there, which must not be followed out of the state.
	parent, err := os.OpenInRoot(s.path(base), rest)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer parent.Close()
	entries, err := parent.Readdirnames(0)
	if err != nil {
		return err
	}
	name := filepath.Base(folder)
	for _, entry := range entries {
		notes := []string{"." + name + ".user", podman.KeptFile(name)}
		if entry != name && !slices.Contains(notes, entry) && !strings.HasPrefix(entry, name+".croft-") {
			continue
		}
		if err := removeAll(s.path(base, rest, entry)); err != nil {
			return err
		}
	}
	_ = os.Remove(s.path(base, rest)) // stays if it holds another volume
	return nil
}
