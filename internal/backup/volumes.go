package backup

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

//go:embed volumes.sh
var volumesScript string

func (b Backups) volume(p Part) plan.Volume {
	volume, _ := b.Graph.Component(p.Component).Volume(p.Volume)
	return volume
}

func (b Backups) folder(ctx context.Context, p Part) (string, error) {
	return b.Target.Folder(ctx, b.snapshotOwner(p), b.volume(p))
}

// scratchFolder, with no stamp, is how the names of all the copies of an age start.
func scratchFolder(folder, age, stamp string) string { return folder + ".croft-" + age + "-" + stamp }

// shell calls one of the script's functions where a part's volume is.
func (b Backups) shell(ctx context.Context, p Part, args ...string) (string, error) {
	out, err := b.output(ctx, b.snapshotOwner(p), append([]string{"sh", "-c", volumesScript, "restore"}, args...)...)
	return strings.TrimSpace(string(out)), err
}

// loadVolume restores a snapshot beside the volume, and returns the copy's path. restic reads each file back.
func (b Backups) loadVolume(ctx context.Context, choice Choice, stamp string) (Outcome, string) {
	outcome := b.begin(choice.Part, *choice.From)
	fail := func(err error) (Outcome, string) {
		outcome.Err = err
		return outcome.end(), ""
	}
	folder, err := b.folder(ctx, choice.Part)
	if err != nil {
		return fail(err)
	}
	disk, err := b.shell(ctx, choice.Part, "df", "-Pk", path.Dir(folder))
	if err == nil {
		err = b.checkRoom(disk, choice.From.Summary.Bytes)
	}
	if err != nil {
		return fail(err)
	}
	stage, inside := scratchFolder(folder, loaded, stamp), "/data/"+choice.From.name()
	count, err := b.shell(ctx, choice.Part, "load", choice.From.ID, stage, inside)
	if err != nil {
		return fail(err)
	}
	if outcome.Files, _ = strconv.ParseInt(count, 10, 64); outcome.Files < choice.From.Summary.Files {
		return fail(fmt.Errorf("only %d of its %d files came back", outcome.Files, choice.From.Summary.Files))
	}
	return outcome.end(), stage + inside
}

// eachVolume calls one of the script's functions on the copies of an age, for the volumes among parts.
func (b Backups) eachVolume(ctx context.Context, parts []Part, function, age string) (lines []string, err error) {
	for _, part := range parts {
		if part.Volume == "" {
			continue
		}
		folder, err := b.folder(ctx, part)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", part, err)
		}
		out, err := b.shell(ctx, part, function, scratchFolder(folder, age, ""))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", part, err)
		}
		for line := range strings.Lines(out) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines, nil
}
