package images

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/programs/imagelock"
)

const (
	concurrentLayers = 3
	// stallTime is how long a registry may send nothing before it is given up.
	stallTime = 2 * time.Minute
)

// A Download is an image that has been fetched, and not yet unpacked.
type Download struct {
	name, folder string
	image        Image
}

// Progress is told how many bytes of an image have arrived, and how many are needed. Its calls never overlap.
type Progress func(received, needed int64)

// Download fetches an image for this machine, less the layers that the store has. One that was interrupted keeps the
// layers that were complete.
func (s Store) Download(ctx context.Context, name string, login imagelock.Login, progress Progress) (Download, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallTime, func() {
		cancel(fmt.Errorf("the registry has sent nothing for %v", stallTime))
	})
	defer stalled.Stop()

	download, err := s.download(ctx, name, login, func(received, needed int64) {
		stalled.Reset(stallTime)
		progress(received, needed)
	})
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return Download{}, fmt.Errorf("pull %s: %w", name, err)
	}
	return download, nil
}

func (s Store) download(ctx context.Context, name string, login imagelock.Login, progress Progress) (Download, error) {
	source, err := openSource(ctx, name, login)
	if err != nil {
		return Download{}, err
	}
	d := Download{name: name, folder: filepath.Join(s.downloads(), source.digest.Hex)}
	d.image = Image{
		Digest:     source.digest.String(),
		StopSignal: source.config.Config.StopSignal,
		Volumes:    slices.Sorted(maps.Keys(source.config.Config.Volumes)),
	}
	for _, layer := range source.manifest.Layers {
		d.image.Size += layer.Size
	}
	if err := errors.Join(s.Create(), s.makeFolder(d.folder, os.Geteuid(), 0o750)); err != nil {
		return Download{}, err
	}
	if err := s.saveLayers(source, d.folder, progress); err != nil {
		return Download{}, source.explain(err)
	}
	// These make the folder what Podman calls a dir. Both have been read already.
	manifest, _ := source.image.RawManifest()
	config, _ := source.image.RawConfigFile()
	return d, errors.Join(
		save(filepath.Join(d.folder, "manifest.json"), bytes.NewReader(manifest)),
		save(filepath.Join(d.folder, source.manifest.Config.Digest.Hex), bytes.NewReader(config)),
	)
}

func (s Store) saveLayers(source *source, folder string, progress Progress) error {
	present := podman.ReadStore(s.Unpacked()).Layers
	count := &counter{progress: progress}
	var missing []v1.Hash
	for _, layer := range source.manifest.Layers {
		_, notSaved := os.Stat(filepath.Join(folder, layer.Digest.Hex))
		if notSaved != nil && !present[layer.Digest.String()] {
			missing, count.needed = append(missing, layer.Digest), count.needed+layer.Size
			present[layer.Digest.String()] = true // an image may hold one layer twice
		}
	}
	var group errgroup.Group
	group.SetLimit(concurrentLayers)
	for _, digest := range missing {
		group.Go(func() error {
			layer, err := source.image.LayerByDigest(digest)
			if err != nil {
				return err
			}
			// Reading it fails at the end unless it has its digest.
			content, err := layer.Compressed()
			if err != nil {
				return err
			}
			defer content.Close()
			return save(filepath.Join(folder, digest.Hex), io.TeeReader(content, count))
		})
	}
	return group.Wait()
}

// save writes a file whole or not at all, for the engine to read.
func save(path string, content io.Reader) error {
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // there is nothing to clean up after a success
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// A counter adds up the bytes of several layers.
type counter struct {
	progress Progress
	needed   int64

	mu       sync.Mutex
	received int64
}

func (c *counter) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received += int64(len(data))
	c.progress(c.received, c.needed)
	return len(data), nil
}
