package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/prose"
)

// croft changes no owner in a place. So an edit that gives an app other ids on the machine would lock it out of its
// files there, and is refused until the user has changed their owners.

// placeMappings holds, by place and then by the key in [idBlocks], the ids with which containers write there.
type placeMappings map[string]map[string]podman.Mapping

// placeUsers returns, by place, the keys in [idBlocks] of those that mount it, and whether each writes there. It leaves
// out an app whose ids are not known.
func (m *machine) placeUsers() map[string]map[string]bool {
	users := map[string]map[string]bool{}
	for _, unit := range m.wanted.Units {
		for _, w := range unit.Workloads {
			if !isContainer(&w) || m.images[w.Program.Image].err != nil || m.blockErrors[unit.Name] != nil {
				continue
			}
			for _, mount := range w.Mounts {
				volume, _ := unit.Volume(mount.Volume) // the plan has checked the name
				place, holder := placeOf(m.wanted.Site, volume), unit.Name
				if place == "" || volume.HostKind != "" {
					continue
				}
				if volume.Folder != "" {
					holder = folderKey(volume.Folder)
				}
				if users[place] == nil {
					users[place] = map[string]bool{}
				}
				users[place][holder] = users[place][holder] || !mount.ReadOnly
			}
		}
	}
	return users
}

// checkOwners fails if the blocks would part an app from its files in a place, and sets m.mappings. A server that
// starts by itself only warns, since its other apps have to run.
func (m *machine) checkOwners(ctx context.Context) error {
	for _, image := range m.images {
		if image.ID == notPulled {
			return nil // its user may be any
		}
	}
	m.mappings = placeMappings{}
	maps.Copy(m.mappings, m.data.Mappings) // an app may come back to its files
	var problems []string
	users := m.placeUsers()
	for _, place := range slices.Sorted(maps.Keys(users)) {
		found, err := m.followOwners(ctx, place, users[place])
		if err != nil {
			return fmt.Errorf("look at the owners of the files in %s: %w", prose.OneLine(place), err)
		}
		problems = append(problems, found...)
	}
	if m.resumes || len(problems) == 0 {
		m.ownerWarnings = problems
		return nil
	}
	return errors.New("nothing was changed: " + strings.Join(problems, "\n"))
}

// followOwners notes the ids of a place's writers. Former ids stay noted for as long as they may own a file there.
func (m *machine) followOwners(
	ctx context.Context, place string, users map[string]bool,
) (problems []string, err error) {
	last, next := m.data.Mappings[place], map[string]podman.Mapping{}
	maps.Copy(next, last)
	var newcomer string
	for _, holder := range slices.Sorted(maps.Keys(users)) {
		if _, isKnown := last[holder]; !isKnown && users[holder] {
			next[holder], newcomer = m.ids.MappingOf(m.blocks[holder]), holder
		}
	}
	m.mappings[place] = next
	found, answers := m.places[place]
	isThere := answers && whyAbsent(place, "", found, m.data.Disks[place]) == nil
	for _, holder := range slices.Sorted(maps.Keys(last)) {
		heir := holder
		if _, stays := users[holder]; !stays {
			heir = newcomer // as when an app is renamed, or its folder becomes a shared one
		}
		if heir == "" {
			continue
		}
		mapping := m.ids.MappingOf(m.blocks[heir])
		if last[holder].MovesAny(mapping) {
			if !isThere {
				continue
			}
			owners, err := m.ids.OwnersIn(ctx, place)
			if err != nil {
				return nil, err
			}
			if moves := last[holder].Moves(mapping, owners); len(moves) > 0 {
				problems = append(problems, describeMoves(heir, place, moves))
				continue
			}
		}
		delete(next, holder)
		next[heir] = mapping
	}
	return problems, nil
}

func describeMoves(holder, place string, moves []podman.Move) string {
	if folder, name := filepath.Split(holder); folder != "" {
		holder = "the apps of the folder " + name
	}
	path, err := filepath.EvalSymlinks(place) // chown -R follows no link
	if err != nil {
		path = place
	}
	var commands, variables []string
	for _, move := range moves {
		colon, suffix := "", "UID"
		if move.IsGroup {
			colon, suffix = ":", "GID"
		}
		commands = append(commands,
			fmt.Sprintf("sudo chown -R --from=%s%d %[1]s%[3]d %s", colon, move.From, move.To, quoteForShell(path)))
		if wasKept := move.From == move.ID; wasKept {
			variables = append(variables, fmt.Sprintf("KEEP_%d_%s: %[1]d", move.ID, suffix))
		}
	}
	text := fmt.Sprintf("the ids of %s on the machine are no longer those that own files in %s. "+
		"Change the files' owners, and try again:\n  %s", holder, prose.OneLine(place), strings.Join(commands, "\n  "))
	if len(variables) > 0 {
		text += "\nTo have the machine's own ids keep their files instead, add to the app's env: " +
			strings.Join(variables, ", ")
	}
	return text
}
