package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// loadFolder unpacks a folder into a copy of a volume, and reads that back.
func (s *Session) loadFolder(ctx context.Context, input Input, outcome *Outcome) error {
	part, source := input.Part, input.Folder
	w, disk, err := s.volumeSwap(ctx, part)
	if err != nil {
		return err
	}
	const block = 4 << 10
	if err := s.checkRoom(disk, source.Bytes+source.entries*block); err != nil {
		return err
	}
	stage := w.scratchFolder(loaded, s.stamp)
	w.Copy = stage + "/" + archiveTop
	outcome.swap, outcome.Files = w, source.Files

	owner := input.Owner
	if owner == nil {
		if owner, err = s.chooseOwner(ctx, part, w.Live, source); err != nil {
			return err
		}
	}
	var folders []*tar.Header
	err = s.unpack(ctx, part, stage, func(w io.Writer) (err error) {
		folders, err = source.archive(w, owner)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.verifyFolder(ctx, w, source); err != nil {
		return err
	}
	// Whatever is made in a folder changes its time, and tar makes some links last.
	if err := s.unpack(ctx, part, stage, func(w io.Writer) error { return writeHeaders(w, folders) }); err != nil {
		return err
	}
	if w.Entries {
		// The folder itself stays, and the machine's owner has said who may use it.
		_, err = s.shell(ctx, part, "copy_owner_and_mode", w.Live, w.Copy)
	}
	return err
}

var ownerRefused = regexp.MustCompile(`(?i)cannot change ownership|can't set user`)

// unpack has tar unpack what write writes, in a folder beside a volume.
func (b Backups) unpack(ctx context.Context, part Part, stage string, write func(io.Writer) error) error {
	archive, sink := io.Pipe()
	written := make(chan error, 1)
	go func() {
		written <- write(sink)
		sink.Close()
	}()
	err := b.Target.RunAtVolume(ctx, b.component(part), b.volume(part), archive, nil, scriptCommand("unpack", stage)...)
	archive.Close()
	switch writeErr := <-written; {
	case writeErr != nil && (err == nil || !errors.Is(writeErr, io.ErrClosedPipe)):
		return writeErr
	case err == nil:
		return nil
	}
	// tar may complain of every file.
	first, _, _ := strings.Cut(err.Error(), "\n")
	if ownerRefused.MatchString(first) {
		return fmt.Errorf("%s; the app has no such id, so say whose the files are with --owner UID:GID", first)
	}
	return errors.New(first)
}

func writeHeaders(w io.Writer, headers []*tar.Header) error {
	out := tar.NewWriter(w)
	for _, header := range headers {
		if err := out.WriteHeader(header); err != nil {
			return err
		}
	}
	return out.Close()
}

func (b Backups) verifyFolder(ctx context.Context, w swap, source *Folder) error {
	out, err := b.shell(ctx, w.Part, "measure", w.Copy)
	if err != nil {
		return err
	}
	var entries, size int64
	if _, err := fmt.Sscan(out, &entries, &size); err != nil || entries != source.entries || size != source.Bytes {
		return fmt.Errorf("the copy has %d of its %d entries, and %d of its %d bytes",
			entries, source.entries, size, source.Bytes)
	}
	return nil
}
