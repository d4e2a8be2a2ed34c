package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/plan"
)

// A node's folder is never renamed, since programs that croft cannot stop may have it open. So what a restore replaces
// is first inside it, where an app that runs as root could delete it. It is moved beside the folder before any starts.

// surveyPatience bounds a look at a volume that only decides on a warning.
const surveyPatience = time.Minute

// nodeFolder splits the path of a part that is a node's folder. It reports false for any other, and for one at the top
// of its node, all of which a helper would have to mount.
func (b Backups) nodeFolder(part Part) (parent, name string, found bool) {
	if !part.IsVolume() || b.RunInNodeFolder == nil || b.volume(part).Host == "" {
		return "", "", false
	}
	folder := path.Clean(b.volume(part).Host)
	return path.Dir(folder), path.Base(folder), path.Dir(folder) != "/"
}

// shellBeside calls one of the script's functions on a node's folder, from the one around it. For any other part it
// does nothing.
func (b Backups) shellBeside(ctx context.Context, part Part, function string, args ...string) (string, error) {
	parent, name, found := b.nodeFolder(part)
	if !found {
		return "", nil
	}
	var out bytes.Buffer
	command := scriptCommand(append([]string{function, "./" + name}, args...)...)
	err := b.RunInNodeFolder(ctx, b.component(part).Node, parent, &out, command...)
	return out.String(), err
}

// parentIsInUse reports whether what lies beside a node's folder is in another volume, or in a shared folder.
func (b Backups) parentIsInUse(part Part) bool {
	beside := path.Clean(b.volume(part).Host) + ".croft-" + replaced
	return slices.ContainsFunc(b.Graph.DataOwners(), func(c *plan.Component) bool {
		isUsers := c.App || c.IsFolderOwner()
		holdsIt := func(v plan.Volume) bool { return plan.PathsOverlap(v.Host, beside) }
		return isUsers && c.Node == b.component(part).Node && slices.ContainsFunc(c.Volumes, holdsIt)
	})
}

// KeepsReplacedInside reports whether what a restore replaces would stay inside a part, in its apps' reach.
func (b Backups) KeepsReplacedInside(ctx context.Context, part Part) bool {
	if !part.IsVolume() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, surveyPatience)
	defer cancel()
	volume := b.volume(part)
	if isOutside := volume.Host != "" || volume.NFS != ""; isOutside && b.RunInNodeFolder != nil {
		if b.parentIsInUse(part) {
			return true
		}
		answer, _ := b.shellBeside(ctx, part, "offer_beside") // without an answer, it may stay
		return answer != "beside\n"
	}
	// The restore itself says why a volume cannot be reached.
	folder, err := b.folder(ctx, part)
	if err != nil {
		return false
	}
	disk, _ := b.shell(ctx, part, "survey", folder)
	return isMountPoint(disk)
}

// moveReplacedOut comes once no swap can be undone. The restore is whole without it, so a failure stops nothing.
func (s *Session) moveReplacedOut(ctx context.Context) {
	for _, w := range s.journal.Swaps {
		if !w.Entries || s.parentIsInUse(w.Part) {
			continue
		}
		err := step(ctx, func(ctx context.Context) error {
			_, err := s.shellBeside(ctx, w.Part, "move_beside", replaced)
			return err
		})
		if err != nil {
			s.warn("what was replaced stays inside %s, where an app that runs as root can delete it: %v", w.Part, err)
		}
	}
}

// replacedFolders lists what restores have kept of a part, inside it or beside it.
func (b Backups) replacedFolders(ctx context.Context, part Part) ([]string, error) {
	folders, err := b.eachVolume(ctx, []Part{part}, "copies", replaced)
	if err != nil {
		return nil, err
	}
	names, err := b.shellBeside(ctx, part, "copies_beside", replaced)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", part, err)
	}
	parent, _, _ := b.nodeFolder(part)
	for name := range strings.Lines(names) {
		folders = append(folders, path.Join(parent, strings.TrimSuffix(name, "\n")))
	}
	return folders, nil
}

// removeReplacedFolders deletes what [Backups.replacedFolders] lists. It goes on after a part that fails.
func (b Backups) removeReplacedFolders(ctx context.Context, parts []Part) error {
	_, failures := b.eachVolume(ctx, parts, "remove", replaced)
	for _, part := range parts {
		if _, err := b.shellBeside(ctx, part, "remove_beside", replaced); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", part, err))
		}
	}
	return failures
}
