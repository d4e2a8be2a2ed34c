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
// and no container has it. The ids from 1 up are lent to the apps. A server's engine also has those that are [Kept].
type IDs struct {
	users, groups []span
	// keptUsers and keptGroups lead from keptBase upwards to the machine's own ids.
	keptUsers, keptGroups []span
}

// Root needs no range of its own: it lends ids that lie above those of accounts, and of systemd's containers. The lower
// half is for rehearsals, and the upper half for the server.
const (
	firstRootID  = 0x7000_0000
	rehearsalIDs = FirstServerID - firstRootID

	// FirstServerID and ServerIDs are the range of a server that root runs, and of one that is installed. So its files
	// keep their owners when the first becomes the second.
	FirstServerID = 0x7800_0000
	ServerIDs     = 0x07fe_0000
)

// LentByRoot reports whether an id on the machine is one that root gives to containers.
func LentByRoot(id int) bool { return id >= firstRootID }

// FindIDs returns the ids that this user may lend to a rehearsal, for programs that run as account.
func FindIDs(account User) (IDs, error) {
	ids := IDs{users: []span{{0, account.UID, 1}}, groups: []span{{0, account.GID, 1}}}
	if os.Geteuid() == 0 {
		lent := span{1, firstRootID, rehearsalIDs}
		return IDs{users: append(ids.users, lent), groups: append(ids.groups, lent)}, nil
	}
	var usersErr, groupsErr error
	ids.users, usersErr = addSubordinates(ids.users, "/etc/subuid")
	ids.groups, groupsErr = addSubordinates(ids.groups, "/etc/subgid")
	if err := errors.Join(usersErr, groupsErr); err != nil {
		return IDs{}, fmt.Errorf("read your subordinate ids: %w", err)
	}
	return ids, ids.checkLends()
}

// FindServerIDs is [FindIDs] for a server. In /etc/subuid and /etc/subgid, a line with a single id allows that id to be
// [Kept], and lends nothing. So it moves no other id, wherever it stands. Root may keep any id.
func FindServerIDs(account User) (IDs, error) {
	if os.Geteuid() == 0 {
		ids := InstalledIDs(account)
		ids.keptUsers, ids.keptGroups = keepAllBut(account.UID), keepAllBut(account.GID)
		return ids, nil
	}
	ids, err := FindIDs(account)
	if err != nil {
		return ids, err
	}
	ids.users, ids.keptUsers = splitKept(ids.users)
	ids.groups, ids.keptGroups = splitKept(ids.groups)
	return ids, ids.checkLends()
}

// InstalledIDs returns the ids that an installed server lends.
func InstalledIDs(account User) IDs {
	lent := span{1, FirstServerID, ServerIDs}
	return IDs{users: []span{{0, account.UID, 1}, lent}, groups: []span{{0, account.GID, 1}, lent}}
}

func (ids IDs) checkLends() error {
	if ids.count() == 0 {
		return fmt.Errorf("%s has no range of ids in /etc/subuid and /etc/subgid; add one with: %s",
			userName(), addRangeCommand())
	}
	return nil
}

// ofEngine returns the whole mapping of the engine's user namespace.
func (ids IDs) ofEngine() IDs {
	return IDs{users: slices.Concat(ids.users, ids.keptUsers), groups: slices.Concat(ids.groups, ids.keptGroups)}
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
	inEngine := func(kept []int) []span {
		spans := append(block.spansKeeping(kept), span{accountID, 0, 1})
		// A job's volume, or what a restore has kept, may still be there, and has to be renamed or deleted.
		for _, former := range block.Former {
			spans = append(spans, span{formerIDs + former.First, former.First, former.end() - former.First})
		}
		for _, id := range kept {
			if lent, included := block.engineID(id); included {
				spans = append(spans, span{formerIDs + lent, lent, 1})
			}
		}
		return spans
	}
	engine := ids.ofEngine()
	app := IDs{
		users:  compose(inEngine(block.Kept.Users), engine.users),
		groups: compose(inEngine(block.Kept.Groups), engine.groups),
	}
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
