package backup

import (
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/suggest"
)

// A Part is a component's database, one of its volumes, or what its own dump command prints.
type Part struct {
	Component string
	// Volume and Dump are both unset for the database.
	Volume string
	Dump   bool `json:",omitempty"`
}

// IsDatabase reports whether the part is a database on the shared server.
func (p Part) IsDatabase() bool { return p.Volume == "" && !p.Dump }

// IsVolume reports whether the part is a volume.
func (p Part) IsVolume() bool { return p.Volume != "" }

func (p Part) String() string {
	switch {
	case p.Dump:
		return "the dump of " + p.Component
	case p.IsVolume():
		return "the volume " + p.Volume + " of " + p.Component
	}
	return "the database of " + p.Component
}

// Parts lists what backups hold of one component or, with no name, of all.
func Parts(g *plan.Graph, name string) (parts []Part, err error) {
	var all []Part
	for _, c := range g.Components() {
		if c.Database != nil {
			all = append(all, Part{Component: c.Name})
		}
		for _, volume := range c.BackedUpVolumes() {
			all = append(all, Part{Component: c.Name, Volume: volume.Name})
		}
		if c.Dumps() {
			all = append(all, Part{Component: c.Name, Dump: true})
		}
	}
	if parts = all; name != "" {
		parts = partsOfComponent(all, name)
	}
	if len(parts) == 0 {
		names := componentsOf(all)
		var hint string
		if meant, found := suggest.Closest(name, names); found {
			hint = fmt.Sprintf(" (did you mean %q?)", meant)
		}
		return nil, fmt.Errorf("backups hold nothing of %q%s as croft.yaml is now; they cover %s. "+
			"To reach the snapshots of an app that was removed, put it back", name, hint, strings.Join(names, ", "))
	}
	return parts, nil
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

func (b Backups) component(p Part) *plan.Component { return b.Graph.Component(p.Component) }

func (b Backups) database(p Part) string { return b.component(p).DatabaseName() }

func (b Backups) volume(p Part) plan.Volume {
	volume, _ := b.component(p).Volume(p.Volume)
	return volume
}
