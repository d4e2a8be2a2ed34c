// Package backup makes, lists and restores snapshots, in the same way on either target.
//
// A restore goes through these steps:
//
//  1. It loads each database and volume into a copy beside the live one, and verifies that. Nothing live has changed.
//  2. It records what it is about to swap, in a journal in the database server.
//  3. It stops the components concerned, moves the live data aside, and renames each copy into its place.
//  4. It gives each container that has a load command its dump, starts all again, and drops the journal.
//
// Each rename can be repeated, and has an exact inverse. So a run that finds a journal does what is left of 3 and 4,
// and one that fails in 3 undoes it.
//
// [Session.Load] takes the same steps, with copies that are made from the user's own files.
package backup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/croft/croft/internal/plan"
)

// A Target is a running platform. The error of a command that fails holds what it printed, and has an ExitCode method.
type Target interface {
	// Postgres runs a command as the database server's superuser, with PGDATA set.
	Postgres(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error
	// Run runs a command where restic opens the repository.
	Run(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error
	// RunAtVolume is Run in a place that also has one of c's volumes.
	RunAtVolume(
		ctx context.Context, c *plan.Component, v plan.Volume, stdin io.Reader, stdout io.Writer, command ...string,
	) error
	// RunInApp runs a command as one of c's workloads runs: in its container, with its variables and its user.
	RunInApp(
		ctx context.Context, c *plan.Component, workload string, stdin io.Reader, stdout io.Writer, command ...string,
	) error
	// AwaitReady waits for one of c's workloads to start before its load, and fails unless it is then ready.
	AwaitReady(ctx context.Context, c *plan.Component, workload string) error
	// Folder returns the path at which RunAtVolume finds a volume. Unless that is a mount point, its parent can be
	// written to. If there is none, the error is an fs.ErrNotExist.
	Folder(ctx context.Context, c *plan.Component, volume plan.Volume) (string, error)

	// Snapshot backs up c's volumes or, if it is the database server, at least the databases that are named. It goes on
	// after a volume that fails, and tags a snapshot that lacks a file as partial.
	Snapshot(ctx context.Context, c *plan.Component, tags, databases []string) error
	// Pause stops workloads until resume is called, or this process ends.
	Pause(ctx context.Context, hold plan.Hold) (resume func() error, err error)
	// Hold stops workloads, and starts any others that were held. They stay stopped until the next Hold or Release,
	// whichever process calls that.
	Hold(ctx context.Context, holds []plan.Hold) error
	Release(ctx context.Context) error
	// RecordLiveSQLite replaces the list of c's SQLite files that backups copy while it runs, which status shows.
	RecordLiveSQLite(ctx context.Context, c *plan.Component, files []string) error
}

// Backups makes, lists and restores the snapshots of one platform.
type Backups struct {
	Graph *plan.Graph
	// Units say whom the apps work as.
	Units  []plan.Unit
	Target Target
	// HasOperator is set if the target's Snapshot also runs the apps' dump commands, and something else prunes.
	HasOperator bool
	// RunInNodeFolder runs a command whose working directory is a folder of a node. It is set if the target has nodes,
	// whose folders RunAtVolume has only as mount points.
	RunInNodeFolder func(ctx context.Context, node, folder string, stdout io.Writer, command ...string) error
	// Progress is told of each step before it is taken.
	Progress io.Writer
	// Warn is told of what the user should know, and does not stop the work.
	Warn func(message string)
	// Spare is the percentage of a disk that a copy has to leave free, if that is more than PostgreSQL needs.
	Spare int64
	// KeptSets names the sets that are never deleted.
	KeptSets []string
	// NeverStarted names the apps that have no data yet. A backup or a drill of everything leaves them out.
	NeverStarted []string
	// Tags are given to every snapshot that is made.
	Tags []string
	// Unreadable, if set, says why no snapshot can be read, and ReadOnly why nothing in the repository may change.
	Unreadable, ReadOnly error
}

func (b Backups) server() *plan.Component { return b.Graph.Performer(plan.DatabaseServer) }

func (b Backups) say(format string, args ...any) { fmt.Fprintf(b.Progress, format+"\n", args...) }

func (b Backups) warn(format string, args ...any) { b.Warn(fmt.Sprintf(format, args...)) }

// output runs a command that prints little, where restic opens the repository.
func (b Backups) output(ctx context.Context, command ...string) ([]byte, error) {
	var out bytes.Buffer
	err := b.Target.Run(ctx, nil, &out, command...)
	return out.Bytes(), err
}

// stream returns what a command prints as it goes, and then its error. Closing the reader ends the command.
func stream(run func(stdout io.Writer) error) *io.PipeReader {
	source, sink := io.Pipe()
	go func() { sink.CloseWithError(run(sink)) }()
	return source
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
