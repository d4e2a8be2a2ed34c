package checkout

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Holding is the data that one component or remote keeps, and where.
type Holding struct {
	Component string            `yaml:"component"`
	Node      string            `yaml:"node"`
	Source    string            `yaml:"source"`  // image repository, chart or manifests folder; "" for the platform's own
	Volumes   map[string]string `yaml:"volumes"` // name, then a space and its kind unless it is node-local, to mount path
	Database  string            `yaml:"database"`
	Keys      string            `yaml:"keys"` // of a remote only, whose Source is its place
}

func (h Holding) hasData() bool { return len(h.Volumes) > 0 || h.Database != "" || h.Keys != "" }

func (h Holding) volumeNames() []string { return slices.Sorted(maps.Keys(h.Volumes)) }

// A Stranding is data that a render would cut off from the component that uses it.
type Stranding struct {
	Component string  // as it is named now
	Cause     string  // what happens to it, such as: moves to node edge
	Left      Holding // what stays behind, under the name that the component had
}

// String names the component, what stays where, and the way out.
func (s Stranding) String() string {
	if s.Left.Keys != "" {
		return fmt.Sprintf("%[1]s: %[2]s, but its files stay where they are, encrypted as they were. Follow docs/remotes.md in croft's manual, "+
			"whether to carry them over or to start empty, and then render with --leave-data %[1]s", s.Component, s.Cause)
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

func strandings(last record, holdings []Holding) []Stranding {
	before, now := byComponent(last.holdings), byComponent(holdings)
	remembered := map[string][]Holding{}
	for _, old := range slices.Concat(last.holdings, last.removed) {
		remembered[old.Component] = append(remembered[old.Component], old)
	}
	vanished := map[string][]Holding{} // by source
	for _, old := range last.holdings {
		if _, stays := now[old.Component]; !stays && old.Source != "" && old.hasData() {
			vanished[old.Source] = append(vanished[old.Source], old)
		}
	}

	var all []Stranding
	for _, name := range slices.Sorted(maps.Keys(now)) {
		h := now[name]
		all = append(all, moves(remembered[name], h)...)
		if old, existed := before[name]; existed {
			all = slices.Concat(all, volumeRenames(old, h), remoteChanges(old, h))
			continue
		}
		for _, old := range vanished[h.Source] {
			all = append(all, Stranding{name, "looks like " + old.Component + " under a new name", old})
		}
	}
	return all
}

// movesAway reports whether h starts with empty volumes while those of its former self are on another node.
func movesAway(old, h Holding) bool {
	return old.Node != h.Node && len(old.Volumes) > 0 && len(h.Volumes) > 0
}

// moves returns a stranding for each other node on which the component has volumes.
func moves(remembered []Holding, h Holding) []Stranding {
	var all []Stranding
	for _, old := range remembered {
		if !movesAway(old, h) {
			continue
		}
		i := slices.IndexFunc(all, func(s Stranding) bool { return s.Left.Node == old.Node })
		if i < 0 {
			i = len(all)
			left := Holding{Component: h.Component, Node: old.Node, Volumes: map[string]string{}}
			all = append(all, Stranding{h.Component, "moves to node " + h.Node, left})
		}
		maps.Copy(all[i].Left.Volumes, old.Volumes)
	}
	return all
}

func volumeRenames(old, h Holding) []Stranding {
	if movesAway(old, h) {
		return nil // the move already names every volume
	}
	var all []Stranding
	for _, former := range old.volumeNames() {
		if _, stays := h.Volumes[former]; stays {
			continue
		}
		mount := old.Volumes[former]
		for _, name := range h.volumeNames() {
			if _, existed := old.Volumes[name]; !existed && (h.Volumes[name] == mount || withoutKind(name) == withoutKind(former)) {
				left := Holding{Component: h.Component, Node: old.Node, Volumes: map[string]string{former: mount}}
				all = append(all, Stranding{h.Component, fmt.Sprintf("mounts a new volume %s at %s", name, h.Volumes[name]), left})
			}
		}
	}
	return all
}

func withoutKind(volume string) string {
	name, _, _ := strings.Cut(volume, " ")
	return name
}

func remoteChanges(old, h Holding) []Stranding {
	switch {
	case old.Keys != "" && old.Source != h.Source:
		return []Stranding{{h.Component, "points to another place", old}}
	case old.Keys != h.Keys:
		return []Stranding{{h.Component, "gets another password or salt", old}}
	}
	return nil
}

// leftBehind returns the data that the record knows of and that no component holds any more. Volumes left by a move
// are forgotten: Write records a move only once the user has accepted it, and should not ask again.
func leftBehind(last record, holdings []Holding) []Holding {
	now := byComponent(holdings)
	var left []Holding
	for _, old := range slices.Concat(last.holdings, last.removed) {
		h := now[old.Component]
		moved := movesAway(old, h)
		old.Volumes = maps.Clone(old.Volumes)
		maps.DeleteFunc(old.Volumes, func(name, _ string) bool {
			_, held := h.Volumes[name]
			return held || moved
		})
		if old.Database == h.Database {
			old.Database = ""
		}
		if h.Keys != "" {
			old.Keys = ""
		}
		if old.hasData() {
			left = append(left, old)
		}
	}
	return left
}

func byComponent(holdings []Holding) map[string]Holding {
	index := make(map[string]Holding, len(holdings))
	for _, h := range holdings {
		index[h.Component] = h
	}
	return index
}
