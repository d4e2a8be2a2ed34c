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

// chooseOwner returns whom a folder's files are given, so that the app can use them. It returns nil if they keep their
// owners, which have then most likely come from the same image.
func (b Backups) chooseOwner(ctx context.Context, part Part, live string, source *Folder) (*Owner, error) {
	listing, err := b.shell(ctx, part, "owners", live)
	if err != nil {
		return nil, err
	}
	present := ownersIn(listing)
	declared, hasProcess := b.declaredOwners(part)
	if hasProcess && present != nil {
		return &present[0], nil // a process runs as the owner of its volume
	}
	likely := declared
	if likely == nil {
		likely = commonest(present)
	}
	hasFiles := func(o Owner) bool { return source.users[o.UID] }
	if likely == nil || len(declared) != 1 && slices.ContainsFunc(likely, hasFiles) {
		b.say("Its files keep their owners")
		return nil, nil
	}
	b.say("Its files get the owner %s", likely[0])
	return &likely[0], nil
}

// declaredOwners lists whom, by croft.yaml, the containers that write to a volume work as, but for root. If none writes
// there, it goes by those that read. It also reports whether one of them is no container, but a process.
func (b Backups) declaredOwners(part Part) (owners []Owner, hasProcess bool) {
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
		writers = readers
	}
	isLocal := b.Graph.Site.Rehearsal || b.Graph.Site.Served
	for _, w := range writers {
		hasProcess = hasProcess || isLocal && !w.Program.IsImage()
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
