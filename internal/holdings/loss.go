package holdings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A Part is a database or a volume that has existed.
type Part struct {
	Component string
	// Volume is empty for the database.
	Volume   string
	BackedUp bool
	// Dump holds the [DumpFlags] of the container that writes to a volume, if that dumps its own data. The dump may be
	// all that backups have of the volume.
	Dump string
	// Lost says what has become of it, as in "is gone". It is empty if the part is intact.
	Lost string
	// Idle marks a part whose component is not meant to run now, so that its loss stops nothing.
	Idle bool
}

// IsDatabase reports whether the part is a database, and not a volume.
func (p Part) IsDatabase() bool { return p.Volume == "" }

func (p Part) isFolder() bool { return Location{Component: p.Component}.IsFolder() }

func (p Part) String() string {
	if p.IsDatabase() {
		return "the database of " + p.Component
	} else if p.isFolder() {
		return "the folder " + p.Volume
	}
	return "the volume " + p.Volume + " of " + p.Component
}

// DumpFlags returns the flags of croft backup restore that choose the dump of one of c's workloads, and no other.
func DumpFlags(c *plan.Component, workload string) string {
	if len(c.Dumpers()) < 2 {
		return "--dump"
	}
	return "--dump --service " + cmp.Or(workload, c.Name)
}

// DumpOf returns the [Part.Dump] of one of c's volumes.
func DumpOf(c *plan.Component, volume plan.Volume) string {
	if workload, isDumped := c.DumperOf(volume); isDumped {
		return DumpFlags(c, workload)
	}
	return ""
}

// IsExpendable reports whether a volume may start empty unasked. That holds for metrics, logs and the file manager's
// index: no backup has them, so holding their program back would only add an outage to the loss.
func IsExpendable(c *plan.Component, volume plan.Volume) bool {
	return !c.App && c.Role != plan.DatabaseServer && !volume.Backup
}

// An Inventory lists every part that a platform should have, lost or not.
type Inventory struct {
	// Server is the name of the database server, which stands for every database.
	Server string
	Parts  []Part
	// HasIntactFolders is set if backups cover a shared folder that is not known to be lost.
	HasIntactFolders bool
}

// Named returns the lost parts that one name accepts: a component's own or, for the server's name, every database.
func (inventory Inventory) Named(name string) []Part {
	return filter(inventory.Parts, func(p Part) bool {
		isNamed := p.Component == name || name == inventory.Server && p.IsDatabase()
		return isNamed && p.Lost != ""
	})
}

// A Loss is some lost parts, and the one command that brings them back.
type Loss struct {
	Parts []Part
	// What says what is lost, as a clause.
	What string
	// Restore holds the arguments of croft backup restore. It is empty if no backup covers the parts.
	Restore string
	// Names lists the names by which the user accepts that the parts start empty.
	Names []string
}

// NeedsDump reports whether the app's own dump is all that backups have of what is lost. The app has to run to load it.
func (l Loss) NeedsDump() bool { return l.Restore == "" && l.Parts[0].Dump != "" }

// Losses groups the lost parts into the fewest restores that replace nothing intact, the databases first.
func (inventory Inventory) Losses() (losses []Loss) {
	covered := filter(inventory.Parts, func(p Part) bool { return p.BackedUp })
	databases := filter(covered, Part.IsDatabase)
	rest := filter(inventory.Parts, func(p Part) bool { return p.Lost != "" && !p.Idle })
	take := func(chosen func(Part) bool) []Part {
		taken := filter(rest, chosen)
		rest = slices.DeleteFunc(rest, chosen)
		return taken
	}

	if allLost(databases) {
		var owners []string
		for _, p := range databases {
			owners = append(owners, p.Component)
		}
		loss := Loss{
			Parts:   take(Part.IsDatabase),
			What:    fmt.Sprintf("every database in PostgreSQL %s: those of %s", databases[0].Lost, prose.List(owners)),
			Restore: "--all --database",
			Names:   []string{inventory.Server},
		}
		// A shared folder lies elsewhere, and may have outlived all the rest.
		isTaken := func(p Part) bool { return p.BackedUp && (!p.isFolder() || !inventory.HasIntactFolders) }
		if len(filter(rest, isTaken)) > 0 && allLost(filter(covered, isTaken)) {
			more := lossOf(take(isTaken), "--all")
			if inventory.HasIntactFolders {
				more.Restore += " --without-folders"
			}
			loss = Loss{
				Parts: append(loss.Parts, more.Parts...), What: loss.What + "; " + more.What,
				Restore: more.Restore, Names: append(loss.Names, more.Names...),
			}
		}
		losses = append(losses, loss)
	}
	for len(rest) > 0 {
		first := rest[0]
		isSibling := func(p Part) bool { return p.Component == first.Component && p.BackedUp }
		siblings := filter(covered, isSibling)
		isOnlyFirst := func(p Part) bool { return p == first }
		switch {
		case !first.BackedUp:
			losses = append(losses, lossOf(take(isOnlyFirst), ""))
		case len(siblings) > 1 && len(filter(rest, isSibling)) == len(siblings):
			losses = append(losses, lossOf(take(isSibling), first.Component))
		case first.isFolder():
			losses = append(losses, lossOf(take(isOnlyFirst), first.Component))
		case first.IsDatabase():
			losses = append(losses, lossOf(take(isOnlyFirst), first.Component+" --database"))
		case first.Dump != "":
			losses = append(losses, lossOf(take(isOnlyFirst), first.Component+" "+first.Dump+" --volume "+first.Volume))
		default:
			losses = append(losses, lossOf(take(isOnlyFirst), first.Component+" --volume "+first.Volume))
		}
	}
	return losses
}

func lossOf(parts []Part, restore string) Loss {
	loss := Loss{Parts: parts, Restore: restore}
	var clauses []string
	for _, p := range parts {
		clauses = append(clauses, p.String()+" "+p.Lost)
		if !slices.Contains(loss.Names, p.Component) {
			loss.Names = append(loss.Names, p.Component)
		}
	}
	loss.What = strings.Join(clauses, "; ")
	return loss
}

func allLost(parts []Part) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(p Part) bool { return p.Lost == "" })
}

func filter(parts []Part, keep func(Part) bool) []Part {
	return slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return !keep(p) })
}

// ListCommand prints the name of each database on a line, when it is run as the server's superuser.
func ListCommand() []string {
	return []string{
		"psql", "--no-psqlrc", "--no-align", "--tuples-only", "--dbname=postgres",
		"--command=SELECT datname FROM pg_database",
	}
}
