package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"

	"github.com/moby/sys/user"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/prose"
)

const (
	// AccountName is that of the user and the group that the server runs as.
	AccountName = "croft"
	// accountComment tells the account from a person's with the same name.
	accountComment = "croft server"
	// usualID is the account's uid and gid, unless it is taken. Neither useradd, systemd nor the usual images use it.
	// So no later user inherits an uninstalled server's data, and the backups' disk fits another machine's server.
	usualID = 60900
)

// accounts is the machine's users and groups.
type accounts struct {
	users  []user.User
	groups []user.Group
}

func (m *Machine) accounts() (accounts, error) {
	users, usersErr := user.ParsePasswdFile(m.path("/etc/passwd"))
	groups, groupsErr := user.ParseGroupFile(m.path("/etc/group"))
	return accounts{users, groups}, errors.Join(usersErr, groupsErr)
}

func (a accounts) ownUser() (user.User, bool) {
	return find(a.users, func(u user.User) bool { return u.Name == AccountName })
}

func (a accounts) ownGroup() (user.Group, bool) {
	return find(a.groups, func(g user.Group) bool { return g.Name == AccountName })
}

// userName and groupName return "" for an id that nobody has.
func (a accounts) userName(id int) string {
	found, _ := find(a.users, func(u user.User) bool { return u.Uid == id })
	return found.Name
}

func (a accounts) groupName(id int) string {
	found, _ := find(a.groups, func(g user.Group) bool { return g.Gid == id })
	return found.Name
}

func find[T any](items []T, matches func(T) bool) (found T, exists bool) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i], true
	}
	return found, false
}

// Account returns the user that the server runs as, or will.
func (m *Machine) Account() (User, error) {
	all, err := m.accounts()
	if err != nil {
		return User{}, err
	}
	if own, exists := all.ownUser(); exists && own.Gecos == accountComment {
		return serverUser(own.Uid, own.Gid), nil
	} else if exists {
		return User{}, errNameTaken("user", "sudo usermod --login NAME "+AccountName)
	}
	id := usualID
	for all.userName(id) != "" || !slices.Contains([]string{"", AccountName}, all.groupName(id)) {
		id++
	}
	if group, exists := all.ownGroup(); exists && group.Gid != id {
		return User{}, errNameTaken("group", "sudo groupmod --new-name NAME "+AccountName)
	}
	return serverUser(id, id), nil
}

func errNameTaken(kind, remedy string) error {
	return fmt.Errorf("this machine has a %s named %s that croft did not make, and the server needs that name; "+
		"rename it with: %s", kind, AccountName, remedy)
}

func (m *Machine) accountChanges(_ context.Context, setup Setup) ([]Change, error) {
	all, err := m.accounts()
	if _, exists := all.ownUser(); exists || err != nil {
		return nil, err
	}
	id := strconv.Itoa(setup.Account.UID)
	description := fmt.Sprintf("add the user and the group %s, with the id %s and no login", AccountName, id)
	return one(description, func(ctx context.Context) error {
		if err := m.do(ctx, "groupadd", "--force", "--system", "--gid", id, AccountName); err != nil {
			return err
		}
		return m.do(ctx, "useradd", "--system", "--uid", id, "--gid", id, "--comment", accountComment, "--no-log-init",
			"--home-dir", local.SystemServer, "--no-create-home", "--shell", "/usr/sbin/nologin", AccountName)
	}), nil
}

// An idFile lists the ids that users may lend to their containers.
type idFile struct {
	path string
	// kind is "user" or "group", and option is usermod's for adding to the file.
	kind, option string
	kept         func(podman.Kept) []int
	nameOf       func(accounts, int) string
}

var idFiles = []idFile{
	{"/etc/subuid", "user", "--add-subuids", func(k podman.Kept) []int { return k.Users }, accounts.userName},
	{"/etc/subgid", "group", "--add-subgids", func(k podman.Kept) []int { return k.Groups }, accounts.groupName},
}

var lentRange = user.SubID{Name: AccountName, SubID: podman.FirstServerID, Count: podman.ServerIDs}

func singleID(id int) user.SubID { return user.SubID{Name: AccountName, SubID: int64(id), Count: 1} }

func (m *Machine) subordinates(f idFile) ([]user.SubID, error) {
	ranges, err := user.ParseSubIDFile(m.path(f.path))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return ranges, err
}

// lacking lists the ids that the account is to be given. No container gets the account's own, or root's.
func (f idFile) lacking(ranges []user.SubID, wanted podman.Kept, account User) []int {
	own := f.kept(podman.Kept{Users: []int{account.UID}, Groups: []int{account.GID}})[0]
	return slices.DeleteFunc(slices.Clone(f.kept(wanted)), func(id int) bool {
		return id == own || !podman.CanBeKept(id) || slices.Contains(ranges, singleID(id))
	})
}

func (f idFile) describe(all accounts, id int) string {
	if name := f.nameOf(all, id); name != "" {
		return fmt.Sprintf("the %s %s (%d)", f.kind, name, id)
	}
	return fmt.Sprintf("the %s %d", f.kind, id)
}

// UnnamedIDs describes the machine's users and groups that the account would gain although named does not have them.
// They come from images, which are strangers' work.
func (m *Machine) UnnamedIDs(setup Setup, named podman.Kept) (described []string, err error) {
	all, err := m.accounts()
	if err != nil {
		return nil, err
	}
	for _, f := range idFiles {
		ranges, err := m.subordinates(f)
		if err != nil {
			return nil, err
		}
		for _, id := range f.lacking(ranges, setup.IDs, setup.Account) {
			if f.nameOf(all, id) != "" && !slices.Contains(f.kept(named), id) {
				described = append(described, f.describe(all, id))
			}
		}
	}
	return described, nil
}

func (m *Machine) idChanges(_ context.Context, setup Setup) (changes []Change, err error) {
	all, err := m.accounts()
	if err != nil {
		return nil, err
	}
	overlaps := func(other user.SubID) bool {
		return other.SubID < lentRange.SubID+lentRange.Count && lentRange.SubID < other.SubID+other.Count
	}
	for _, f := range idFiles {
		ranges, err := m.subordinates(f)
		if err != nil {
			return nil, err
		}
		if other, exists := find(ranges, overlaps); !exists {
			description := fmt.Sprintf("give %s the ids %s for its containers, in %s",
				AccountName, span(lentRange), f.path)
			changes = append(changes, m.grant(f, description, lentRange))
		} else if other != lentRange {
			return nil, fmt.Errorf("%s gives %s some of the ids %s, which the server needs; move that range",
				f.path, other.Name, span(lentRange))
		}
		var singles []user.SubID
		var described []string
		for _, id := range f.lacking(ranges, setup.IDs, setup.Account) {
			singles, described = append(singles, singleID(id)), append(described, f.describe(all, id))
		}
		if len(singles) > 0 {
			description := fmt.Sprintf("let %s run containers as %s, in %s", AccountName, prose.List(described), f.path)
			changes = append(changes, m.grant(f, description, singles...))
		}
	}
	return changes, nil
}

func span(r user.SubID) string { return fmt.Sprintf("%d-%d", r.SubID, r.SubID+r.Count-1) }

func (m *Machine) grant(f idFile, description string, ranges ...user.SubID) Change {
	return Change{description, func(ctx context.Context) error {
		if !m.has(f.path) { // usermod refuses to make it
			if err := m.put(ctx, file{path: f.path}); err != nil {
				return err
			}
		}
		words := []string{"usermod"}
		for _, r := range ranges {
			words = append(words, f.option, span(r))
		}
		// The container engine takes its ids when it starts.
		m.record.Applied[Unit] = ""
		return errors.Join(m.saveRecord(), m.do(ctx, append(words, AccountName)...))
	}}
}

// removeAccount also takes its lines out of the files of ids.
func (m *Machine) removeAccount(ctx context.Context) error {
	all, err := m.accounts()
	if own, exists := all.ownUser(); exists && own.Gecos == accountComment {
		if err := m.do(ctx, "userdel", AccountName); err != nil {
			return err
		}
		all, err = m.accounts()
	}
	_, hasUser := all.ownUser()
	if group, exists := all.ownGroup(); exists && !hasUser && group.Gid >= usualID {
		return m.do(ctx, "groupdel", AccountName)
	}
	return err
}
