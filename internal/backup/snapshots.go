package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/kube"
)

// A Snapshot is one volume, or the dump of all databases, at one time.
type Snapshot struct {
	ID   string    `json:"short_id"`
	Time time.Time `json:"time"`
	// Namespace is restic's host.
	Namespace string   `json:"hostname"`
	Paths     []string `json:"paths"`
	Summary   struct {
		Files int64 `json:"total_files_processed"`
		Bytes int64 `json:"total_bytes_processed"`
	} `json:"summary"`
	// Flaw is set by List and Now.
	Flaw Flaw `json:"-"`
}

// A Flaw is why a snapshot may not be what it seems.
type Flaw string

// The flaws.
const (
	Empty     Flaw = "empty"
	Truncated Flaw = "truncated"
)

// name is the last element of its path, which is all that is the same on both targets.
func (s Snapshot) name() string { return path.Base(strings.Join(s.Paths, " ")) }

// holds takes a volume by its claim's name, as K8up has it, or by its own.
func (b Backups) holds(s Snapshot, part Part) bool {
	c := b.snapshotOwner(part)
	if part.Volume == "" {
		return s.Namespace == c.Namespace && "/"+s.name() == backuplayout.DumpPath(c)
	}
	byClaim := s.name() == kube.ClaimName(c, b.volume(part))
	byOwnName := s.name() == part.Volume && s.Paths[0] != "/data/"+part.Volume
	return s.Namespace == c.Namespace && (byClaim || byOwnName)
}

func (b Backups) isDump(s Snapshot) bool { return b.holds(s, Part{}) }

// Describe says what a snapshot holds.
func (b Backups) Describe(s Snapshot) string {
	if b.isDump(s) {
		return "every database"
	}
	parts, _ := Parts(b.Graph, "") // with none, there is nothing to find
	if i := slices.IndexFunc(parts, func(p Part) bool { return b.holds(s, p) }); i >= 0 {
		return parts[i].String()
	}
	return fmt.Sprintf("%s of %s, which croft.yaml does not back up", s.name(), s.Namespace)
}

// The reasons why there is nothing to restore.
var (
	ErrNone       = errors.New("there are no snapshots; croft backup now makes the first")
	ErrUnreadable = errors.New("the secret backup/password does not open the repository; " +
		"set the one that its snapshots were made with")
)

// These are restic's.
const (
	exitNoRepository  = 10
	exitWrongPassword = 12
)

// restic returns a command that only reads. A lock would outlive a croft that is killed, and hold up pruning.
func restic(args ...string) []string { return append([]string{"restic", "--no-lock"}, args...) }

// snapshots lists them all, oldest first.
func (b Backups) snapshots(ctx context.Context) (all []Snapshot, err error) {
	out, err := b.output(ctx, b.server(), restic("snapshots", "--json")...)
	var exit interface{ ExitCode() int }
	switch {
	case errors.As(err, &exit) && exit.ExitCode() == exitNoRepository:
		return nil, nil
	case exit != nil && exit.ExitCode() == exitWrongPassword:
		return nil, ErrUnreadable
	case err == nil:
		err = json.Unmarshal(out, &all)
	}
	if err != nil {
		return nil, fmt.Errorf("list the snapshots: %w", err)
	}
	slices.SortStableFunc(all, func(a, b Snapshot) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// List returns every snapshot, oldest first.
func (b Backups) List(ctx context.Context) ([]Snapshot, error) {
	all, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	return all, b.examine(ctx, all)
}

func (b Backups) examine(ctx context.Context, snapshots []Snapshot) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(3)
	for i, s := range snapshots {
		switch {
		case s.Summary.Files == 0 || b.isDump(s) && s.Summary.Bytes == 0:
			snapshots[i].Flaw = Empty
		case b.isDump(s):
			group.Go(func() error {
				end, err := b.tail(ctx, s)
				if err != nil {
					return fmt.Errorf("read the snapshot %s: %w", s.ID, err)
				}
				if !bytes.HasSuffix(end, []byte(dumpEnd)) {
					snapshots[i].Flaw = Truncated
				}
				return nil
			})
		}
	}
	return group.Wait()
}

// tail returns the end of a dump, from its last blobs alone.
func (b Backups) tail(ctx context.Context, s Snapshot) (end []byte, err error) {
	var tree struct{ Nodes []struct{ Content []string } }
	out, err := b.output(ctx, b.server(), restic("cat", "tree", s.ID+":/")...)
	if err == nil {
		err = json.Unmarshal(out, &tree)
	}
	if err != nil || len(tree.Nodes) != 1 {
		return nil, err
	}
	for _, id := range slices.Backward(tree.Nodes[0].Content) {
		blob, err := b.output(ctx, b.server(), restic("cat", "blob", id)...)
		if end = append(blob, end...); err != nil || len(end) >= len(dumpEnd) {
			return end, err
		}
	}
	return end, nil
}

// LastSuperseded returns the last snapshot from before a time if one from after that time supersedes it, or else nil.
func (b Backups) LastSuperseded(ctx context.Context, at time.Time) (*Snapshot, error) {
	all, err := b.snapshots(ctx)
	if i := slices.IndexFunc(all, func(s Snapshot) bool { return s.Time.After(at) }); i > 0 {
		return &all[i-1], nil
	}
	return nil, err
}

// A Choice is a part, and the snapshot to restore it from, if it has any.
type Choice struct {
	Part
	From *Snapshot
}

// Choose takes each part's newest snapshot or, given one's ID, the one nearest in time to that.
func (b Backups) Choose(ctx context.Context, parts []Part, id string) ([]Choice, error) {
	all, err := b.snapshots(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, ErrNone
	}
	wanted := all[len(all)-1]
	if id != "" {
		i := slices.IndexFunc(all, func(s Snapshot) bool { return strings.HasPrefix(id, s.ID) })
		if i < 0 {
			return nil, fmt.Errorf("there is no snapshot %q; croft backup list shows their IDs", id)
		}
		if wanted = all[i]; !slices.ContainsFunc(parts, func(p Part) bool { return b.holds(wanted, p) }) {
			return nil, fmt.Errorf("the snapshot %s holds %s, and nothing that is to be restored",
				wanted.ID, b.Describe(wanted))
		}
	}
	var choices []Choice
	for _, part := range parts {
		choice := Choice{Part: part}
		for _, s := range all {
			if b.holds(s, part) && (choice.From == nil || s.ID == wanted.ID ||
				s.Time.Sub(wanted.Time).Abs() < choice.From.Time.Sub(wanted.Time).Abs()) {
				choice.From = &s
			}
		}
		choices = append(choices, choice)
	}
	return choices, nil
}
