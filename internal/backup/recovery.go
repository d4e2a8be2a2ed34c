package backup

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/croft/croft/internal/backuplayout"
)

// A Recovery is a small repository with no password. It holds the real repository's password, encrypted for the
// operators. It is a repository because restic can put nothing else on every kind of storage.
//
// Whoever can write to the storage can write to it, so nothing that is read from it is believed by itself.
type Recovery struct{ storage Storage }

// OpenRecovery is given a storage whose variables have no password.
func OpenRecovery(s Storage) Recovery {
	return Recovery{func(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error {
		return s(ctx, stdin, stdout, slices.Insert(command, 1, "--insecure-no-password")...)
	}}
}

// Store replaces the encrypted password. No two encryptions are alike, so a version says when it has changed.
func (r Recovery) Store(ctx context.Context, version string, encrypted []byte) error {
	old, err := r.storage.snapshots(ctx)
	if errors.Is(err, ErrNoRepository) {
		err = r.storage.change(ctx, nil, "init")
	}
	if err != nil || slices.ContainsFunc(old, func(s *Snapshot) bool { return s.has(version) }) {
		return err
	}
	if err := r.storage.change(ctx, nil, "unlock"); err != nil {
		return err
	}
	err = r.storage.save(ctx, backuplayout.ConfigurationHost, backuplayout.RecoveryPath, encrypted, version)
	if err == nil {
		// A storage that only appends refuses this. The password never changes, so the older ones tell nobody more.
		_ = r.storage.forget(ctx, old, "--prune")
	}
	return err
}

// Passwords returns all that are there, still encrypted, and the newest first.
func (r Recovery) Passwords(ctx context.Context) (iter.Seq2[[]byte, error], error) {
	all, err := r.storage.snapshots(ctx)
	return func(yield func([]byte, error) bool) {
		for _, s := range slices.Backward(all) {
			if !yield(r.storage.read(ctx, "dump", s.ID, backuplayout.RecoveryPath)) {
				return
			}
		}
	}, err
}

// Check reads all of it.
func (r Recovery) Check(ctx context.Context) error {
	return r.storage.change(ctx, nil, "check", "--read-data")
}
