// Package images keeps the apps' images in the state folder.
//
// An image arrives in two steps. [Store.Download] fetches it as the user, with their logins and proxy settings, and
// needs no engine. [Store.Load] then has the engine unpack it. From then on [Store.Find] needs no network.
package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/local/podman"
)

// A Store is a folder of images. Only one croft at a time may call Load or Prune.
type Store struct {
	Dir string
	// Account is whom the engine runs as.
	Account podman.User
}

// An Image is an image in the store.
type Image struct {
	podman.Image
	// Digest is what the image's name stood for in the registry.
	Digest string `json:"digest"`
	// Size is how many bytes it takes to download.
	Size int64 `json:"size"`
	// StopSignal is the name or number of the signal with which it asks to be stopped, if it does.
	StopSignal string `json:"stopSignal,omitempty"`
	// Volumes lists the folders in which it says that it keeps data.
	Volumes []string `json:"volumes,omitempty"`
}

// An index lists the store's images by name. It holds nothing that another download would not bring back.
type index map[string]Image

func (s Store) indexFile() string { return filepath.Join(s.Dir, "index.json") }

func (s Store) downloads() string { return filepath.Join(s.Dir, "downloads") }

// Unpacked returns the folder that Podman manages.
func (s Store) Unpacked() string { return filepath.Join(s.Dir, "engine", "store") }

// Create makes the store's folders.
func (s Store) Create() error {
	me := os.Geteuid()
	return errors.Join(
		s.makeFolder(s.Dir, me, 0o750),
		s.makeFolder(s.downloads(), me, 0o750),
		s.makeFolder(filepath.Dir(s.Unpacked()), me, 0o710),
		s.makeFolder(s.Unpacked(), s.Account.UID, 0o711),
	)
}

// makeFolder makes a folder of the account's group, whatever the umask.
func (s Store) makeFolder(path string, owner int, mode fs.FileMode) error {
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	return errors.Join(os.Chmod(path, mode), os.Chown(path, owner, s.Account.GID))
}

// readIndex leaves out the images that Podman no longer has.
func (s Store) readIndex() index {
	var images index
	content, _ := os.ReadFile(s.indexFile()) // a missing file is as a damaged one
	if err := json.Unmarshal(content, &images); err != nil || images == nil {
		return index{}
	}
	unpacked := podman.ReadStore(s.Unpacked()).Images
	maps.DeleteFunc(images, func(_ string, image Image) bool { return !unpacked[image.ID] })
	return images
}

func (s Store) writeIndex(images index) error {
	content, _ := json.MarshalIndent(images, "", "  ") // strings and numbers always encode
	if err := renameio.WriteFile(s.indexFile(), content, 0o600, renameio.WithTempDir(s.Dir)); err != nil {
		return fmt.Errorf("record the images: %w", err)
	}
	return nil
}

// Find returns the stored image with a name. A name with a digest finds that image however it was once named.
func (s Store) Find(name string) (Image, bool) {
	return s.readIndex().find(name)
}

func (images index) find(name string) (Image, bool) {
	if image, found := images[name]; found {
		return image, true
	}
	if digest := imagename.Split(name).Digest; digest != "" {
		for _, image := range images {
			if image.Digest == digest {
				return image, true
			}
		}
	}
	return Image{}, false
}

// Load unpacks a download, and then deletes it.
func (s Store) Load(ctx context.Context, engine podman.Client, download Download) (Image, error) {
	images := s.readIndex()
	image := download.image
	// Another name, or another croft, may have brought the same image.
	if stored, found := images.find("@" + image.Digest); found {
		image = stored
	} else {
		unpacked, err := engine.Load(ctx, download.folder)
		if err != nil {
			return Image{}, fmt.Errorf("unpack %s: %w", download.name, err)
		}
		image.Image = unpacked
	}
	images[download.name] = image
	return image, errors.Join(s.writeIndex(images), os.RemoveAll(download.folder))
}

// Removed describes an image that Prune has removed.
type Removed struct {
	Name string
	Size int64
}

// Prune removes every image but those with the given names or ids, and any download that was left unfinished.
func (s Store) Prune(ctx context.Context, engine podman.Client, names, ids []string) ([]Removed, error) {
	images := s.readIndex()
	used := slices.Clone(ids)
	for _, name := range names {
		if image, found := images.find(name); found {
			used = append(used, image.ID)
		}
	}
	// Podman may also have an image that was never recorded, because croft was interrupted.
	failures := []error{os.RemoveAll(s.downloads())}
	for id := range podman.ReadStore(s.Unpacked()).Images {
		if !slices.Contains(used, id) {
			failures = append(failures, engine.Remove(ctx, id))
		}
	}
	left := s.readIndex()
	var removed []Removed
	for _, name := range slices.Sorted(maps.Keys(images)) {
		if _, stays := left[name]; !stays {
			removed = append(removed, Removed{name, images[name].Size})
		}
	}
	return removed, errors.Join(append(failures, s.writeIndex(left))...)
}
