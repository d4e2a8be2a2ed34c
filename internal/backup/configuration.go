package backup

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/prose"
)

func (s *Snapshot) isConfiguration() bool { return s.Namespace == backuplayout.ConfigurationHost }

// StoreConfiguration stores the files that a server is made from, for as long as a set stays.
func (s Storage) StoreConfiguration(ctx context.Context, files fs.FS, installation, set string) error {
	return s.storeFiles(ctx, files, append(InstallationTags(installation), backuplayout.StoredWithTag+set))
}

// Claim stores a server's files with the mark that has every other server stand down.
func (s Storage) Claim(ctx context.Context, files fs.FS, installation string) error {
	return s.storeFiles(ctx, files, append(InstallationTags(installation), backuplayout.TakeoverTag))
}

// storeFiles makes a zip archive, which unlike a tar cannot be cut short unnoticed.
func (s Storage) storeFiles(ctx context.Context, files fs.FS, tags []string) error {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	if err := errors.Join(archive.AddFS(files), archive.Close()); err != nil {
		return err
	}
	return s.save(ctx, backuplayout.ConfigurationHost, backuplayout.ConfigurationPath, content.Bytes(), tags...)
}

// Configuration returns the newest files that were stored, or the newest from a time or before, and when that was.
func (s Storage) Configuration(ctx context.Context, at time.Time) (files fs.FS, stored time.Time, err error) {
	all, err := s.snapshots(ctx)
	if err != nil {
		return nil, stored, err
	}
	all = slices.DeleteFunc(all, func(snapshot *Snapshot) bool { return !snapshot.isConfiguration() })
	if len(all) == 0 {
		return nil, stored, errors.New("the repository holds no configuration; only a server's backups store one")
	}
	for _, snapshot := range slices.Backward(all) {
		if !at.IsZero() && snapshot.Time.Truncate(time.Second).After(at) {
			continue
		}
		content, err := s.read(ctx, "dump", snapshot.ID, backuplayout.ConfigurationPath)
		if err == nil {
			files, err = zip.NewReader(bytes.NewReader(content), int64(len(content)))
		}
		if err != nil {
			return nil, stored, fmt.Errorf("read the configuration of %s: %w; take an earlier one with --at",
				prose.Time(snapshot.Time.Local()), err)
		}
		return files, snapshot.Time, nil
	}
	return nil, stored, fmt.Errorf("no configuration is from %s or earlier; the oldest is from %s",
		prose.Time(at), prose.Time(all[0].Time.In(at.Location())))
}

// ExpireConfigurations deletes those whose sets are gone.
func (s Storage) ExpireConfigurations(ctx context.Context) error {
	all, err := s.snapshots(ctx)
	if err != nil {
		return err
	}
	return s.forget(ctx, expiredConfigurations(all), "--prune")
}

// expiredConfigurations spares the newest, and those of takeovers.
func expiredConfigurations(oldestFirst []*Snapshot) []*Snapshot {
	var configurations []*Snapshot
	sets := map[string]bool{}
	for _, s := range oldestFirst {
		if s.isConfiguration() {
			configurations = append(configurations, s)
		} else {
			sets[s.Set()] = true
		}
	}
	return slices.DeleteFunc(configurations[:max(0, len(configurations)-1)], func(s *Snapshot) bool {
		return s.has(backuplayout.TakeoverTag) || sets[s.tagged(backuplayout.StoredWithTag)]
	})
}
