package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/local/service"
	"github.com/croft/croft/internal/prose"
)

// A Moment says which snapshots to take instead of the newest. At most one field is set.
type Moment struct {
	// Snapshot is the ID of a snapshot, or the name of a set.
	Snapshot string
	// At is a date or a time, as the user wrote it.
	At string
}

// timeForms are those that --at takes. Each has the length of time that it names, all of which counts.
var timeForms = []struct {
	layout string
	length time.Duration
}{
	{time.DateTime, time.Second},
	{"2006-01-02 15:04:05 MST", time.Second},
	{"2006-01-02 15:04:05Z07:00", time.Second},
	{"2006-01-02 15:04", time.Minute},
	{"2006-01-02 15:04Z07:00", time.Minute},
}

// wanted takes a time that names no zone to be in the given one.
func (m Moment) wanted(zone *time.Location) (backup.Wanted, error) {
	switch {
	case m.At == "":
		return backup.Wanted{Snapshot: m.Snapshot}, nil
	case m.Snapshot != "":
		return backup.Wanted{}, UsageError("give --at or --snapshot, not both")
	}
	if day, err := time.ParseInLocation(time.DateOnly, m.At, zone); err == nil {
		return backup.Wanted{At: day.AddDate(0, 0, 1).Add(-time.Second)}, nil
	}
	text := m.At
	if day := len(time.DateOnly); len(text) > day && text[day] == 'T' {
		text = text[:day] + " " + text[day+1:]
	}
	for _, form := range timeForms {
		at, err := time.ParseInLocation(form.layout, text, zone)
		// Go takes a zone's abbreviation that it does not know for UTC.
		knowsZone := !strings.Contains(form.layout, "MST") || at.Location() == zone || at.Location() == time.UTC
		if err == nil && knowsZone {
			return backup.Wanted{At: at.Add(form.length - time.Second)}, nil
		}
	}
	return backup.Wanted{}, UsageError(fmt.Sprintf(
		`--at %q is no date or time; write it as 2026-03-01, "2026-03-01 14:30" or 2026-03-01T14:30:00Z`, m.At))
}

// A File is a file, a folder or a link in a snapshot.
type File struct {
	// Path starts with the name of its volume, unless it is in a shared folder.
	Path     string
	Mode     fs.FileMode
	Bytes    int64
	Modified time.Time
}

// chooseVolumes takes the snapshot of a shared folder, of the volume or the dump that a path starts with or, if that is
// empty, of each of the app's. It returns the rest of the path.
func (b *Backups) chooseVolumes(
	ctx context.Context, app, place string, moment Moment,
) (choices []backup.Choice, inside string, err error) {
	wanted, err := moment.wanted(b.engine.Zone())
	if err != nil {
		return nil, "", err
	}
	parts, err := backup.Parts(b.engine.Graph, app)
	if err != nil {
		return nil, "", err
	}
	if parts, err = b.withUnclaimedDump(ctx, parts, place); err != nil {
		return nil, "", err
	}
	parts = slices.DeleteFunc(parts, backup.Part.IsDatabase)
	var names []string
	for _, part := range parts {
		names = append(names, part.Top())
	}
	var top string
	if inside = path.Clean("/" + place)[1:]; !slices.ContainsFunc(parts, backup.Part.IsFolder) {
		top, inside, _ = strings.Cut(inside, "/")
	}
	if err := b.checkNoFolder(app, top); err != nil {
		return nil, "", err
	}
	parts = slices.DeleteFunc(parts, func(p backup.Part) bool { return top != "" && p.Top() != top })
	switch {
	case names == nil:
		return nil, "", fmt.Errorf("backups hold no volume of %s", app)
	case len(parts) == 0:
		return nil, "", fmt.Errorf("a path starts with the name of a volume that is backed up, and %q is none; "+
			"%s has %s", top, app, prose.List(names))
	}
	if choices, err = b.engine.Choose(ctx, parts, wanted); err != nil {
		return nil, "", err
	}
	var lack error
	for _, choice := range choices {
		if choice.From == nil {
			lack = errors.Join(lack, cmp.Or(choice.Err, fmt.Errorf("no such snapshot holds %s", choice.Part)))
		}
	}
	choices = slices.DeleteFunc(choices, func(choice backup.Choice) bool { return choice.From == nil })
	if len(choices) == 0 {
		return nil, "", lack
	} else if lack != nil {
		b.project.Frontend.Warn(lack.Error())
	}
	return choices, inside, nil
}

// withUnclaimedDump adds the dump that a path names, if that is of a container that the app no longer has.
func (b *Backups) withUnclaimedDump(ctx context.Context, parts []backup.Part, place string) ([]backup.Part, error) {
	name := path.Clean("/" + place)[1:]
	isNamed := func(part backup.Part) bool { return part.Top() == name }
	if path.Ext(name) != ".dump" || slices.ContainsFunc(parts, isNamed) {
		return parts, nil
	}
	dumps, err := b.engine.UnclaimedDumps(ctx, parts)
	for _, dump := range dumps {
		if isNamed(dump.Part) {
			return append(parts, dump.Part), nil
		}
	}
	return parts, err
}

// Files lists what a snapshot has at a path, which starts with a volume's name, or else in all of an app's volumes. It
// calls chosen before the files of each snapshot.
func (b *Backups) Files(
	ctx context.Context, app, place string, moment Moment, chosen func(Source), each func(File),
) error {
	choices, inside, err := b.chooseVolumes(ctx, app, place, moment)
	if err != nil {
		return err
	}
	zone := b.engine.Zone()
	for _, choice := range choices {
		chosen(b.sourceOf(choice))
		err := b.engine.Files(ctx, choice, inside, func(e backup.Entry) {
			modified := e.Modified.In(zone)
			name := path.Join(".", choice.Top(), e.Path)
			each(File{Path: name, Mode: e.Mode, Bytes: e.Size, Modified: modified})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Get fetches a file or a folder from a snapshot into dir, and returns its new path.
func (b *Backups) Get(ctx context.Context, app, place, dir string, moment Moment) (string, Source, error) {
	parts, err := backup.Parts(b.engine.Graph, app)
	if err != nil {
		return "", Source{}, err
	}
	if path.Clean("/"+place) == "/" && !parts[0].IsFolder() {
		return "", Source{}, UsageError("say what to get, as VOLUME/PATH")
	}
	choices, inside, err := b.chooseVolumes(ctx, app, place, moment)
	if err != nil {
		return "", Source{}, err
	}
	writer := service.Root()
	if b.Target == Server {
		writer = service.WriterIn(dir)
	}
	fetched, err := b.engine.Get(ctx, choices[0], inside, dir, writer.DoAlone)
	return fetched, b.sourceOf(choices[0]), err
}
