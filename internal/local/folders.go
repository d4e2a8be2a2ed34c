package local

import "path/filepath"

// sharedFolder returns the one stand-in for an entry of folders, which is folders/NAME in the state folder, and makes
// it if it is missing. It is no app's volume, and stays when its apps leave croft.yaml.
func (s State) sharedFolder(a account, name string) (string, error) {
	return s.giveFolder(a, filepath.Join(foldersDir, name))
}

// folderKey is the name under which [idBlocks] has the ids of a shared folder's files. A command that is started with
// that block sees the owners that the folder's apps see. There is none until a container has mounted the folder.
func folderKey(name string) string { return filepath.Join(foldersDir, name) }
