package service

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/local"
)

// A User is someone for whom a croft with root's rights acts. Under sudo there are three: the operator in the project's
// folder, the account in the server's state, and root for the machine. So every file gets its proper owner, and no link
// that one of them has made leads anywhere with another's rights.
//
// For a croft without root's rights, acting for someone changes nothing.
type User struct {
	UID, GID int

	groups []int
	home   string
	// isServer marks the account, which must not see the operator's variables: they may hold the age key.
	isServer bool
}

// Root returns the user root.
func Root() User { return lookUp(0, 0) }

func serverUser(uid, gid int) User {
	return User{UID: uid, GID: gid, home: local.SystemServer, isServer: true}
}

// OwnerOfState returns the user whose server has its state in a folder. That is root if there is no such folder.
func OwnerOfState(dir string) User {
	if info, err := os.Stat(dir); err == nil && ownerOf(info).UID != 0 {
		return serverUser(ownerOf(info).UID, ownerOf(info).GID)
	}
	return Root()
}

// Operator returns the user whose project is in a folder. That is the one who has run sudo, unless a file there, or
// else the folder, is root's. Then, as without sudo, it is root. A folder that does not exist goes by [WriterIn].
func Operator(dir, file string) User {
	for _, path := range []string{filepath.Join(dir, file), dir} {
		if info, err := os.Stat(path); err == nil && ownerOf(info).UID == 0 {
			return Root()
		} else if err == nil {
			return Invoker()
		}
	}
	return WriterIn(dir)
}

// Invoker returns the user who has run sudo, or else root.
func Invoker() User {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	if uidErr != nil || gidErr != nil {
		return Root()
	}
	return lookUp(uid, gid)
}

// WriterIn returns the user who has run sudo if they may write in a folder, or make it. Otherwise it returns root.
func WriterIn(dir string) User {
	operator := Invoker()
	const writeAndEnter = 0o3
	err := operator.DoAlone(func() error {
		err := syscall.Access(dir, writeAndEnter)
		for ; errors.Is(err, syscall.ENOENT) && dir != filepath.Dir(dir); err = syscall.Access(dir, writeAndEnter) {
			dir = filepath.Dir(dir)
		}
		return err
	})
	if err != nil {
		return Root()
	}
	return operator
}

func lookUp(uid, gid int) User {
	u := User{UID: uid, GID: gid}
	found, err := user.LookupId(strconv.Itoa(uid))
	if err != nil { // as for someone in a directory service
		u.home = os.Getenv("SUDO_HOME")
		return u
	}
	u.home = found.HomeDir
	groups, _ := found.GroupIds() // the main group is usually enough
	for _, group := range groups {
		if id, err := strconv.Atoi(group); err == nil {
			u.groups = append(u.groups, id)
		}
	}
	return u
}

// Home returns the user's home folder.
func (u User) Home() string { return u.home }

func currentUser() User {
	groups, _ := os.Getgroups() // Linux always tells
	return User{UID: os.Geteuid(), GID: os.Getegid(), groups: groups}
}

// Do runs f with the whole process as the user, and changes back. What f starts cannot regain root's rights.
func (u User) Do(f func() error) error {
	if !HasRoot() || u.UID == os.Geteuid() {
		return f()
	}
	before, variables := currentUser(), os.Environ()
	err := u.Enter()
	if err == nil {
		err = f()
	}
	setEnvironment(variables)
	if backErr := before.switchProcess(0); backErr != nil {
		return errors.Join(err, backErr)
	}
	return err
}

// Enter makes the process the user's until it acts for another.
func (u User) Enter() error { return u.enter(0) }

// Become makes the process the user's for good.
func (u User) Become() error { return u.enter(u.UID) }

func (u User) enter(savedUID int) error {
	if !HasRoot() {
		return nil
	}
	if u.UID != os.Geteuid() {
		setEnvironment(u.environment(os.Environ()))
	}
	if u.isServer {
		syscall.Umask(0o022) // as in the unit
	}
	return u.switchProcess(savedUID)
}

// harmless matches the variables that say how to print, how to reach a registry, and who has run sudo.
var harmless = regexp.MustCompile(`^(\w*TERM|NO_COLOR|LANG|LC_\w+|TZ|SSL_CERT_\w+|(?i:\w+_proxy)|SUDO_[UG]ID)=`)

func (u User) environment(variables []string) []string {
	if u.isServer {
		variables = slices.DeleteFunc(variables, func(variable string) bool { return !harmless.MatchString(variable) })
		variables = append(variables, "PATH="+systemPath, "CROFT_CACHE="+Cache)
	}
	return append(variables, "HOME="+cmp.Or(u.home, "/"))
}

func setEnvironment(variables []string) {
	os.Clearenv()
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // it has been in an environment before
	}
}

// RunAsInstalled replaces this process with the installed copy of croft, unless it is that. The copy gets the same
// arguments, and some more variables. Only it has the server's pins, is sure to be within the account's reach, and on
// Ubuntu may use user namespaces.
func RunAsInstalled(variables ...string) error {
	self, _ := os.Executable() // an unknown one is not the installed one
	installed, err := filepath.EvalSymlinks(Program)
	if !HasRoot() || err != nil || self == installed {
		return nil //nolint:nilerr // an installation that lacks its copy can still be stopped
	}
	return Root().Do(func() error {
		return fmt.Errorf("run %s: %w", Program, syscall.Exec(Program, os.Args, append(os.Environ(), variables...)))
	})
}
