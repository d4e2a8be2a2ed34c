package backup

import (
	"context"
	"slices"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// An Ownership is what a server knows of who may have written to its repository.
type Ownership struct {
	// Installation is the server's own id.
	Installation string
	// Predecessors are the installations from which it has taken over. One of those may still finish a backup that it
	// had begun, so they go by name.
	Predecessors []string
	// Accepted has the IDs of the takeovers, and of the snapshots by no server, that were there when it took over.
	Accepted []string
}

// InstallationTags returns the tags that show a snapshot to be an installation's.
func InstallationTags(installation string) []string {
	return []string{backuplayout.InstallationTag + installation}
}

// Foreign lists the snapshots that show the repository to be another's, oldest first. No clock decides that, since two
// machines' need not agree.
func (s Storage) Foreign(ctx context.Context, g *plan.Graph, o Ownership) ([]*Snapshot, error) {
	all, err := s.snapshots(ctx)
	return slices.DeleteFunc(all, func(snapshot *Snapshot) bool { return !o.isForeign(g, snapshot) }), err
}

func (o Ownership) isForeign(g *plan.Graph, s *Snapshot) bool {
	switch writer := s.Installation(); {
	case writer == o.Installation, slices.Contains(o.Accepted, s.ID):
		return false
	case writer != "":
		return s.has(backuplayout.TakeoverTag) || !slices.Contains(o.Predecessors, writer)
	}
	// People may keep snapshots of their own in the repository, under another host or with tags of their own.
	isPlatforms := slices.ContainsFunc(g.BackedUp(), func(c *plan.Component) bool { return c.Namespace == s.Namespace })
	return isPlatforms && (len(s.Tags) == 0 || s.tagged(backuplayout.CountTag) != "")
}

// Accepting returns the ownership of a server that has taken over from whoever made some foreign snapshots.
func (o Ownership) Accepting(foreign []*Snapshot) Ownership {
	o.Predecessors, o.Accepted = slices.Clone(o.Predecessors), slices.Clone(o.Accepted)
	for _, s := range foreign {
		writer := s.Installation()
		if writer == "" || s.has(backuplayout.TakeoverTag) {
			o.Accepted = append(o.Accepted, s.ID)
		}
		if writer != "" && !slices.Contains(o.Predecessors, writer) {
			o.Predecessors = append(o.Predecessors, writer)
		}
	}
	return o
}

// Installation returns the id of the server that made s, or "" if no server did.
func (s *Snapshot) Installation() string { return s.tagged(backuplayout.InstallationTag) }
