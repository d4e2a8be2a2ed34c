package local

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A rehearsal touches nothing of its node's. This file holds all that it puts in the place of that: for a published
// port's address, a folder, a file, a socket, a device and the node's network. A server has the real ones: see
// outside.go, places.go and hostnetwork.go.

// publishedHost stands in for the node's addresses.
const publishedHost = loopback

// volumePath returns what stands for a volume on this machine: a folder, or else a file or a socket.
func (e *expander) volumePath(name string) (string, error) {
	volume, _ := e.unit.Volume(name) // the plan has checked the name
	if volume.HostKind == "" {
		return e.volumeFolder(name)
	}
	// No container ever sees this folder, so none can put a link in the stand-in's place.
	folder, err := e.state.giveFolder(e.account, filepath.Join(standInsDir, e.unit.Name, name))
	entry := path.Base(volume.Host)
	if err == nil {
		err = e.makeStandIn(folder, entry, volume)
	}
	if err != nil {
		return "", fmt.Errorf("make a stand-in for %s: %w", volume.Host, err)
	}
	return filepath.Join(folder, entry), nil
}

// volumeFolder makes a volume's folder, unless that is lost. A remote, a shared folder and a folder of the node's are
// production data, so each has a stand-in.
func (e *expander) volumeFolder(name string) (string, error) {
	volume, _ := e.unit.Volume(name) // the plan has checked the name
	switch {
	case volume.Folder != "":
		return e.state.sharedFolder(e.account, e.data, volume.Folder)
	case volume.Whole:
		return e.account.give(e.state.path(remotesDir), volume.Remote)
	case volume.Scratch:
		return e.account.give(e.state.path(scratchDir), filepath.Join(e.unit.Name, name))
	}
	return e.state.ownVolumeFolder(e.account, e.data, e.unit.Name, volume)
}

// makeStandIn makes a file that any user may write, or a socket on which nothing listens. A file keeps what the app or
// the user has put in it.
func (e *expander) makeStandIn(folder, entry string, volume plan.Volume) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	// Only Linux lets anyone make a socket without listening on it.
	var kind fs.FileMode
	if volume.HostKind == plan.HostSocket && runtime.GOOS == "linux" {
		kind = fs.ModeSocket
	}
	content := e.standInContent(volume.Host)
	switch info, err := root.Lstat(entry); {
	case err != nil:
	case info.Mode().Type() != kind:
		if err := root.Remove(entry); err != nil {
			return err
		}
	case content == nil:
		return nil
	}
	if kind == fs.ModeSocket {
		err = unix.Mknod(filepath.Join(folder, entry), unix.S_IFSOCK, 0)
	} else {
		err = writeIfChanged(root, entry, content)
	}
	return errors.Join(err, root.Chmod(entry, 0o666))
}

// writeIfChanged writes in place, since a container may have the file mounted.
func writeIfChanged(root *os.Root, name string, content []byte) error {
	if old, err := root.ReadFile(name); err == nil && slices.Equal(old, content) {
		return nil
	}
	return root.WriteFile(name, content, 0o600)
}

// utcZone is the zone UTC in the format of tzfile(5): a header that counts one type of time, and then that type.
const utcZone = "TZif\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
	"\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" +
	"\x00\x00\x00\x01" + "\x00\x00\x00\x04" + "\x00\x00\x00\x00\x00\x00" + "UTC\x00"

// standInContent returns what a well-known file has to hold for programs to accept it. It is nil for any other.
func (e *expander) standInContent(hostPath string) []byte {
	zone := cmp.Or(e.plan.Site.Timezone, "UTC")
	switch hostPath {
	case "/etc/localtime":
		if rules, err := os.ReadFile(filepath.Join("/usr/share/zoneinfo", zone)); err == nil {
			return rules
		}
		return []byte(utcZone)
	case "/etc/timezone":
		return []byte(zone + "\n")
	case "/etc/machine-id":
		return fmt.Appendf(nil, "%.16x\n", sha256.Sum256([]byte(e.state.Dir)))
	case "/etc/hostname":
		return []byte("croft\n")
	case "/etc/os-release":
		return []byte("NAME=Linux\nID=linux\n")
	}
	return nil
}

// usualDevices are in every container already.
var usualDevices = []string{"/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"}

// addDevices gives a container an empty folder for each folder of devices, and /dev/null for each other device.
func (e *expander) addDevices(c *podman.Container) {
	for _, device := range e.workload.Devices {
		switch {
		case slices.Contains(usualDevices, device.Path):
		case device.IsFolder():
			empty := podman.Mount{Folder: e.scratchFolder(".container-devices"), Path: device.Path, ReadOnly: true}
			c.Mounts = append(c.Mounts, empty)
		default:
			c.Devices = append(c.Devices, plan.Device{Host: os.DevNull, Path: device.Path})
		}
	}
}

// reportStandIns tells the user what one of an app's workloads gets in place of what croft.yaml names.
func (e *expander) reportStandIns() {
	if e.plan.Site.Served {
		return
	}
	var standIns []string
	add := func(standIn, original string) { standIns = append(standIns, standIn+" for "+prose.OneLine(original)) }
	for _, mount := range e.workload.Mounts {
		volume, _ := e.unit.Volume(mount.Volume) // the plan has checked the name
		// Jobs and services often have the app's volumes, and saying it once is enough.
		first := slices.IndexFunc(e.unit.Workloads, func(w plan.Workload) bool { return hasMount(w, mount.Volume) })
		switch {
		case e.unit.Workloads[first].Name != e.workload.Name:
		case volume.Folder != "":
			add(e.state.path(foldersDir, volume.Folder), "the folder "+volume.Folder)
		case volume.HostKind == plan.HostFile:
			add(e.state.path(standInsDir, e.unit.Name, volume.Name, path.Base(volume.Host)), volume.Host)
		case volume.HostKind == plan.HostSocket:
			add("a socket that refuses connections", volume.Host)
		case volume.Host != "":
			add("a folder of its own", volume.Host)
		}
	}
	for _, device := range e.workload.Devices {
		switch {
		case !e.inContainer(), slices.Contains(usualDevices, device.Path):
		case device.IsFolder():
			add("an empty folder", device.Host)
		default:
			add(os.DevNull, device.Host)
		}
	}
	if e.inContainer() && e.workload.HostNetwork {
		add("an ordinary network", "the host's")
	}
	if e.unit.App && len(standIns) > 0 {
		e.warn("croft up gives it stand-ins: %s", prose.List(standIns))
	}
}
