package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
)

// An Owner is a user and a group, as an app sees them.
type Owner struct{ UID, GID int }

func (o Owner) String() string { return fmt.Sprintf("%d:%d", o.UID, o.GID) }

// ParseOwner reads UID:GID, or a UID that is the group's id too.
func ParseOwner(text string) (Owner, error) {
	user, group, hasGroup := strings.Cut(text, ":")
	if !hasGroup {
		group = user
	}
	uid, uidErr := strconv.ParseUint(user, 10, idBits)
	gid, gidErr := strconv.ParseUint(group, 10, idBits)
	return Owner{int(uid), int(gid)}, errors.Join(uidErr, gidErr)
}

// idBits is the size of an id that a container can have.
const idBits = 30

// chooseOwner returns whom a folder's files are given, so that the app can use them, or nil if they keep their owners.
func (b Backups) chooseOwner(ctx context.Context, part Part, live string, source *Folder) (*Owner, error) {
	listing, err := b.shell(ctx, part, "owners", live)
	if err != nil {
		return nil, err
	}
	present := ownersIn(listing)
	if !b.isLocal() {
		present = append(b.runningOwners(ctx, part), present...)
	}
	owner := b.ownerAmong(part, present, source)
	if owner == nil {
		b.say("Its files keep their owners")
	} else {
		b.say("Its files get the owner %s", owner)
	}
	return owner, nil
}

// ownerAmong goes by croft.yaml, and otherwise by the present owners of the volume and its files. A folder that has
// files of a likely owner has most likely come from the same image, and keeps its owners.
func (b Backups) ownerAmong(part Part, present []Owner, source *Folder) *Owner {
	likely, hasProcess := b.declaredOwners(part)
	switch {
	case hasProcess && present != nil:
		return &present[0] // a process runs as the owner of its volume
	case len(likely) == 1:
		return &likely[0]
	case likely == nil:
		likely = commonest(present)
	}
	if likely == nil || slices.ContainsFunc(likely, func(o Owner) bool { return source.users[o.UID] }) {
		return nil
	}
	return &likely[0]
}

func (b Backups) isLocal() bool { return b.Graph.Site.Rehearsal || b.Graph.Site.Served }

// usersOf lists the workloads that write to a volume or, if none does, those that read it.
func (b Backups) usersOf(part Part) []plan.Workload {
	var writers, readers []plan.Workload
	for _, unit := range b.Units {
		for _, w := range unit.Workloads {
			switch mount, mounts := w.Mount(part.Volume); {
			case unit.Name != part.Component || !mounts:
			case mount.ReadOnly:
				readers = append(readers, w)
			default:
				writers = append(writers, w)
			}
		}
	}
	if writers == nil {
		return readers
	}
	return writers
}

// runningOwners asks a volume's containers whom they run as. A cluster's volume is root's and open to all, so an empty
// one does not show its image's user. A container that is down, or has no id command, gives no answer.
func (b Backups) runningOwners(ctx context.Context, part Part) (owners []Owner) {
	// The target would wait minutes for an app that cannot start without its data.
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for _, w := range b.usersOf(part) {
		var out strings.Builder
		if w.Schedule == "" {
			_ = b.Target.RunInApp(ctx, b.Graph.Component(part.Component), w.Name, nil, &out, "id")
		}
		if match := printedID.FindStringSubmatch(out.String()); match != nil {
			owner, _ := ParseOwner(match[1] + ":" + match[2]) // they are all digits
			owners = append(owners, owner)
		}
	}
	return owners
}

var printedID = regexp.MustCompile(`uid=(\d+)\S* gid=(\d+)`)

// declaredOwners lists whom, by croft.yaml, a volume's containers work as, but for root. It also reports whether one of
// them is no container, but a process.
func (b Backups) declaredOwners(part Part) (owners []Owner, hasProcess bool) {
	for _, w := range b.usersOf(part) {
		hasProcess = hasProcess || b.isLocal() && !w.Program.IsImage()
		if owner, isKnown := worksAs(w); isKnown && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners, hasProcess
}

// worksAs returns a container's user or, if it starts as root, the one that its variables tell it to change to.
func worksAs(w plan.Workload) (owner Owner, isKnown bool) {
	if w.User != nil && *w.User != 0 {
		return Owner{int(*w.User), int(*cmp.Or(w.Group, w.User))}, true
	}
	users, groups := w.IDsInVariables()
	if users = slices.Compact(users); len(users) != 1 || users[0] == 0 {
		return owner, false
	}
	return Owner{users[0], append(groups, users[0])[0]}, true
}

var listedOwner = regexp.MustCompile(`(?m)^[-dlp]\S{9,} +\d+ +(\d+) +(\d+) `)

// ownersIn reads the output of ls -n.
func ownersIn(listing string) (owners []Owner) {
	for _, match := range listedOwner.FindAllStringSubmatch(listing, -1) {
		uid, _ := strconv.Atoi(match[1]) // they are all digits
		gid, _ := strconv.Atoi(match[2])
		owners = append(owners, Owner{uid, gid})
	}
	return owners
}

// commonest returns the owner of the most files, if any is neither root nor the account that runs the containers.
func commonest(owners []Owner) (found []Owner) {
	counts := map[Owner]int{}
	for _, owner := range owners {
		if owner.UID == 0 || owner.UID >= 1<<idBits {
			continue
		}
		if counts[owner]++; found == nil || counts[owner] > counts[found[0]] {
			found = []Owner{owner}
		}
	}
	return found
}
