package backup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/suggest"
)

// A Part is a component's database, one of its volumes, what one of its dump commands prints, or a shared folder.
type Part struct {
	// Component names one of [plan.Graph.DataOwners].
	Component string
	// Volume and Dump are both unset for the database.
	Volume string
	Dump   bool `json:",omitempty"`
	// Workload names the one that a dump is of. It is empty for the main one.
	Workload string `json:",omitempty"`
}

// IsDatabase reports whether the part is a database on the shared server.
func (p Part) IsDatabase() bool { return p.Volume == "" && !p.Dump }

// IsVolume reports whether the part is a volume, as which a shared folder counts.
func (p Part) IsVolume() bool { return p.Volume != "" }

// IsFolder reports whether the part is a shared folder.
func (p Part) IsFolder() bool {
	_, isFolder := plan.OwnedFolder(p.Component)
	return isFolder
}

// container names the one that a dump is of.
func (p Part) container() string {
	return (&plan.Component{Name: p.Component}).WorkloadName(p.Workload)
}

// Top is what the paths in the part start with, as people give them: a volume's name, or a dump as one file. It is
// empty for a shared folder, which has nothing beside it.
func (p Part) Top() string {
	switch {
	case p.Dump:
		return cmp.Or(p.Workload, p.Component) + ".dump"
	case p.IsFolder():
		return ""
	}
	return p.Volume
}

func (p Part) String() string {
	switch {
	case p.Dump:
		return "the dump of " + p.container()
	case p.IsFolder():
		return "the folder " + p.Volume
	case p.IsVolume():
		return "the volume " + p.Volume + " of " + p.Component
	}
	return "the database of " + p.Component
}

// ListParts joins parts as a sentence does.
func ListParts(parts []Part) string {
	var names []string
	for _, part := range parts {
		names = append(names, part.String())
	}
	return prose.List(names)
}

// Parts lists what backups hold of one component or shared folder or, with no name, of all. A folder goes by
// folders.NAME, and by its bare name unless a component has that.
func Parts(g *plan.Graph, name string) (parts []Part, err error) {
	var all []Part
	for _, c := range g.DataOwners() {
		if c.Database != nil {
			all = append(all, Part{Component: c.Name})
		}
		for _, volume := range c.BackedUpVolumes() {
			all = append(all, Part{Component: c.Name, Volume: volume.Name})
		}
		for _, dumper := range c.Dumpers() {
			all = append(all, Part{Component: c.Name, Dump: true, Workload: dumper.Workload})
		}
	}
	owner := name
	if g.Component(name) == nil && g.DataOwner(plan.FolderOwnerName(name)) != nil {
		owner = plan.FolderOwnerName(name)
	}
	if parts = all; name != "" {
		parts = partsOfComponent(all, owner)
	}
	if len(parts) == 0 {
		return nil, nothingHeld(g, owner, all)
	}
	return parts, nil
}

// nothingHeld says why a name has no parts.
func nothingHeld(g *plan.Graph, name string, all []Part) error {
	if c := g.DataOwner(name); c != nil && c.IsFolderOwner() {
		return fmt.Errorf("backups do not cover the folder %s; set %s.backup in croft.yaml", c.Volumes[0].Name, name)
	}
	if app, service, isService := strings.Cut(name, "."); isService && g.Has(app) {
		return fmt.Errorf("a service is backed up with its app, so name %s; a restore takes --service %s",
			app, prose.OneLine(service))
	}
	var names []string
	for _, owner := range componentsOf(all) {
		names = append(names, shortName(g, owner))
	}
	var hint string
	if meant, found := suggest.Closest(name, names); found {
		hint = fmt.Sprintf(" (did you mean %q?)", meant)
	}
	return fmt.Errorf("backups hold nothing of %q%s as croft.yaml is now; they cover %s. "+
		"To reach the snapshots of an app that was removed, put it back", name, hint, strings.Join(names, ", "))
}

// shortName is the shortest name by which [Parts] finds an owner.
func shortName(g *plan.Graph, owner string) string {
	if folder, isFolder := plan.OwnedFolder(owner); isFolder && g.Component(folder) == nil {
		return folder
	}
	return owner
}

func partsOfComponent(parts []Part, name string) []Part {
	return slices.DeleteFunc(slices.Clone(parts), func(p Part) bool { return p.Component != name })
}

// componentsOf names the components that have the parts, in their order.
func componentsOf(parts []Part) (names []string) {
	for _, part := range parts {
		if !slices.Contains(names, part.Component) {
			names = append(names, part.Component)
		}
	}
	return names
}

func (b Backups) component(p Part) *plan.Component { return b.Graph.DataOwner(p.Component) }

func (b Backups) database(p Part) string { return b.component(p).DatabaseName() }

func (b Backups) volume(p Part) plan.Volume {
	volume, _ := b.component(p).Volume(p.Volume)
	return volume
}
