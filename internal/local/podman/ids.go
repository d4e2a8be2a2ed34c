package podman

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	osuser "os/user"
	"slices"
	"strconv"

	"github.com/moby/sys/user"
)

// A span maps consecutive ids inside a user namespace to consecutive ids outside it.
type span struct {
	Inside, Outside, Count int
}

// IDs says what the engine's ids are on the machine. The engine's id 0 is the account that croft's programs run as,
// and no container has it. The ids from 1 up are lent to the apps.
type IDs struct {
	users, groups []span
}

// Root needs no range of its own: it lends ids that lie above those of accounts, and of systemd's containers.
const (
	firstRootID = 0x7000_0000
	rootIDs     = 0x0fff_0000
)

// LentByRoot reports whether an id on the machine is one that root gives to containers.
func LentByRoot(id int) bool { return id >= firstRootID }

// FindIDs returns the ids that this user may lend, for programs that run as account.
func FindIDs(account User) (IDs, error) {
	ids := IDs{users: []span{{0, account.UID, 1}}, groups: []span{{0, account.GID, 1}}}
	if os.Geteuid() == 0 {
		lent := span{1, firstRootID, rootIDs}
		return IDs{append(ids.users, lent), append(ids.groups, lent)}, nil
	}
	var usersErr, groupsErr error
	ids.users, usersErr = addSubordinates(ids.users, "/etc/subuid")
	ids.groups, groupsErr = addSubordinates(ids.groups, "/etc/subgid")
	if err := errors.Join(usersErr, groupsErr); err != nil {
		return IDs{}, fmt.Errorf("read your subordinate ids: %w", err)
	}
	if ids.count() == 0 {
		return IDs{}, fmt.Errorf("%s has no range of ids in /etc/subuid and /etc/subgid; add one with: %s",
			userName(), addRangeCommand())
	}
	return ids, nil
}

func addSubordinates(spans []span, file string) ([]span, error) {
	owners := []string{userName(), strconv.Itoa(os.Geteuid())}
	ranges, err := user.ParseSubIDFileFilter(file, func(r user.SubID) bool { return slices.Contains(owners, r.Name) })
	if errors.Is(err, fs.ErrNotExist) {
		return spans, nil
	}
	for _, r := range ranges {
		spans = append(spans, span{end(spans), int(r.SubID), int(r.Count)})
	}
	return spans, err
}

// end returns the first inside id after the last span.
func end(spans []span) int {
	last := spans[len(spans)-1]
	return last.Inside + last.Count
}

func userName() string {
	if account, err := osuser.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		return account.Username
	}
	return strconv.Itoa(os.Geteuid())
}

// addRangeCommand returns a command that gives this user a range above all that are taken, with room for many apps.
func addRangeCommand() string {
	first := int64(1_000_000)
	for _, file := range []string{"/etc/subuid", "/etc/subgid"} {
		taken, _ := user.ParseSubIDFile(file) // without the file, none is
		for _, r := range taken {
			first = max(first, r.SubID+r.Count)
		}
	}
	ids := fmt.Sprintf("%d-%d", first, first+10_000_000-1)
	return fmt.Sprintf("sudo usermod --add-subuids %s --add-subgids %s %s", ids, ids, userName())
}

// count is how many ids can be lent.
func (ids IDs) count() int { return min(end(ids.users), end(ids.groups)) - 1 }

// The ids under which a command from [IDs.StartAsApp] sees those of the machine that no app has.
const (
	accountID = 1<<31 - 2
	rootID    = 1<<31 - 3
	// formerIDs is added to the engine's ids in the app's former blocks.
	formerIDs = 1<<30 + 1<<29
)

// ofApp returns the mapping under which files have the owners that they have in the app's container.
func (ids IDs) ofApp(block Block) IDs {
	inEngine := append(block.spans(), span{accountID, 0, 1})
	// A job's volume, or what a restore has kept, may still be there, and has to be renamed or deleted.
	for _, former := range block.Former {
		inEngine = append(inEngine, span{formerIDs + former.First, former.First, former.end() - former.First})
	}
	app := IDs{compose(inEngine, ids.users), compose(inEngine, ids.groups)}
	if os.Geteuid() == 0 {
		app.users, app.groups = append(app.users, span{rootID, 0, 1}), append(app.groups, span{rootID, 0, 1})
	}
	return app
}

// BlockWith returns the one of a block's former ones that has a uid of the machine, or else the block itself.
func (ids IDs) BlockWith(block Block, uid int) Block {
	for _, former := range block.Former {
		for _, s := range compose(former.spans(), ids.users) {
			if s.Outside <= uid && uid < s.Outside+s.Count {
				return former
			}
		}
	}
	return block
}

// compose returns the mapping that applies inner and then outer.
func compose(inner, outer []span) []span {
	var spans []span
	for _, in := range inner {
		for _, out := range outer {
			first, end := max(in.Outside, out.Inside), min(in.Outside+in.Count, out.Inside+out.Count)
			if first < end {
				inside, outside := in.Inside+first-in.Outside, out.Outside+first-out.Inside
				spans = append(spans, span{inside, outside, end - first})
			}
		}
	}
	return spans
}
