package podman

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
)

// A Place is what there is at a path of the machine.
type Place struct {
	// Missing is set if nothing is there, and Forbidden if a folder on the way keeps the viewer out.
	Missing, Forbidden bool
	Mode               fs.FileMode
	Owner              User
	// Disk is where its file system is mounted. If it is Forbidden, that is known only of the folders on the way.
	Disk string
}

// inspectTimeout ends the wait for a file system whose server is away.
const inspectTimeout = 5 * time.Second

// inspections keeps such a file system from holding one more thread each time that it is asked.
var inspections singleflight.Group

// Inspect looks at a path as this process sees it.
func Inspect(ctx context.Context, path string) (Place, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, inspectTimeout, fmt.Errorf("%s does not answer", path))
	defer cancel()
	select {
	case result := <-inspections.DoChan(path, func() (any, error) { return inspect(path) }):
		return result.Val.(Place), result.Err
	case <-ctx.Done():
		return Place{}, context.Cause(ctx)
	}
}

func inspect(path string) (Place, error) {
	// Only a path that goes into a folder has the machine mount what it mounts on demand.
	info, err := os.Stat(path + "/")
	if err != nil {
		info, err = os.Stat(path)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return Place{Missing: true}, nil
	case errors.Is(err, fs.ErrPermission) && path != "/":
		above, err := inspect(filepath.Dir(path))
		return Place{Forbidden: true, Disk: above.Disk}, err
	case err != nil:
		return Place{}, err
	}
	place := Place{Mode: info.Mode(), Owner: ownerOf(info)}
	if place.Disk, err = filepath.EvalSymlinks(path); err != nil {
		return Place{}, err
	}
	// The list of mounts would not do: systemd mounts each folder that a unit may write to onto itself.
	for place.Disk != "/" {
		above, err := os.Stat(filepath.Dir(place.Disk))
		if err != nil || above.Sys().(*syscall.Stat_t).Dev != info.Sys().(*syscall.Stat_t).Dev {
			return place, err
		}
		place.Disk = filepath.Dir(place.Disk)
	}
	return place, nil
}

func ownerOf(info fs.FileInfo) User {
	stat := info.Sys().(*syscall.Stat_t)
	return User{int(stat.Uid), int(stat.Gid)}
}

// Inspect looks at a path as the engine sees it, and so as a container would get it.
func (c Client) Inspect(ctx context.Context, path string) (Place, error) {
	answer, err := c.ask(ctx, request{Inspect: path})
	return answer.Place, err
}

// CheckMountable fails for a path at which the engine has something of its own in place of the machine's.
func CheckMountable(path string) error {
	shm := filepath.Dir(home)
	inShm, err := filepath.Rel(shm, path)
	if path == "/" || path == "/dev" || path == "/proc" || err == nil && filepath.IsLocal(inShm) {
		return fmt.Errorf("no container can have %s, since croft keeps the other containers' processes in /proc "+
			"and their secrets in %s; name the files or folders that it needs", path, shm)
	}
	return nil
}
