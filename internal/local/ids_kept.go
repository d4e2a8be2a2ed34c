package local

import (
	"fmt"
	"os"
	"slices"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// On a server, a container that has a folder, a file or a device of the machine's has the ids that it is given as the
// machine's own. Every other id of its stays lent, and root's always does.

// idsToKeep returns the ids of those of a unit's containers that have something of the machine's.
func idsToKeep(unit plan.Unit, imageUser func(image string) podman.User) (kept podman.Kept) {
	for _, w := range unit.Workloads {
		if unit.App && (len(w.Devices) > 0 || len(mountsOnMachine(unit, w)) > 0) {
			kept = kept.With(givenIDs(w, imageUser(w.Program.Image)))
		}
	}
	return kept
}

// idsOfLinkedApps adds those of the apps that share folders with the unit, so that all see the same owners there.
func idsOfLinkedApps(p *plan.Plan, unit plan.Unit, imageUser func(image string) podman.User) podman.Kept {
	kept, folders := idsToKeep(unit, imageUser), linkedFolders(p.Graph, unit.Component)
	isLinked := func(folder string) bool { return slices.Contains(folders, folder) }
	for _, other := range p.Units {
		if slices.ContainsFunc(sharedFoldersOf(other.Component), isLinked) {
			kept = kept.With(idsToKeep(other, imageUser))
		}
	}
	return kept
}

// mountsOnMachine lists a workload's mounts of what is outside a server's state.
func mountsOnMachine(unit plan.Unit, w plan.Workload) []plan.Mount {
	return slices.DeleteFunc(slices.Clone(w.Mounts), func(mount plan.Mount) bool {
		volume, _ := unit.Volume(mount.Volume) // the plan has checked the name
		return placeOnMachine(volume) == ""
	})
}

// givenIDs returns the ids that a container starts with, and those that its variables tell it to change to.
func givenIDs(w plan.Workload, imageUser podman.User) podman.Kept {
	user := startingUser(w, imageUser)
	ids := podman.Kept{Users: []int{user.UID}, Groups: []int{user.GID}}
	for _, id := range w.ExtraGroups {
		ids.Groups = append(ids.Groups, int(id))
	}
	users, groups := w.IDsInVariables()
	ids.Users, ids.Groups = append(ids.Users, users...), append(ids.Groups, groups...)
	return ids
}

func (m *machine) imageUser(name string) podman.User { return m.images[name].User }

// checkKeptIDs refuses a container that would leave files on the machine under other ids than it is given. One that
// only reads there may do without.
func (e *expander) checkKeptIDs() {
	w, mounts := *e.workload, mountsOnMachine(e.unit, *e.workload)
	_, lacking := e.ids.Keep(podman.Kept{}.With(givenIDs(w, e.imageUser(w.Program.Image))))
	if lacking.IsEmpty() || len(mounts)+len(w.Devices) == 0 {
		return
	}
	var names []string
	remedy := "sudo croft serve --install gives the server's account those"
	add := func(kind string, ids []int, own int) {
		for _, id := range ids {
			names = append(names, fmt.Sprint(kind, " ", id))
			// An ordinary user's server gets another account when it is installed.
			hasAccountForGood := os.Geteuid() == 0 || e.firewall != nil
			if id == own && hasAccountForGood || !podman.CanBeKept(id) {
				remedy = fmt.Sprintf("no container can have %d, so give it another", id)
			}
		}
	}
	add("user", lacking.Users, e.account.user().UID)
	add("group", lacking.Groups, e.account.user().GID)
	writes := func(mount plan.Mount) bool {
		volume, _ := e.unit.Volume(mount.Volume) // the plan has checked the name
		return !mount.ReadOnly && volume.HostKind == ""
	}
	if slices.ContainsFunc(mounts, writes) {
		e.fail(fmt.Errorf("its files need the machine's %s, which this server cannot give it; %s",
			prose.List(names), remedy))
	} else {
		e.warn("it lacks the machine's %s, and so opens only what is open to all there; %s", prose.List(names), remedy)
	}
}
