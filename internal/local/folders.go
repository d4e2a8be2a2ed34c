package local

import (
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/plan"
)

// sharedFolder returns the one stand-in for an entry of folders, which is folders/NAME in the state folder, and makes
// it unless it is lost. It is no app's volume, and stays when its apps leave croft.yaml.
func (s State) sharedFolder(a account, r dataRecord, name string) (string, error) {
	return s.ownVolumeFolder(a, r, plan.FolderOwnerName(name), plan.Volume{Name: name})
}

// folderKey is the name under which [idBlocks] has the ids of a shared folder's files. A command that is started with
// that block sees the owners that the folder's apps see. There is none until a container has mounted the folder.
func folderKey(name string) string { return filepath.Join(foldersDir, name) }

// sharedFoldersOf names the shared folders that c mounts.
func sharedFoldersOf(c *plan.Component) (names []string) {
	for _, volume := range c.Volumes {
		if volume.Folder != "" && !slices.Contains(names, volume.Folder) {
			names = append(names, volume.Folder)
		}
	}
	return names
}

// linkedFolders names, in order, the shared folders of an app, those of the apps that it shares one with, and so on.
func linkedFolders(g *plan.Graph, app *plan.Component) []string {
	linked := sharedFoldersOf(app)
	for i := 0; i < len(linked); i++ {
		for _, other := range g.Declared() {
			if theirs := sharedFoldersOf(other); other.App && slices.Contains(theirs, linked[i]) {
				isKnown := func(name string) bool { return slices.Contains(linked, name) }
				linked = append(linked, slices.DeleteFunc(theirs, isKnown)...)
			}
		}
	}
	slices.Sort(linked)
	return linked
}
