package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/health"
)

// attempt runs the process once, and returns when nothing of it is left. Unless ctx has ended, the error says why.
func (u *unit) attempt(ctx context.Context) (readyFor time.Duration, err error) {
	s, p, began := u.supervisor, u.current(), time.Now()
	out, err := s.spawner.openOutput(p.Name, s.output)
	if err != nil {
		return 0, err
	}
	readyFor, err = u.live(ctx, p, out.writer)
	u.update(func() {
		u.pid = 0
		if u.state == health.Ready {
			u.state = health.Starting
		}
	})
	out.close()
	return readyFor, s.withLikelyCause(err, p.Name, began)
}

// withLikelyCause adds to a process's failure the line of its last words that may explain it.
func (s *Supervisor) withLikelyCause(err error, name string, began time.Time) error {
	// What a program printed while it worked says nothing about why it was killed.
	if exit, ok := errors.AsType[*exitError](err); ok && exit.killed() {
		return err
	}
	if line := likelyCause(s.output.Last(name, began, 20)); line != "" {
		return fmt.Errorf("%w: %s", err, line)
	}
	return err
}

// prepareFolders writes the process's files afresh, and gives it its folders.
func (s *Supervisor) prepareFolders(p Process) error {
	if err := os.RemoveAll(p.Folder); err != nil {
		return err
	}
	if err := s.writeFiles(p, func(File) bool { return true }); err != nil {
		return err
	}
	return s.spawner.reclaim(p.Reclaim)
}

func (u *unit) live(ctx context.Context, p Process, out *os.File) (readyFor time.Duration, err error) {
	s := u.supervisor
	if err := s.prepareFolders(p); err != nil {
		return 0, err
	}
	if err := u.runSteps(ctx, p, p.Init, out); err != nil {
		return 0, err
	}
	c, err := s.startProgram(p, out)
	if err != nil {
		return 0, err
	}
	defer c.stop()
	u.update(func() { u.pid = c.pid })
	started := "started"
	if c.pid != 0 { // a container that has ended at once has none
		started += fmt.Sprintf(" with pid %d", c.pid)
	}
	s.output.Note(p.Name, "info", started)

	// alive ends with the program's exit as its cause.
	alive, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		<-c.exited
		cancel(c.err)
	}()
	for {
		switch err := u.prepare(alive, p, out); {
		case alive.Err() != nil:
			return 0, context.Cause(alive)
		case errors.Is(err, errReloaded):
		case err != nil:
			return 0, err
		default:
			since := time.Now()
			select {
			case <-alive.Done():
				return time.Since(since), context.Cause(alive)
			case <-u.reloaded:
			}
		}
		p = u.current()
		if err := s.writeFiles(p, func(f File) bool { return f.Live }); err != nil {
			return 0, err
		}
		if p.Container == nil {
			continue
		}
		if err := s.spawner.engine.Rewire(ctx, *p.Container); err != nil && alive.Err() == nil {
			return 0, err
		}
	}
}

// prepare takes a running program to Ready.
func (u *unit) prepare(ctx context.Context, p Process, out *os.File) error {
	if err := u.awaitProbe(ctx, p); err != nil {
		return err
	}
	p, err := u.supervisor.forSetup(p)
	if err != nil {
		return err
	}
	if err := u.runSteps(ctx, p, p.Setup, out); err != nil {
		return err
	}
	u.update(func() {
		if len(u.reloaded) == 0 {
			u.state, u.reason = health.Ready, ""
		}
	})
	return nil
}

// runSteps gives the steps as long as the program itself has to start.
func (u *unit) runSteps(ctx context.Context, p Process, steps []Step, out *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, p.Start)
	defer cancel()
	err := u.supervisor.spawner.runSteps(ctx, p, steps, out)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return tooSlow(p, err)
	}
	return err
}

// writeFiles leaves the files readable by the process's user, but not its to change.
func (s *Supervisor) writeFiles(p Process, wanted func(File) bool) error {
	for _, file := range p.Files {
		if !wanted(file) {
			continue
		}
		path := filepath.Join(p.Folder, file.Path)
		if err := s.makeFolders(p.Folder, filepath.Dir(path)); err != nil {
			return err
		}
		if err := s.writeFile(path, file.Content); err != nil {
			return fmt.Errorf("write %s: %w", path, err)
		}
	}
	return nil
}

func (s *Supervisor) writeFile(path string, content []byte) error {
	pending, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o640))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // there is nothing to clean up after a success
	if _, err := pending.Write(content); err != nil {
		return err
	}
	if err := pending.Chown(-1, s.spawner.group()); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// makeFolders makes dir and its parents, up to and including top.
func (s *Supervisor) makeFolders(top, dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for ; len(dir) >= len(top); dir = filepath.Dir(dir) {
		if err := errors.Join(os.Chmod(dir, 0o750), os.Chown(dir, -1, s.spawner.group())); err != nil {
			return err
		}
	}
	return nil
}

// complaints match the lines that may say why a program failed, the likeliest first.
var complaints = []*regexp.Regexp{
	regexp.MustCompile(`^runc create failed`), // Podman's own error follows it, and says less
	regexp.MustCompile(`(?i)\b(fatal|panic)\b`),
	regexp.MustCompile(`(?i)\berr(or)?\b|(Error|Exception):`),
	regexp.MustCompile(`(?i)\b(failed|cannot|unable)\b`),
	regexp.MustCompile(`\S`),
}

// likelyCause picks the line to quote from a program's last words.
func likelyCause(lines []string) string {
	for _, complaint := range complaints {
		for _, line := range slices.Backward(lines) {
			if complaint.MatchString(line) {
				return fmt.Sprintf("%.300s", strings.Join(strings.Fields(line), " "))
			}
		}
	}
	return ""
}
