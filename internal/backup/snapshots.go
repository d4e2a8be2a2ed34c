package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/kube"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/schedule"
)

// A Snapshot is one volume or shared folder, one container's own dump, or a dump of databases, at one time.
type Snapshot struct {
	ID   string    `json:"short_id"`
	Time time.Time `json:"time"`
	// Namespace is restic's host.
	Namespace string   `json:"hostname"`
	Paths     []string `json:"paths"`
	Tags      []string `json:"tags"`
	Summary   struct {
		Files int64 `json:"total_files_processed"`
		Bytes int64 `json:"total_bytes_processed"`
	} `json:"summary"`

	// scheduleZone is where its day begins and ends. Nil means UTC.
	scheduleZone *time.Location
	// These are known once the end of a dump of databases has been read. Its contents are nil if it has no list.
	examined, truncated bool
	contents            *pgdump.Contents
}

// name is the last element of its path, which is all that is the same on both targets.
func (s *Snapshot) name() string { return path.Base(strings.Join(s.Paths, " ")) }

// root is where a volume's files are in the snapshot.
func (s *Snapshot) root() string { return "/data/" + s.name() }

func (s *Snapshot) has(tag string) bool { return slices.Contains(s.Tags, tag) }

// tagged returns what follows a prefix in one of its tags, or "".
func (s *Snapshot) tagged(prefix string) string {
	for _, tag := range s.Tags {
		if value, found := strings.CutPrefix(tag, prefix); found {
			return value
		}
	}
	return ""
}

// Flaw says why a snapshot from [Backups.List] or [Backups.Now] may not be what it seems, or returns "".
func (s *Snapshot) Flaw() string {
	switch {
	case s.has(backuplayout.PartialTag):
		return "partial"
	case s.Summary.Files == 0 || s.truncated && s.Summary.Bytes == 0:
		return "empty"
	case s.truncated:
		return "truncated"
	case s.contents != nil && len(s.contents.Failed) > 0:
		return "partial: without " + prose.List(s.contents.Failed)
	}
	return ""
}

// isOf reports whether s has the name of a part's snapshots. It takes a volume by its claim's name, as K8up has it, or
// by its own. Which databases a dump holds is known only from its contents.
func (b Backups) isOf(s *Snapshot, part Part) bool {
	if part.IsDatabase() {
		return b.isOfDatabases(s)
	}
	c := b.component(part)
	if part.Dump {
		return s.Namespace == c.Namespace && "/"+s.name() == backuplayout.DumpPath(c, part.Workload)
	}
	byOwnName := s.name() == part.Volume && s.Paths[0] != s.root()
	return s.Namespace == c.Namespace && (byOwnName || kube.IsClaimOf(s.name(), c, part.Volume))
}

func (b Backups) isOfDatabases(s *Snapshot) bool {
	return s.Namespace == b.server().Namespace && "/"+s.name() == backuplayout.DumpPath(b.server(), "")
}

// A condition is how a snapshot holds a part.
type condition int

const (
	notHeld condition = iota
	// partial is a volume that lacks a file, or a dump that failed.
	partial
	whole
)

// conditionOf takes a dump that it cannot examine, or that is truncated, to be whole. Loading it says what is wrong.
func (b Backups) conditionOf(ctx context.Context, s *Snapshot, part Part) condition {
	if !b.isOf(s, part) {
		return notHeld
	}
	if s.has(backuplayout.PartialTag) {
		return partial
	}
	if !part.IsDatabase() || b.examine(ctx, s) != nil || s.contents == nil {
		return whole
	}
	switch name := b.database(part); {
	case slices.Contains(s.contents.Dumped, name):
		return whole
	case slices.Contains(s.contents.Failed, name):
		return partial
	}
	return notHeld
}

// Describe says what a snapshot holds.
func (b Backups) Describe(s *Snapshot) string {
	only := s.tagged(backuplayout.OnlyTag)
	switch {
	case b.isOfDatabases(s) && only != "":
		return only + "'s database"
	case b.isOfDatabases(s):
		return "every database"
	}
	parts, _ := Parts(b.Graph, "") // with none, there is nothing to find
	i := slices.IndexFunc(parts, func(p Part) bool { return b.isOf(s, p) })
	switch {
	case i < 0:
		return fmt.Sprintf("%s of %s, which croft.yaml does not back up", s.name(), s.Namespace)
	case s.has(backuplayout.ReplacedTag):
		return parts[i].String() + ", as a restore found it"
	}
	return parts[i].String()
}

// The reasons why there is nothing to restore.
var (
	ErrNone       = errors.New("there are no snapshots; croft backup now makes the first")
	ErrUnreadable = errors.New("the secret backup/password does not open the repository; " +
		"set the one that its snapshots were made with")
)

// These are restic's.
const (
	exitIncomplete    = 3
	exitNoRepository  = 10
	exitWrongPassword = 12
)

// restic returns a command that only reads. A lock would outlive a croft that is killed, and hold up pruning.
func restic(args ...string) []string { return append([]string{"restic", "--no-lock"}, args...) }

// changeRepository runs restic with a lock, for which it waits a while.
func (b Backups) changeRepository(ctx context.Context, args ...string) error {
	return Storage(b.Target.Run).change(ctx, nil, args...)
}

func exitCode(err error) int {
	var exit interface{ ExitCode() int }
	if errors.As(err, &exit) {
		return exit.ExitCode()
	}
	return 0
}

// snapshots lists all that hold data, oldest first.
func (b Backups) snapshots(ctx context.Context) ([]*Snapshot, error) {
	if b.Unreadable != nil {
		return nil, b.Unreadable
	}
	all, err := Storage(b.Target.Run).snapshots(ctx)
	switch {
	case errors.Is(err, ErrNoRepository):
		return nil, nil
	case errors.Is(err, ErrUnreadable):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("list the snapshots: %w", err)
	}
	all = slices.DeleteFunc(all, (*Snapshot).isConfiguration)
	zone, scheduleZone := b.Zone(), schedule.Zone(b.Graph.Site.Timezone)
	for _, s := range all {
		s.Time, s.scheduleZone = s.Time.In(zone), scheduleZone
	}
	return all, nil
}

// Zone is the one in which people read and give the times of snapshots: the platform's, or else this machine's.
func (b Backups) Zone() *time.Location {
	if name := b.Graph.Site.Timezone; name != "" {
		return schedule.Zone(name)
	}
	return time.Local
}

// List returns every snapshot, oldest first.
func (b Backups) List(ctx context.Context) ([]*Snapshot, error) {
	all, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	return all, b.examineAll(ctx, all)
}

func (b Backups) examineAll(ctx context.Context, snapshots []*Snapshot) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(3)
	for _, s := range snapshots {
		group.Go(func() error { return b.examine(ctx, s) })
	}
	return group.Wait()
}

// examine reads the end of a dump of databases, once.
func (b Backups) examine(ctx context.Context, s *Snapshot) error {
	if s.examined || !b.isOfDatabases(s) {
		return nil
	}
	end, err := b.tail(ctx, s)
	if err != nil {
		return fmt.Errorf("read the snapshot %s: %w", s.ID, err)
	}
	s.contents, err = pgdump.ReadContents(end)
	s.examined, s.truncated = true, err != nil
	return nil
}

// tailLength has room for a list of a thousand databases.
const tailLength = 64 << 10

// tail returns the end of a dump, from its last blobs alone.
func (b Backups) tail(ctx context.Context, s *Snapshot) (end []byte, err error) {
	if s.Summary.Bytes > 0 && s.Summary.Bytes < 2<<20 {
		// Starting restic once more would take longer than reading all of it.
		return b.output(ctx, restic("dump", s.ID, backuplayout.DumpPath(b.server(), ""))...)
	}
	var tree struct{ Nodes []struct{ Content []string } }
	out, err := b.output(ctx, restic("cat", "tree", s.ID+":/")...)
	if err == nil {
		err = json.Unmarshal(out, &tree)
	}
	if err != nil || len(tree.Nodes) != 1 {
		return nil, err
	}
	for _, id := range slices.Backward(tree.Nodes[0].Content) {
		blob, err := b.output(ctx, restic("cat", "blob", id)...)
		if end = append(blob, end...); err != nil || len(end) >= tailLength {
			return end, err
		}
	}
	return end, nil
}

// LastSuperseded returns the last snapshot from before a time if one from after that time supersedes it, or else nil.
func (b Backups) LastSuperseded(ctx context.Context, at time.Time) (*Snapshot, error) {
	all, err := b.snapshots(ctx)
	if i := slices.IndexFunc(all, func(s *Snapshot) bool { return s.Time.After(at) }); i > 0 {
		return all[i-1], nil
	}
	return nil, err
}
