package checkout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A DataLocation says what data one component or remote has, and where.
type DataLocation struct {
	Component string            `yaml:"component"`
	Node      string            `yaml:"node"`
	Source    string            `yaml:"source"`  // image repository, chart or manifests folder; "" for the platform's own
	Volumes   map[string]string `yaml:"volumes"` // name, then a space and its kind unless it is node-local, to mount path
	Database  string            `yaml:"database"`
	Keys      string            `yaml:"keys"` // of a remote only, whose Source is its place
}

func (d DataLocation) hasData() bool { return len(d.Volumes) > 0 || d.Database != "" || d.Keys != "" }

func (d DataLocation) volumeNames() []string { return slices.Sorted(maps.Keys(d.Volumes)) }

// A Stranding is data that a render would cut off from the component that uses it.
type Stranding struct {
	Component string       // as it is named now
	Cause     string       // what happens to it, such as: moves to node edge
	Left      DataLocation // what stays behind, under the name that the component had
}

// String names the component, what stays where, and the way out.
func (s Stranding) String() string {
	if s.Left.Keys != "" {
		return fmt.Sprintf("%[1]s: %[2]s, but its files stay where they are, encrypted as they were. "+
			"Follow docs/remotes.md in croft's manual, "+
			"whether to carry them over or to start empty, and then render with --leave-data %[1]s",
			s.Component, s.Cause)
	}
	var left []string
	if names := s.Left.volumeNames(); len(names) > 0 {
		noun := "volume"
		if len(names) > 1 {
			noun = "volumes"
		}
		left = append(left, fmt.Sprintf("%s %s on node %s", noun, strings.Join(names, ", "), s.Left.Node))
	}
	if s.Left.Database != "" {
		left = append(left, "database "+s.Left.Database+" in PostgreSQL")
	}
	return fmt.Sprintf("%s: %s, but its data stays in %s. Follow docs/moving-data.md in croft's manual, "+
		"whether to carry the data over or to start empty, and then render with --leave-data %s",
		s.Component, s.Cause, strings.Join(left, " and "), s.Component)
}

func (s Stranding) isNamed(name string) bool { return name == s.Component || name == s.Left.Component }

func strandings(last record, locations []DataLocation) []Stranding {
	before, now := byComponent(last.locations), byComponent(locations)
	remembered := map[string][]DataLocation{}
	for _, old := range slices.Concat(last.locations, last.removed) {
		remembered[old.Component] = append(remembered[old.Component], old)
	}
	vanished := map[string][]DataLocation{} // by source
	for _, old := range last.locations {
		if _, stays := now[old.Component]; !stays && old.Source != "" && old.hasData() {
			vanished[old.Source] = append(vanished[old.Source], old)
		}
	}

	var all []Stranding
	for _, name := range slices.Sorted(maps.Keys(now)) {
		d := now[name]
		all = append(all, moves(remembered[name], d)...)
		if old, existed := before[name]; existed {
			all = slices.Concat(all, volumeRenames(old, d), remoteChanges(old, d))
			continue
		}
		for _, old := range vanished[d.Source] {
			all = append(all, Stranding{name, "looks like " + old.Component + " under a new name", old})
		}
	}
	return all
}

// movesAway reports whether d starts with empty volumes while those of its former self are on another node.
func movesAway(old, d DataLocation) bool {
	return old.Node != d.Node && len(old.Volumes) > 0 && len(d.Volumes) > 0
}

// moves returns a stranding for each other node on which the component has volumes.
func moves(remembered []DataLocation, d DataLocation) []Stranding {
	var all []Stranding
	for _, old := range remembered {
		if !movesAway(old, d) {
			continue
		}
		i := slices.IndexFunc(all, func(s Stranding) bool { return s.Left.Node == old.Node })
		if i < 0 {
			i = len(all)
			left := DataLocation{Component: d.Component, Node: old.Node, Volumes: map[string]string{}}
			all = append(all, Stranding{d.Component, "moves to node " + d.Node, left})
		}
		maps.Copy(all[i].Left.Volumes, old.Volumes)
	}
	return all
}

func volumeRenames(old, d DataLocation) []Stranding {
	if movesAway(old, d) {
		return nil // the move already names every volume
	}
	var all []Stranding
	for _, former := range old.volumeNames() {
		if _, stays := d.Volumes[former]; stays {
			continue
		}
		mount := old.Volumes[former]
		for _, name := range d.volumeNames() {
			_, existed := old.Volumes[name]
			replacesFormer := d.Volumes[name] == mount || withoutKind(name) == withoutKind(former)
			if !existed && replacesFormer {
				left := DataLocation{Component: d.Component, Node: old.Node, Volumes: map[string]string{former: mount}}
				cause := fmt.Sprintf("mounts a new volume %s at %s", name, d.Volumes[name])
				all = append(all, Stranding{d.Component, cause, left})
			}
		}
	}
	return all
}

func withoutKind(volume string) string {
	name, _, _ := strings.Cut(volume, " ")
	return name
}

func remoteChanges(old, d DataLocation) []Stranding {
	switch {
	case old.Keys != "" && old.Source != d.Source:
		return []Stranding{{d.Component, "points to another place", old}}
	case old.Keys != d.Keys:
		return []Stranding{{d.Component, "gets another password or salt", old}}
	}
	return nil
}

// leftBehind returns the data that the record knows of and that no component holds any more. Volumes left by a move
// are forgotten: Write records a move only once the user has accepted it, and should not ask again.
func leftBehind(last record, locations []DataLocation) []DataLocation {
	now := byComponent(locations)
	var left []DataLocation
	for _, old := range slices.Concat(last.locations, last.removed) {
		d := now[old.Component]
		moved := movesAway(old, d)
		old.Volumes = maps.Clone(old.Volumes)
		maps.DeleteFunc(old.Volumes, func(name, _ string) bool {
			_, held := d.Volumes[name]
			return held || moved
		})
		if old.Database == d.Database {
			old.Database = ""
		}
		if d.Keys != "" {
			old.Keys = ""
		}
		if old.hasData() {
			left = append(left, old)
		}
	}
	return left
}

func byComponent(locations []DataLocation) map[string]DataLocation {
	index := make(map[string]DataLocation, len(locations))
	for _, d := range locations {
		index[d.Component] = d
	}
	return index
}
