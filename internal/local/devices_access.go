package local

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A deviceFile is a device as the machine has it.
type deviceFile struct {
	path  string
	owner podman.User
	mode  fs.FileMode
	// isInFolder is set if croft.yaml names only its folder.
	isInFolder bool
}

// deviceFiles leaves out what is missing, for which its container waits.
func deviceFiles(device plan.Device) (files []deviceFile) {
	_ = filepath.WalkDir(device.Host, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeDevice != 0 {
			stat := info.Sys().(*syscall.Stat_t)
			owner := podman.User{UID: int(stat.Uid), GID: int(stat.Gid)}
			files = append(files, deviceFile{path, owner, info.Mode(), path != device.Host})
		}
		return nil
	})
	return files
}

// warnOfClosedDevices is mostly for an image that runs as root, which opens any device in a cluster and none here.
func (e *expander) warnOfClosedDevices() {
	var files []deviceFile
	for _, device := range e.workload.Devices {
		files = append(files, deviceFiles(device)...)
	}
	for _, warning := range whyClosed(files, *e.workload, e.imageUser(e.workload.Program.Image)) {
		e.warn("%s", warning)
	}
}

// whyClosed says what keeps a workload from reading and writing some devices.
func whyClosed(files []deviceFile, w plan.Workload, imageUser podman.User) (warnings []string) {
	given := podman.Kept{}.With(givenIDs(w, imageUser))
	var groups, closed []string
	for _, group := range w.ExtraGroups {
		groups = append(groups, fmt.Sprint(group))
	}
	for _, file := range files {
		group := fmt.Sprint(file.owner.GID)
		opensForGroup := file.owner.GID != 0 && file.mode&0o040 != 0
		switch {
		case file.mode&0o006 == 0o006, slices.Contains(given.Users, file.owner.UID):
		case opensForGroup && slices.Contains(given.Groups, file.owner.GID):
		case opensForGroup && !slices.Contains(groups, group):
			groups, closed = append(groups, group), append(closed, prose.OneLine(file.path))
		case !opensForGroup && !file.isInFolder && file.mode&0o004 == 0:
			warnings = append(warnings, fmt.Sprintf("only the owner of %s can open it; "+
				"give the device a group with a udev rule, and name that in extraGroups", prose.OneLine(file.path)))
		}
	}
	if len(closed) > 0 {
		warnings = append(warnings, fmt.Sprintf("it is not in the group of %s, without which not even its root can "+
			"open that; give it extraGroups: [%s]", prose.List(closed), strings.Join(groups, ", ")))
	}
	return warnings
}
