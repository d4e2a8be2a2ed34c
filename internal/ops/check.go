package ops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/check/rules"
	"github.com/croft/croft/internal/fluxbuild"
)

// CheckOptions says what to check, beyond the folder.
type CheckOptions struct {
	// Entries are where Flux starts. Each is a path from the top of the repository, or else from the current folder.
	Entries []string
	// Schemas are folders of CRDs.
	Schemas []string
	// Charts has each release's chart fetched and rendered, which takes the network.
	Charts bool
}

// Check finds the mistakes in the folder, which may be any Flux repository.
func (p Project) Check(ctx context.Context, options CheckOptions) (*check.Report, error) {
	dir, err := p.Path()
	if err != nil {
		return nil, err
	}
	settings := check.Options{Entries: entriesWithin(dir, options.Entries)}
	for _, folder := range options.Schemas {
		if _, err := folderPath(folder); err != nil {
			return nil, fmt.Errorf("--schemas: %w", err)
		}
		settings.Schemas = append(settings.Schemas, os.DirFS(folder))
	}
	if options.Charts {
		if settings.Charts, err = p.helmClient(ctx); err != nil {
			return nil, fmt.Errorf("--charts: %w", err)
		}
	}
	return runCheck(ctx, os.DirFS(dir), settings)
}

func runCheck(ctx context.Context, folder fs.FS, options check.Options) (*check.Report, error) {
	report, err := check.Run(ctx, folder, rules.All, options)
	return report, adviseOnEntry(err)
}

func adviseOnEntry(err error) error {
	if errors.Is(err, fluxbuild.ErrNoEntry) {
		return fmt.Errorf(
			"%w; run it at the top of the repository, or name the folder that Flux applies with --entry", err)
	}
	return err
}

// entriesWithin spells each entry as a path from the top of the repository, if it can.
func entriesWithin(dir string, entries []string) []string {
	within := slices.Clone(entries)
	for i, entry := range entries {
		if _, err := os.Stat(filepath.Join(dir, entry)); err == nil && !filepath.IsAbs(entry) {
			continue
		}
		absolute, _ := filepath.Abs(entry)
		if inside, err := filepath.Rel(dir, absolute); err == nil && filepath.IsLocal(inside) {
			within[i] = inside
		}
	}
	return within
}

// PathInGit returns the way to the folder from the top of the git repository that it is in, or "." if it is in none.
func (p Project) PathInGit() (string, error) {
	dir, err := p.Path()
	if err != nil {
		return "", err
	}
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			prefix, err := filepath.Rel(top, dir)
			return filepath.ToSlash(prefix), err
		}
	}
	return ".", nil
}
