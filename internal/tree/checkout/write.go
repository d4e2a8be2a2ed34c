package checkout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// Options say which of Write's refusals the user overrides.
type Options struct {
	// Force discards hand edits. If the record is lost, it also adopts files whose first line says croft made them.
	Force bool
	// LeaveData accepts the strandings of these components, each by its new or its old name.
	LeaveData []string
	// Verify, if set, is shown the folder as it would be, and can refuse it.
	Verify func(fs.FS) error
}

var errOvertaken = errors.New("the generated files changed while this render ran, so it wrote nothing; render again")

// Write makes the folder match the render, or changes nothing. If it refuses, the error lists every reason.
func (c *Comparison) Write(options Options) error {
	return c.write(options, func(root *os.Root) disk { return root })
}

func (c *Comparison) write(options Options, diskAt func(*os.Root) disk) error {
	reasons := slices.Concat(c.fileRefusals(options.Force), c.review.Refusals(options.LeaveData))
	if len(reasons) > 0 {
		return errors.New("nothing was written:\n  " + strings.Join(reasons, "\n  "))
	}
	// Sealing may wait for a passphrase, so it comes before the lock and the last look at the files.
	contents, err := c.contents()
	if err == nil && options.Verify != nil {
		err = options.Verify(c.preview(contents))
	}
	if err != nil || !c.Stale() {
		return err
	}
	f, err := openFolder(c.dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer f.close()
	fresh, err := compare(f, c.files, c.locations, c.merge)
	if err != nil {
		return err
	}
	fresh.RecordSecrets(c.next.secrets)
	switch {
	case !fresh.Stale():
		return nil
	case !bytes.Equal(fresh.recorded, c.recorded) || !reflect.DeepEqual(fresh.Changes, c.Changes):
		return errOvertaken
	}
	return newAttempt(diskAt(f.root), fresh, contents).run()
}

func (c *Comparison) fileRefusals(force bool) []string {
	var reasons []string
	for _, change := range c.Changes {
		adoptable := change.Foreign && c.recorded == nil && bytes.HasPrefix(change.Old, []byte(generatedMark))
		switch {
		case change.obstacle != "":
			reasons = append(reasons, change.obstacle)
		case change.Foreign && !adoptable:
			reasons = append(reasons, change.Path+": is in the way, and croft does not own it; move it away")
		case adoptable && !force:
			reasons = append(reasons, change.Path+": looks generated, but "+RecordName+
				" is missing; restore that from git, or overwrite the file with --force")
		case change.Edited && !force:
			reasons = append(reasons, change.Path+": was edited by hand; "+
				"say it in croft.yaml (patches can change any object) if it should stay, "+
				"and discard the edit with --force")
		}
	}
	// One link can be in the way of many files.
	return slices.Compact(reasons)
}

// contents returns what to write, by path.
func (c *Comparison) contents() (map[string][]byte, error) {
	sealed, errs := make([][]byte, len(c.Changes)), make([]error, len(c.Changes))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, change := range c.Changes {
		if change.Sealed && change.Kind != Removed {
			group.Go(func() error {
				sealed[i], errs[i] = c.files[change.Path].Seal()
				return nil
			})
		}
	}
	_ = group.Wait() // errs is kept in order, so that the same failure is always reported
	contents := map[string][]byte{}
	for i, change := range c.Changes {
		switch {
		case errs[i] != nil:
			return nil, fmt.Errorf("encrypt %s: %w", change.Path, errs[i])
		case change.Kind == Removed:
		case change.Sealed:
			contents[change.Path] = sealed[i]
		default:
			contents[change.Path] = change.New
		}
	}
	return contents, nil
}
