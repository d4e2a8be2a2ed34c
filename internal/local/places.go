package local

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// A place is a folder, a file or a socket of the machine's that a server uses. croft never makes one, never changes an
// owner or a mode there, and never deletes one.

// placeOf returns where a volume is on the machine, or "" if the state has it or a stand-in for it.
func placeOf(site plan.Site, volume plan.Volume) string {
	if !site.Served {
		return ""
	}
	return placeOnMachine(volume)
}

// mountOfPlace returns a container's mount of a place.
func (e *expander) mountOfPlace(mount plan.Mount, volume plan.Volume) podman.Mount {
	place := placeOnMachine(volume)
	found, known := e.places[place]
	resolved := place
	if known && !found.Missing && !found.Forbidden {
		resolved, _ = filepath.EvalSymlinks(place) // if it has just gone, its container waits
	}
	e.fail(podman.CheckMountable(resolved))
	if isWithin(resolved, e.state.Dir) {
		e.fail(fmt.Errorf("%s is in the server's own folder, which a purge deletes; give the volume a size instead",
			prose.OneLine(place)))
	}
	if found.Mode.IsDir() && !mount.ReadOnly && volume.NFS == "" {
		e.warnIfUnwritable(place, found)
	}
	return podman.Mount{
		Folder: place, Path: filepath.Clean(mount.Path), ReadOnly: mount.ReadOnly,
		OnMachine: true, Kind: volume.HostKind,
	}
}

// warnIfUnwritable does not refuse, since an access list may allow more than the mode shows.
func (e *expander) warnIfUnwritable(place string, folder podman.Place) {
	block, given := e.blocks[e.unit.Name], givenIDs(*e.workload, e.images[e.workload.Program.Image].User)
	isOwner := slices.Contains(given.Users, folder.Owner.UID) && folder.Owner.UID != 0
	isMember := slices.Contains(given.Groups, folder.Owner.GID) && folder.Owner.GID != 0
	hasOwner := func(users podman.Range) bool { return users.Contains(folder.Owner.UID) }
	rootMayWrite := e.userOf(e.workload).UID == 0 && slices.ContainsFunc(e.ids.UsersOf(block), hasOwner)
	modeAllows := folder.Mode&0o002 != 0 || isMember && folder.Mode&0o020 != 0
	if isOwner || rootMayWrite || modeAllows {
		return
	}
	writer := e.ids.OnMachine(block, likelyWriter(given, idsToKeep(e.unit, e.imageUser), block.Kept))
	e.placeWarnings = append(e.placeWarnings, placeWarning{place, fmt.Sprintf(
		"%s: it may be unable to write to %s, which belongs to %d:%d, and a container's root is not the machine's; "+
			"give it that user, or give it the folder with: sudo chown %d:%d %[2]q",
		e.name(), prose.OneLine(place), folder.Owner.UID, folder.Owner.GID, writer.UID, writer.GID)})
}

type placeWarning struct{ place, text string }

// likelyWriter guesses whom a container writes as. One that starts as root usually changes to the user that it is
// given, or else to one that its app has, or those that it shares folders with. Its root may write for any of them.
func likelyWriter(given, ofApp, ofBlock podman.Kept) podman.User {
	writer := podman.User{UID: given.Users[len(given.Users)-1], GID: given.Groups[0]}
	if writer.GID == 0 {
		writer.GID = given.Groups[len(given.Groups)-1]
	}
	if kept := slices.Concat(ofApp.Users, ofBlock.Users); writer.UID == 0 && len(kept) > 0 {
		writer.UID = kept[0]
		if slices.Contains(ofBlock.Groups, writer.UID) {
			writer.GID = writer.UID
		}
	}
	return writer
}

// addRealDevices gives a server's container its devices. A folder is mounted, so that what is plugged in later shows.
func (e *expander) addRealDevices(c *podman.Container) {
	for _, device := range e.workload.Devices {
		switch {
		case slices.Contains(usualDevices, device.Path) && device.Host == device.Path:
		case device.IsFolder():
			c.Mounts = append(c.Mounts, podman.Mount{Folder: device.Host, Path: device.Path, OnMachine: true})
		default:
			c.Devices = append(c.Devices, device)
		}
	}
	e.warnOfClosedDevices()
}

// inspectPlaces looks at each place once for this serve. One that does not answer is left out.
func (m *machine) inspectPlaces(ctx context.Context) {
	m.places = map[string]podman.Place{}
	for _, place := range m.allPlaces() {
		if found, err := podman.Inspect(ctx, place); err == nil {
			m.places[place] = found
		}
	}
}

// allPlaces lists the places of the apps and of the shared folders.
func (m *machine) allPlaces() (places []string) {
	for _, c := range m.wanted.DataOwners() {
		places = append(places, placesOf(m.wanted.Site, c)...)
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

func placesOf(site plan.Site, c *plan.Component) (places []string) {
	for _, volume := range c.Volumes {
		if place := placeOf(site, volume); place != "" && (c.App || c.IsFolderOwner()) {
			places = append(places, place)
		}
	}
	return places
}

// An absentError says that a place is not there now. It may be there later.
type absentError string

func (e absentError) Error() string { return string(e) }

func (absentError) Unwrap() error { return fs.ErrNotExist }

// whyAbsent returns nil if what was found is the place that is meant. lastDisk is where its disk was last mounted.
func whyAbsent(place string, kind plan.HostKind, found podman.Place, lastDisk string) error {
	absent := func(format string, args ...any) error { return absentError(fmt.Sprintf(format, args...)) }
	wanted := map[plan.HostKind]fs.FileMode{"": fs.ModeDir, plan.HostFile: 0, plan.HostSocket: fs.ModeSocket}[kind]
	noun, name := cmp.Or(string(kind), "folder"), prose.OneLine(place)
	isExport := filepath.Dir(place) == ExportsDir
	isOnOuterDisk := plan.PathsOverlap(lastDisk, found.Disk) && len(found.Disk) < len(lastDisk)
	switch {
	case isExport && found.Disk != place:
		return absent("no NFS export is mounted at %s; sudo croft serve --install has the machine mount it", name)
	case found.Missing:
		return absent("the %s %s is missing, and croft does not make it", noun, name)
	case !found.Forbidden && found.Mode.Type() != wanted:
		return absent("%s is not a %s; say what it is with the volume's type", name, noun)
	case isOnOuterDisk:
		return absent("the disk that had %s is not mounted at %s; if the folder is to do without it, "+
			"run croft serve with --start-empty and the app's name", name, prose.OneLine(lastDisk))
	}
	return nil
}

// checkPlace fails unless what was found is the place that is meant, and remembers which disk a folder is on.
func (s State) checkPlace(ctx context.Context, place string, kind plan.HostKind, found podman.Place) error {
	return s.updateDataRecord(ctx, func(r *dataRecord) error {
		if err := whyAbsent(place, kind, found, r.Disks[place]); err != nil {
			return err
		}
		if found.Mode.IsDir() && !isWithin(place, "/dev") {
			if r.Disks == nil {
				r.Disks = map[string]string{}
			}
			r.Disks[place] = found.Disk
		}
		return nil
	})
}

// checkPlacesOf fails unless a container would get each of its places and devices.
func (s State) checkPlacesOf(ctx context.Context, c *podman.Container) error {
	for _, mount := range c.Mounts {
		if !mount.OnMachine {
			continue
		}
		found, err := s.engine().Inspect(ctx, mount.Folder)
		if err != nil {
			return err
		}
		if found.Forbidden {
			return fmt.Errorf("a folder on the way to %s keeps croft's account out; allow it in with chmod o+x",
				prose.OneLine(mount.Folder))
		}
		if err := s.checkPlace(ctx, mount.Folder, mount.Kind, found); err != nil {
			return withPropagationHint(ctx, err, mount.Folder, found)
		}
	}
	for _, device := range c.Devices {
		if device.Host == os.DevNull {
			continue
		}
		found, err := s.engine().Inspect(ctx, device.Host)
		if err != nil {
			return err
		}
		if found.Missing {
			return fmt.Errorf("the device %s is missing", prose.OneLine(device.Host))
		}
	}
	return nil
}

// withPropagationHint is for a disk that the machine has mounted, and has not passed on to the engine.
func withPropagationHint(ctx context.Context, err error, place string, inEngine podman.Place) error {
	found, inspectErr := podman.Inspect(ctx, place)
	if inspectErr != nil || found.Missing || found.Forbidden || found.Disk == inEngine.Disk {
		return err
	}
	return fmt.Errorf("%s was mounted after the containers started, and this machine does not pass mounts on; "+
		"run sudo mount --make-rshared /, and then stop and start the server", prose.OneLine(found.Disk))
}

// forgetDisks lets the named apps and shared folders do without the disks that are gone. It returns the other names.
func (m *machine) forgetDisks(ctx context.Context, names []string) (others []string, err error) {
	err = m.state.updateDataRecord(ctx, func(r *dataRecord) error {
		for _, name := range names {
			known := len(r.Disks)
			if c := m.wanted.DataOwner(name); c != nil {
				for _, place := range placesOf(m.wanted.Site, c) {
					if found := m.places[place]; found.Mode.IsDir() && found.Disk != r.Disks[place] {
						delete(r.Disks, place)
					}
				}
			}
			if len(r.Disks) == known {
				others = append(others, name)
			}
		}
		m.data.Disks = r.Disks
		return nil
	})
	return others, err
}
