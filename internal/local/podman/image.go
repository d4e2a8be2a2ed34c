package podman

import (
	"encoding/json"
	"os"
	"path/filepath"
)

// An Image is what croft has to know about an image in the store.
type Image struct {
	ID string `json:"id"`
	// User is whom its program starts as.
	User User `json:"user"`
	// UnknownUser is set instead if the image names a user or a group that it has no account for.
	UnknownUser string `json:"unknownUser,omitempty"`
	// MissingWorkDir is its working directory, if none of its layers has that folder.
	MissingWorkDir string `json:"missingWorkDir,omitempty"`
	// Owners lists the ids that own its files, and Accounts those in its /etc/passwd and /etc/group.
	Owners   []int `json:"owners"`
	Accounts []int `json:"accounts,omitempty"`
}

// Contents lists what a store holds.
type Contents struct {
	// Images has the ids of the images, and Layers the digests under which their layers were downloaded.
	Images, Layers map[string]bool
}

// ReadStore reads a store's own lists, which needs no engine. What cannot be read counts as missing.
func ReadStore(store string) Contents {
	contents := Contents{Images: map[string]bool{}, Layers: map[string]bool{}}
	for _, image := range readList(store, "images") {
		contents.Images[image.ID] = true
	}
	for _, layer := range readList(store, "layers") {
		contents.Layers[layer.Digest] = !layer.Flags.Incomplete
	}
	return contents
}

type storeEntry struct {
	ID     string `json:"id"`
	Digest string `json:"compressed-diff-digest"`
	Flags  struct {
		Incomplete bool `json:"incomplete"`
	} `json:"flags"`
}

func readList(store, kind string) (entries []storeEntry) {
	// Podman falls back on vfs where the file system cannot hold overlays.
	for _, driver := range []string{"overlay", "vfs"} {
		if list, err := os.ReadFile(filepath.Join(store, driver+"-"+kind, kind+".json")); err == nil {
			_ = json.Unmarshal(list, &entries)
		}
	}
	return entries
}
