package plan

import (
	"path"
	"slices"
	"strings"
)

// folderPrefix starts the name under which backups and the records of data know a shared folder.
const folderPrefix = "folders."

// FolderOwnerName is the name of a shared folder's [SharedFolder.Owner], and the key of croft.yaml that declares it.
func FolderOwnerName(folder string) string { return folderPrefix + folder }

// OwnedFolder is the inverse of [FolderOwnerName]. No component has such a name.
func OwnedFolder(owner string) (folder string, isFolder bool) {
	return strings.CutPrefix(owner, folderPrefix)
}

// Owner returns a component that stands for the folder in backups, so that they have it once and as no app's. It runs
// nothing, and the folder is its one volume.
func (f SharedFolder) Owner() *Component {
	return &Component{
		Name: FolderOwnerName(f.Name), Namespace: "folder-" + f.Name, Node: f.Node,
		Volumes: []Volume{{
			Name: f.Name, Folder: f.Name, Host: f.Host, NFS: f.NFS, Backup: f.Backup, Exclude: f.Exclude,
		}},
	}
}

// IsFolderOwner reports whether c comes from [SharedFolder.Owner].
func (c *Component) IsFolderOwner() bool { return strings.HasPrefix(c.Name, folderPrefix) }

// DataOwners lists the components that run on this target, and then the owners of the shared folders.
func (g *Graph) DataOwners() []*Component {
	owners := g.Components()
	for _, folder := range g.Site.Folders {
		owners = append(owners, folder.Owner())
	}
	return owners
}

// DataOwner returns the one of [Graph.DataOwners] with a name, or nil.
func (g *Graph) DataOwner(name string) *Component {
	if g.Has(name) {
		return g.Component(name)
	}
	for _, folder := range g.Site.Folders {
		if FolderOwnerName(folder.Name) == name {
			return folder.Owner()
		}
	}
	return nil
}

// DataUsers lists the components that use an owner's data: itself or, for a shared folder, the apps that mount any of
// its files.
func (g *Graph) DataUsers(owner *Component) []*Component {
	if !owner.IsFolderOwner() {
		return []*Component{owner}
	}
	folder := owner.Volumes[0]
	return slices.DeleteFunc(g.Components(), func(c *Component) bool {
		return !c.App || !slices.ContainsFunc(c.Volumes, func(v Volume) bool {
			isOnItsDisk := !g.Site.Rehearsal && c.Node == owner.Node && PathsOverlap(v.Host, folder.Host)
			isInItsExport := !g.Site.Rehearsal && PathsOverlap(v.NFS, folder.NFS)
			return v.Folder == folder.Name || isOnItsDisk || isInItsExport
		})
	})
}

// PathsOverlap reports whether two paths are the same, or one lies inside the other. An empty one overlaps none.
func PathsOverlap(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	a, b = strings.TrimSuffix(path.Clean(a), "/")+"/", strings.TrimSuffix(path.Clean(b), "/")+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}
