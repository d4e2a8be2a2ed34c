package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// An Input is data from outside the backups, which is to replace a part.
type Input struct {
	Part
	// Name is what the user calls it.
	Name string
	// A volume has Folder, and any other part has File.
	File   io.Reader
	Folder *Folder
	// Database chooses among those of a file that has several.
	Database string
	// Owner, if set, is given all of a folder's files.
	Owner *Owner
}

// Load is a restore whose copies are made from the user's own files. It replaces all of the parts, or none. request is
// the caller's own description of it, which [Session.Pending] returns.
func (s *Session) Load(ctx context.Context, request string, inputs []Input) ([]Outcome, error) {
	if s.journal != nil {
		return nil, errPending
	}
	s.claimStamp()
	var parts []Part
	for _, input := range inputs {
		parts = append(parts, input.Part)
	}
	s.sweep(ctx, parts)
	var outcomes []Outcome
	for _, input := range inputs {
		outcome := s.begin(input.Part, nil)
		err := s.loadInput(ctx, input, &outcome)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			s.sweep(ctx, parts)
			return nil, fmt.Errorf("nothing was replaced: %w", err)
		}
		outcomes = append(outcomes, outcome.end())
	}
	j := s.journalFor(ctx, request, outcomes)
	if ctx.Err() != nil {
		s.sweep(ctx, parts)
		return nil, fmt.Errorf("nothing was replaced: %w", context.Cause(ctx))
	}
	if err := s.carryOut(ctx, j); err != nil {
		return nil, err
	}
	for i, o := range outcomes {
		outcomes[i].Kept = s.keptOf(ctx, o, j)
	}
	return outcomes, nil
}

// keptOf says where a journal that has been carried out has left a part's former data.
func (s *Session) keptOf(ctx context.Context, o Outcome, j *journal) string {
	if i := slices.IndexFunc(j.Loads, func(l load) bool { return l.Part == o.Part }); i >= 0 {
		return j.Loads[i].Replaced
	}
	if !o.swap.Entries {
		return o.swap.Replaced
	}
	// It may have been moved beside the volume.
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	folders, _ := s.replacedFolders(ctx, o.Part) // without an answer, it is most likely where the swap put it
	if i := slices.IndexFunc(folders, func(name string) bool { return strings.HasSuffix(name, s.stamp) }); i >= 0 {
		return entriesIn(folders[i])
	}
	return entriesIn(o.swap.Replaced)
}

func (s *Session) loadInput(ctx context.Context, input Input, outcome *Outcome) error {
	if input.IsVolume() {
		if err := s.loadFolder(ctx, input, outcome); err != nil {
			return fmt.Errorf("%s: %w", prose.OneLine(input.Name), err)
		}
		return nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go s.watchDisk(ctx, cancel)
	// A read of standard input cannot be cancelled, but one of this pipe can.
	file := stream(func(w io.Writer) error {
		_, err := io.Copy(w, input.File)
		return err
	})
	context.AfterFunc(ctx, func() { file.Close() })
	load := s.loadSQL
	if input.Dump {
		load = s.stageDump
	}
	err := load(ctx, input, file, outcome)
	return cmp.Or(context.Cause(ctx), err)
}

// CheckLoadable says why a folder cannot become the contents of one of an app's volumes, or returns nil.
func CheckLoadable(volume plan.Volume) error {
	switch {
	case volume.Scratch:
		return errors.New("is scratch, and keeps nothing")
	case volume.Remote != "":
		return errors.New("is on a remote; copy the files there with rclone")
	case volume.Folder != "":
		return errors.New("is a shared folder, which is not the app's to replace; copy the files there yourself")
	case volume.HostKind != "":
		return fmt.Errorf("is a %s, and no folder", volume.HostKind)
	case volume.Host != "" && !volume.Backup && len(volume.Writers) == 0:
		return errors.New("is a folder of the machine that the app does not write to; copy the files there yourself")
	}
	return nil
}

// PartsToDiscard lists those of which something may be kept: all that backups cover, and each other volume of which a
// load has kept something. One of the latter that cannot be reached stops nothing.
func (b Backups) PartsToDiscard(ctx context.Context) []Part {
	parts, _ := Parts(b.Graph, "") // backups need not cover anything
	for _, c := range b.Graph.Components() {
		for _, volume := range c.Volumes {
			part := Part{Component: c.Name, Volume: volume.Name}
			if !c.App || CheckLoadable(volume) != nil || slices.Contains(parts, part) {
				continue
			}
			look, cancel := context.WithTimeout(ctx, surveyPatience)
			kept, err := b.replacedFolders(look, part)
			cancel()
			if err != nil {
				b.warn("whether a load has kept anything is not known of %v", err)
			} else if kept != nil {
				parts = append(parts, part)
			}
		}
	}
	return parts
}
