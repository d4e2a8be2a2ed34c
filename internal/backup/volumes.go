package backup

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

//go:embed volumes.sh
var volumesScript string

// exitNoRoom is the script's.
const exitNoRoom = 75

func (b Backups) folder(ctx context.Context, p Part) (string, error) {
	return b.Target.Folder(ctx, b.component(p), b.volume(p))
}

// scratchFolder names one of a volume's copies.
func (w swap) scratchFolder(age, stamp string) string {
	if w.Entries {
		return w.Live + "/.croft-" + age + "-" + stamp
	}
	return w.Live + ".croft-" + age + "-" + stamp
}

// entriesIn names the folder that takes the entries of a mount point. The one around it keeps the app out.
func entriesIn(scratchFolder string) string { return scratchFolder + "/files" }

func scriptCommand(args ...string) []string {
	return append([]string{"sh", "-c", volumesScript, "restore"}, args...)
}

// isMountPoint reads what the script's survey has printed.
func isMountPoint(survey string) bool { return strings.HasPrefix(survey, "mount\n") }

// runScript calls one of the script's functions where a part's volume is.
func (b Backups) runScript(ctx context.Context, p Part, stdout io.Writer, args ...string) error {
	return b.Target.RunAtVolume(ctx, b.component(p), b.volume(p), nil, stdout, scriptCommand(args...)...)
}

// shell is runScript for a function that prints little.
func (b Backups) shell(ctx context.Context, p Part, args ...string) (string, error) {
	var out bytes.Buffer
	err := b.runScript(ctx, p, &out, args...)
	return out.String(), err
}

// volumeSwap returns a volume's swap, but for the copy's name, and what the script's survey says of its disk.
func (s *Session) volumeSwap(ctx context.Context, part Part) (w swap, disk string, err error) {
	folder, err := s.folder(ctx, part)
	if err != nil {
		return w, "", err
	}
	disk, err = s.shell(ctx, part, "survey", folder)
	w = swap{Part: part, Live: folder, Entries: isMountPoint(disk)}
	w.Replaced = w.scratchFolder(replaced, s.stamp)
	return w, disk, err
}

// loadVolume restores a snapshot into a copy. restic reads each file back.
func (s *Session) loadVolume(ctx context.Context, choice Choice, outcome *Outcome) error {
	part, from := choice.Part, choice.From
	w, disk, err := s.volumeSwap(ctx, part)
	if err != nil {
		return err
	}
	if err := s.checkRoomForVolume(ctx, disk, from); err != nil {
		return err
	}
	stage := w.scratchFolder(loaded, s.stamp)
	w.Copy = stage + from.root()
	outcome.swap = w

	_, reserve, _ := s.room(disk)
	count, err := s.shell(ctx, part, "load", from.ID, stage, from.root(), fmt.Sprint(reserve))
	if exitCode(err) == exitNoRoom {
		return errNoRoom
	} else if err != nil {
		return err
	}
	if outcome.Files, _ = strconv.ParseInt(strings.TrimSpace(count), 10, 64); outcome.Files < from.Summary.Files {
		return fmt.Errorf("only %d of its %d files came back", outcome.Files, from.Summary.Files)
	}
	outcome.SQLite, err = s.checkSQLiteFiles(ctx, part, from, w.Copy)
	return err
}

// checkRoomForVolume allows for sparse files, whose holes take no room. If they are what makes it fit, the estimate may
// be low, and the script's watch on the disk decides.
func (b Backups) checkRoomForVolume(ctx context.Context, disk string, from *Snapshot) error {
	noRoom := b.checkRoom(disk, from.Summary.Bytes)
	if noRoom == nil {
		return nil
	}
	var stats struct {
		Bytes int64 `json:"total_size"`
	}
	out, err := b.output(ctx, restic("stats", "--json", "--quiet", "--mode=blobs-per-file", from.ID)...)
	if err != nil || json.Unmarshal(out, &stats) != nil {
		return noRoom
	}
	return b.checkRoom(disk, stats.Bytes)
}

// eachVolume calls one of the script's functions on the copies of an age, for the volumes among parts. It goes on after
// one that fails.
func (b Backups) eachVolume(ctx context.Context, parts []Part, function, age string) (lines []string, err error) {
	var failures []error
	for _, part := range parts {
		if !part.IsVolume() {
			continue
		}
		var out string
		folder, err := b.folder(ctx, part)
		if err == nil {
			out, err = b.shell(ctx, part, function, folder, age)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, fmt.Errorf("%s: %w", part, err))
		}
		for line := range strings.Lines(out) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines, errors.Join(failures...)
}

// withExportHint names the usual reason why root is refused in a part that is an NFS export.
func (b Backups) withExportHint(part Part, err error) error {
	if err == nil || !part.IsFolder() || b.volume(part).NFS == "" || b.Graph.Site.Rehearsal {
		return err
	}
	if !refusal.MatchString(err.Error()) {
		return err
	}
	if b.Graph.Site.Served {
		return fmt.Errorf("%w; the NFS server sees the user that runs croft, so it has to let that user into %s, "+
			"as with all_squash and anonuid", err, b.volume(part).NFS)
	}
	return fmt.Errorf("%w; an NFS server takes root for nobody unless it is told otherwise, "+
		"so export %s to the node %s with no_root_squash", err, b.volume(part).NFS, b.component(part).Node)
}

var refusal = regexp.MustCompile(`(?i)permission denied|operation not permitted|could not be read`)
