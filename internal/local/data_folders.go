package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// folderLocation returns the location of a shared folder, or of its stand-in.
func folderLocation(site plan.Site, folder plan.SharedFolder) holdings.Location {
	owner, key := folder.Owner(), folder.Name
	if place, isPlace := recordedPlace(site, owner, owner.Volumes[0]); isPlace {
		key = place.Key()
	}
	return holdings.Location{Component: owner.Name, Volumes: map[string]string{key: ""}}
}

// describeFolders adds what the plan says of the shared folders to a record.
func (r *dataRecord) describeFolders(g *plan.Graph) {
	r.FolderUsers = map[string][]string{}
	for _, c := range g.Declared() {
		for _, folder := range sharedFoldersOf(c) {
			owner := plan.FolderOwnerName(folder)
			r.FolderUsers[owner] = append(r.FolderUsers[owner], c.Name)
		}
	}
	for _, folder := range g.Site.Folders {
		if folder.Backup {
			r.BackedUp = append(r.BackedUp, filepath.Join(foldersDir, folder.Name))
		}
	}
}

// usersOf names the components that use an owner's data: itself, or the apps that mount a shared folder.
func (r dataRecord) usersOf(owner string) []string {
	if _, isFolder := plan.OwnedFolder(owner); isFolder {
		return r.FolderUsers[owner]
	}
	return []string{owner}
}

// isUsedBy reports whether any of some components uses an owner's data.
func (r dataRecord) isUsedBy(owner string, components ...string) bool {
	return slices.ContainsFunc(r.usersOf(owner), func(user string) bool { return slices.Contains(components, user) })
}

// A conversion is a host volume that has become a shared folder with the same path. On a node nothing moves then, but
// here each has a stand-in of its own.
type conversion struct {
	app, volume, folder string
	// hasFiles is set if the volume's stand-in is to become the folder's.
	hasFiles bool
}

// conversions leaves out a volume whose files have nowhere to go, since the folder's stand-in has some too.
func (m *machine) conversions(r dataRecord) (all []conversion) {
	for _, l := range r.Held {
		for _, key := range l.VolumeKeys() {
			folder, found := m.folderAt(l.Component, key, l.Volumes[key])
			if !found {
				continue
			}
			from, to := filepath.Join(dataDir, l.Component, key), filepath.Join(foldersDir, folder)
			c := conversion{app: l.Component, volume: key, folder: folder, hasFiles: !m.state.isEmpty(from)}
			isTaken := slices.ContainsFunc(all, func(o conversion) bool { return o.folder == folder && o.hasFiles })
			isFree := !isTaken && (m.state.isEmpty(to) || !m.state.has(to) && !r.hasFolder(to))
			if m.state.exists(from) && (!c.hasFiles || isFree) {
				all = append(all, c)
			}
		}
	}
	return all
}

// folderAt names the shared folder through which an app now mounts the path that one of its volumes had.
func (m *machine) folderAt(app, oldVolume, host string) (folder string, found bool) {
	c := m.wanted.Component(app)
	if c == nil || host == "" {
		return "", false
	}
	if volume, stays := c.Volume(oldVolume); stays && volume.Folder == "" {
		return "", false
	}
	for _, volume := range c.Volumes {
		if volume.Folder != "" && path.Clean(volume.Host) == host {
			return volume.Folder, true
		}
	}
	return "", false
}

// isEmpty is false for a folder that is missing or cannot be read.
func (s State) isEmpty(folder string) bool {
	entries, err := os.ReadDir(s.path(folder))
	return err == nil && len(entries) == 0
}

// withoutConverted returns the locations without the volumes that have become shared folders.
func withoutConverted(held []holdings.Location, conversions []conversion) []holdings.Location {
	held = slices.Clone(held)
	for i := range held {
		for _, c := range conversions {
			if c.app == held[i].Component {
				converted := holdings.Location{Volumes: map[string]string{c.volume: ""}}
				held[i] = held[i].Without(converted)
			}
		}
	}
	return held
}

// convert makes a volume's stand-in the folder's. Its files get the folder's ids when they are next mounted.
func (m *machine) convert(c conversion) error {
	if !c.hasFiles {
		return nil
	}
	blocks, err := m.state.idBlocks()
	if err != nil {
		return err
	}
	if own, isContainer := blocks[c.app]; isContainer {
		block, assigned := blocks[folderKey(c.folder)]
		if !assigned {
			block = own
		}
		for _, former := range withFormer(own) {
			if !slices.ContainsFunc(withFormer(block), func(b podman.Block) bool { return b.First == former.First }) {
				block.Former = append(slices.Clone(block.Former), former)
			}
		}
		blocks[folderKey(c.folder)] = block
		if err := m.state.writeJSON(idsFile, blocks); err != nil {
			return err
		}
	}
	if err := makeFolder(m.state.path(foldersDir), 0o711); err != nil {
		return err
	}
	from, to := m.state.path(dataDir, c.app, c.volume), m.state.path(foldersDir, c.folder)
	revision := m.state.folderRevision(c.folder) + 1
	if err := m.state.writeJSON(revisionFile(c.folder), revision); err != nil {
		return err
	}
	err = syscall.Rename(from, to) // unlike os.Rename, it replaces an empty folder
	if errors.Is(err, fs.ErrPermission) {
		// Only its owner may give a folder another parent.
		err = podman.RunOverAllFiles(m.account.user(), "mv", "-T", from, to)
	}
	if err != nil {
		return fmt.Errorf("move %s to %s: %w", from, to, err)
	}
	return nil
}

func revisionFile(folder string) string { return filepath.Join(foldersDir, "."+folder+".revision") }

// folderRevision counts the times that a volume's stand-in has taken the place of a shared folder's.
func (s State) folderRevision(folder string) (revision int) {
	_ = s.readJSON(revisionFile(folder), &revision) // without it, a container at worst restarts once more
	return revision
}
