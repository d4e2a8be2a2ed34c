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

// A load is a dump that an app's own command has to read.
type load struct {
	Part
	Snapshot string
	// Replaced names the set with the app's dump from before the restore, if there is one.
	Replaced string `json:",omitempty"`
}

// saveDump makes a snapshot of what c's dump command prints. restic cannot tell the end of its input from a command
// that failed, or a croft that was killed, so the snapshot is partial until it is known not to be.
func (b Backups) saveDump(ctx context.Context, c *plan.Component, tags []string) error {
	source, sink := io.Pipe()
	dumped := make(chan error, 1)
	go func() {
		dumped <- b.runDump(ctx, c, sink)
		sink.Close()
	}()
	place, allTags := backuplayout.DumpPath(c), strings.Join(append(slices.Clone(tags), backuplayout.PartialTag), ",")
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
func (b Backups) runDump(ctx context.Context, c *plan.Component, stdout io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	notice := time.AfterFunc(silenceNotice, func() {
		b.say("Waiting for the dump command of %s, which is ended if it prints nothing for %v", c.Name, silenceLimit)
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
	err := b.Target.RunInApp(ctx, c, nil, watched, c.Consistency.Dump...)
	return cmp.Or(context.Cause(ctx), err)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func (b Backups) readDump(ctx context.Context, l load) *io.PipeReader {
	return stream(func(stdout io.Writer) error {
		return b.Target.Run(ctx, nil, stdout, restic("dump", l.Snapshot, backuplayout.DumpPath(b.component(l.Part)))...)
	})
}

// verifyDump reads all of a dump. Only the app could say more of it, unless it is an SQLite database.
func (b Backups) verifyDump(ctx context.Context, choice Choice, outcome *Outcome) error {
	source := b.readDump(ctx, load{Part: choice.Part, Snapshot: choice.From.ID})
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
		return read(io.Discard)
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
func (b Backups) keepCurrentDump(ctx context.Context, c *plan.Component) string {
	b.say("Keeping a dump of %s as it is now", c.Name)
	name, _ := newSet(backuplayout.ReplacedTag + "-" + c.Name)
	tags := []string{backuplayout.SetTag + name, backuplayout.OnlyTag + c.Name, backuplayout.ReplacedTag}
	if err := b.saveDump(ctx, c, tags); err != nil {
		b.warn("what the load command of %s replaces will not be kept: %v", c.Name, err)
		return ""
	}
	return name
}

// loadDump runs an app's load command, and then restarts the app, which may have the old data open or in memory.
func (b Backups) loadDump(ctx context.Context, l load) error {
	c := b.component(l.Part)
	if !c.Dumps() {
		return fmt.Errorf("%s no longer has a load command, so its dump was not loaded", c.Name)
	}
	b.say("Loading %s", l.Part)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	source := b.readDump(ctx, l)
	defer source.Close()
	// The command must not take a failure to read for the dump's end.
	input := stream(func(stdin io.Writer) error {
		_, err := io.Copy(stdin, source)
		if err != nil && !errors.Is(err, io.ErrClosedPipe) {
			cancel(err)
		}
		return err
	})
	defer input.Close()
	err := b.Target.RunInApp(ctx, c, input, nil, c.Consistency.Load...)
	if err = cmp.Or(context.Cause(ctx), err); err == nil {
		b.say("Restarting %s", c.Name)
		return errors.Join(b.Target.Hold(ctx, []*plan.Component{c}), b.Target.Release(ctx))
	}
	advice := fmt.Sprintf("to try again: croft backup restore %s --dump --snapshot %s", c.Name, l.Snapshot)
	if l.Replaced != "" {
		advice += "; to go back, give --snapshot " + l.Replaced + " instead"
	}
	return fmt.Errorf("the load command of %s failed, and may have done part of its work: %w; %s", c.Name, err, advice)
}

// replacedDumps lists the snapshots that keepCurrentDump has made.
func (b Backups) replacedDumps(ctx context.Context) ([]*Snapshot, error) {
	all, err := b.snapshots(ctx)
	return slices.DeleteFunc(all, func(s *Snapshot) bool { return !s.has(backuplayout.ReplacedTag) }), err
}
