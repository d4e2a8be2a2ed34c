package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

// ErrNoRepository says that a storage answers, and has no repository at the location.
var ErrNoRepository = errors.New("there is no repository")

// A Storage is a restic repository by itself, with no platform that runs. It runs a command with restic's variables,
// as [Target.Run] does.
type Storage func(ctx context.Context, stdin io.Reader, stdout io.Writer, command ...string) error

func (s Storage) read(ctx context.Context, args ...string) ([]byte, error) {
	var out bytes.Buffer
	switch err := s(ctx, nil, &out, restic(args...)...); exitCode(err) {
	case exitNoRepository:
		return nil, ErrNoRepository
	case exitWrongPassword:
		return nil, ErrUnreadable
	default:
		return out.Bytes(), err
	}
}

func (s Storage) change(ctx context.Context, stdin io.Reader, args ...string) error {
	return s(ctx, stdin, nil, append([]string{"restic", "--quiet", "--retry-lock=5m"}, args...)...)
}

// snapshots lists them all, oldest first.
func (s Storage) snapshots(ctx context.Context) (all []*Snapshot, err error) {
	out, err := s.read(ctx, "snapshots", "--json")
	if err == nil {
		err = json.Unmarshal(out, &all)
	}
	slices.SortStableFunc(all, func(a, b *Snapshot) int { return a.Time.Compare(b.Time) })
	return all, err
}

// ID returns restic's name for the repository, which a copy of it shares.
func (s Storage) ID(ctx context.Context) (string, error) {
	var config struct{ ID string }
	out, err := s.read(ctx, "cat", "config")
	if err == nil {
		err = json.Unmarshal(out, &config)
	}
	return config.ID, err
}

// save makes a snapshot of one file.
func (s Storage) save(ctx context.Context, host, path string, content []byte, tags ...string) error {
	return s.change(ctx, bytes.NewReader(content),
		"backup", "--host="+host, "--tag="+strings.Join(tags, ","), "--stdin", "--stdin-filename="+path)
}

func (s Storage) forget(ctx context.Context, snapshots []*Snapshot, flags ...string) error {
	if len(snapshots) == 0 {
		return nil
	}
	args := append([]string{"forget"}, flags...)
	for _, snapshot := range snapshots {
		args = append(args, snapshot.ID)
	}
	return s.change(ctx, nil, args...)
}

// Check has restic verify the repository's structure, which reads no file's content.
func (s Storage) Check(ctx context.Context) error { return s.change(ctx, nil, "check") }
