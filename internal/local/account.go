package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/local/podman"
)

// An account is who the programs run as. PostgreSQL refuses root, so under root they all run as nobody.
type account struct {
	// credential is nil when they run as croft's own user.
	credential *syscall.Credential
	// readOnly is set for a preview, in which it is given no folder.
	readOnly bool
}

func programsAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("as root, croft runs the programs as nobody: %w; "+
			"add that user, or run croft as an ordinary one", err)
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	credential := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return account{credential: credential}, errors.Join(uidErr, gidErr)
}

func (a account) user() podman.User {
	if a.credential == nil {
		return podman.User{UID: os.Geteuid(), GID: os.Getegid()}
	}
	return podman.User{UID: int(a.credential.Uid), GID: int(a.credential.Gid)}
}

// become makes this process the account's for good.
func (a account) become() error {
	if a.credential == nil {
		return nil
	}
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(a.user().GID), syscall.Setuid(a.user().UID))
}

// admit lets the account into one of croft's own folders. It changes nothing above the folder.
func (a account) admit(dir, variable string) error {
	if a.credential == nil {
		return nil
	}
	if err := makeParents(dir); err != nil {
		return err
	}
	if closed := a.obstacle(filepath.Dir(dir)); closed != "" {
		return fmt.Errorf("as root, croft runs the programs as nobody, who cannot enter %s; "+
			"set %s to a folder elsewhere, or allow it with: chmod o+x %q", closed, variable, closed)
	}
	if a.obstacle(dir) == "" {
		return nil
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	return os.Chmod(dir, info.Mode()|0o011)
}

// obstacle returns the first element of path that the account may not enter or run, or "".
func (a account) obstacle(path string) string {
	if a.credential == nil {
		return ""
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != path {
		if closed := a.obstacle(resolved); closed != "" {
			return closed
		}
	}
	if parent := filepath.Dir(path); parent != path {
		if closed := a.obstacle(parent); closed != "" {
			return closed
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	bit := fs.FileMode(0o001)
	switch stat := info.Sys().(*syscall.Stat_t); {
	case stat.Uid == a.credential.Uid:
		bit = 0o100
	case stat.Gid == a.credential.Gid:
		bit = 0o010
	}
	if info.Mode()&bit == 0 {
		return path
	}
	return ""
}

// give makes the folder base/path, and hands the account every element of path that is not a container's. The account
// may have left links there, which is why nothing is followed out of base.
func (a account) give(base, path string) (string, error) {
	if a.readOnly {
		return filepath.Join(base, path), nil
	}
	root, err := os.OpenRoot(base)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(path, 0o700); err != nil {
		return "", fmt.Errorf("in %s: %w", base, err)
	}
	for dir := path; a.credential != nil && dir != "."; dir = filepath.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && podman.LentByRoot(ownerOf(info)) {
			continue
		}
		if err := root.Lchown(dir, int(a.credential.Uid), int(a.credential.Gid)); err != nil {
			return "", fmt.Errorf("in %s: %w", base, err)
		}
	}
	return filepath.Join(base, path), nil
}

// findCommand returns the path of a command as a shell in dir would find it, if the account may run it.
func (a account) findCommand(command, searchPath, dir string) (string, error) {
	var candidates []string
	switch {
	case filepath.IsAbs(command):
		candidates = []string{command}
	case strings.Contains(command, "/"):
		candidates = []string{filepath.Join(dir, command)}
	default:
		for _, folder := range filepath.SplitList(searchPath) {
			if filepath.IsAbs(folder) {
				candidates = append(candidates, filepath.Join(folder, command))
			}
		}
	}
	problem := fmt.Errorf("there is no command %q on this machine", command)
	for _, candidate := range candidates {
		info, err := os.Stat(candidate)
		if err != nil || info.IsDir() {
			continue
		}
		switch closed := a.obstacle(candidate); {
		case info.Mode()&0o111 == 0:
			problem = fmt.Errorf("%s is not executable", candidate)
		case closed != "":
			problem = fmt.Errorf("as root, croft runs %s as nobody, who has no access to %s", command, closed)
		default:
			return candidate, nil
		}
	}
	return "", problem
}
