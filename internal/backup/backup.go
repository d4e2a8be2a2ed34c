// Package backup lists snapshots and restores them, in the same way on either target.
//
// A restore goes through these steps:
//
//  1. It loads each database and volume into a copy beside the live one, and verifies that. Nothing live has changed.
//  2. It records what it is about to swap, in a journal in the database server.
//  3. It stops the components concerned, moves the live data aside, and renames each copy into its place.
//  4. It starts them again, and drops the journal.
//
// Each rename can be repeated, and has an exact inverse. So a run that finds a journal does what is left of 3 and 4,
// and one that fails in 3 undoes it.
package backup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

// A Target is a running platform. The error of a command that fails holds what it printed, and has an ExitCode method.
type Target interface {
	// Postgres runs a command as the database server's superuser, with PGDATA set.
	Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error
	// Run runs a command where restic opens the repository, and where c's volumes are.
	Run(ctx context.Context, c *plan.Component, stdout io.Writer, command ...string) error
	// Folder returns the path at which Run finds a volume. Its parent can be written to. If there is none, the
	// error is an fs.ErrNotExist.
	Folder(ctx context.Context, c *plan.Component, volume plan.Volume) (string, error)
	// Snapshot backs up c's volumes or, if it is the database server, every database.
	Snapshot(ctx context.Context, c *plan.Component) error
	// Hold stops components, and keeps them stopped until Release, whichever process calls that.
	Hold(ctx context.Context, components []*plan.Component) error
	Release(ctx context.Context) error
}

// Backups lists and restores the snapshots of one platform.
type Backups struct {
	Graph  *plan.Graph
	Target Target
	// Progress is told of each step before it is taken.
	Progress io.Writer
	// Spare is the percentage of a disk that a copy has to leave free, if that is more than PostgreSQL needs.
	Spare int64
}

// A Part is a component's database, or one of its volumes.
type Part struct {
	Component string
	// Volume is empty for the database.
	Volume string
}

func (p Part) String() string {
	if p.Volume == "" {
		return "the database of " + p.Component
	}
	return "the volume " + p.Volume + " of " + p.Component
}

// Parts lists what backups hold of one component or, with no name, of all.
func Parts(g *plan.Graph, name string) (parts []Part, err error) {
	var names []string
	for _, c := range g.Components() {
		var own []Part
		if c.Database != nil {
			own = append(own, Part{c.Name, ""})
		}
		for _, volume := range c.BackedUpVolumes() {
			own = append(own, Part{c.Name, volume.Name})
		}
		if own != nil {
			names = append(names, c.Name)
		}
		if name == "" || name == c.Name {
			parts = append(parts, own...)
		}
	}
	if parts == nil {
		return nil, fmt.Errorf("backups hold nothing of %q%s; they cover %s",
			name, suggest.Hint(name, names), strings.Join(names, ", "))
	}
	return parts, nil
}

func (b Backups) server() *plan.Component { return b.Graph.Performer(plan.DatabaseServer) }

// snapshotOwner returns the component whose snapshots hold a part.
func (b Backups) snapshotOwner(p Part) *plan.Component {
	if p.Volume == "" {
		return b.server()
	}
	return b.Graph.Component(p.Component)
}

func (b Backups) say(format string, args ...any) { fmt.Fprintf(b.Progress, format+"\n", args...) }

// output runs a command that prints little.
func (b Backups) output(ctx context.Context, c *plan.Component, command ...string) ([]byte, error) {
	var out bytes.Buffer
	err := b.Target.Run(ctx, c, &out, command...)
	return out.Bytes(), err
}

// Now backs up the parts, and returns the new snapshots. One for a database holds every database.
func (b Backups) Now(ctx context.Context, parts []Part) ([]Snapshot, error) {
	before, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	var done []*plan.Component
	for _, part := range parts {
		if c := b.snapshotOwner(part); !slices.Contains(done, c) {
			b.say("Backing up %s", c.Name)
			if err := b.Target.Snapshot(ctx, c); err != nil {
				return nil, fmt.Errorf("back up %s: %w", c.Name, err)
			}
			done = append(done, c)
		}
	}
	made, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	made = slices.DeleteFunc(made, func(s Snapshot) bool {
		return slices.ContainsFunc(before, func(old Snapshot) bool { return old.ID == s.ID })
	})
	// K8up reports success when it finds nothing to back up.
	for _, part := range parts {
		if !slices.ContainsFunc(made, func(s Snapshot) bool { return b.holds(s, part) }) {
			return made, fmt.Errorf("no snapshot of %s was made; croft status may say why", part)
		}
	}
	return made, b.examine(ctx, made)
}

// A lineWriter calls a function with each line that is written to it.
type lineWriter struct {
	each func(line string)
	mu   sync.Mutex
	rest []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.rest = append(w.rest, data...); ; {
		line, rest, found := bytes.Cut(w.rest, []byte("\n"))
		if !found {
			return len(data), nil
		}
		w.each(string(line))
		w.rest = rest
	}
}
