package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backuplayout"
	"github.com/croft/croft/internal/plan"
)

// saveDump makes a snapshot of what a dump command prints. restic cannot tell the end of its input from a command
// that failed, or a croft that was killed, so the snapshot is partial until it is known not to be.
func (b Backups) saveDump(ctx context.Context, part Part, tags []string) error {
	c, ending := b.component(part), endingOf(part)
	source, sink := io.Pipe()
	dumped := make(chan error, 1)
	go func() {
		dumped <- b.runDump(ctx, c, part.Workload, io.MultiWriter(sink, ending))
		sink.Close()
	}()
	place := backuplayout.DumpPath(c, part.Workload)
	allTags := strings.Join(append(slices.Clone(tags), backuplayout.PartialTag), ",")
	saveErr := b.Target.Run(ctx, source, nil, "restic", "--quiet", "--retry-lock=5m", "backup",
		"--host="+c.Namespace, "--tag="+allTags, "--stdin", "--stdin-filename="+place)
	source.Close()
	switch dumpErr := <-dumped; {
	case exitCode(saveErr) == exitIncomplete && dumpErr == nil:
		return errors.New("its dump command printed nothing")
	case dumpErr != nil && (saveErr == nil || exitCode(saveErr) == exitIncomplete):
		return fmt.Errorf("its dump command failed: %w", dumpErr)
	case saveErr != nil:
		return errors.Join(saveErr, dumpErr)
	case ending.check() != nil:
		return fmt.Errorf("what its dump command printed %w", ending.check())
	}
	return b.changeRepository(ctx, "tag", "--remove="+backuplayout.PartialTag,
		"--host="+c.Namespace, "--tag="+allTags, "--path="+place)
}

// How long a dump command may print nothing before the user is told, and before it is ended.
const (
	silenceNotice = 30 * time.Second
	silenceLimit  = 15 * time.Minute
)

// runDump ends a command that hangs, which would hold up every other app's backup.
func (b Backups) runDump(ctx context.Context, c *plan.Component, workload string, stdout io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	notice := time.AfterFunc(silenceNotice, func() {
		b.say("Waiting for the dump command of %s, which is ended if it prints nothing for %v",
			c.WorkloadName(workload), silenceLimit)
	})
	defer notice.Stop()
	limit := time.AfterFunc(silenceLimit, func() { cancel(fmt.Errorf("it printed nothing for %v", silenceLimit)) })
	defer limit.Stop()
	watched := writerFunc(func(data []byte) (int, error) {
		notice.Stop()
		limit.Stop() // the time that restic takes is not the command's
		defer limit.Reset(silenceLimit)
		return stdout.Write(data)
	})
	dumper, _ := c.Dumper(workload)
	err := b.Target.RunInApp(ctx, c, workload, nil, watched, dumper.Dump...)
	return cmp.Or(context.Cause(ctx), err)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (b Backups) readDump(ctx context.Context, part Part, snapshot string) *io.PipeReader {
	place := backuplayout.DumpPath(b.component(part), part.Workload)
	return stream(func(stdout io.Writer) error {
		return b.Target.Run(ctx, nil, stdout, restic("dump", snapshot, place)...)
	})
}

// verifyDump reads all of a dump. Only the app could say more of it, unless it is of a kind that croft knows.
func (b Backups) verifyDump(ctx context.Context, choice Choice, outcome *Outcome) error {
	source := b.readDump(ctx, choice.Part, choice.From.ID)
	defer source.Close()
	dump := bufio.NewReader(source)
	read := func(w io.Writer) (err error) {
		outcome.Bytes, err = io.Copy(w, dump)
		return err
	}
	start, err := dump.Peek(len(backuplayout.SQLiteHeader))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(start) == 0:
		return errors.New("it is empty")
	case string(start) != backuplayout.SQLiteHeader:
		ending := endingOf(choice.Part)
		if err := read(ending); err != nil {
			return err
		}
		if err := ending.check(); err != nil {
			return fmt.Errorf("it %w", err)
		}
		return nil
	}
	err = checkSQLite(ctx, func(suffix string, w io.Writer) error {
		if suffix != "" {
			return nil
		}
		return read(w)
	})
	if err != nil {
		return fmt.Errorf("it %w", err)
	}
	return nil
}

// keepCurrentDump saves what a load is about to replace, and returns the name of its set. An app that is too broken
// to be dumped must still be restorable, so a failure is only a warning.
func (b Backups) keepCurrentDump(ctx context.Context, part Part) string {
	if b.ReadOnly != nil {
		return ""
	}
	b.say("Keeping a dump of %s as it is now", part.container())
	name, _ := newSet(backuplayout.ReplacedTag + "-" + part.container())
	tags := []string{backuplayout.SetTag + name, backuplayout.OnlyTag + part.Component, backuplayout.ReplacedTag}
	if err := b.saveDump(ctx, part, append(tags, b.Tags...)); err != nil {
		b.warn("what the load command of %s replaces will not be kept: %v", part.container(), err)
		return ""
	}
	return name
}

// replacedDumps lists the snapshots that keepCurrentDump has made, if they may be deleted.
func (b Backups) replacedDumps(ctx context.Context) ([]*Snapshot, error) {
	if b.ReadOnly != nil {
		return nil, nil //nolint:nilerr // what a restore has kept on the disk can still be discarded
	}
	all, err := b.snapshots(ctx)
	return slices.DeleteFunc(all, func(s *Snapshot) bool { return !s.has(backuplayout.ReplacedTag) }), err
}
