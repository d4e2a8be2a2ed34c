package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// A container's load command runs after the swaps, and perhaps by another croft. So a dump from outside the backups is
// first stored as a file on the platform, and so is the container's dump from before.

//go:embed load_dumps.sh
var dumpsScript string

func dumpsCommand(args ...string) []string {
	return append([]string{"sh", "-c", dumpsScript, "load"}, args...)
}

// dumpFiles calls one of the script's functions, and returns the lines that it prints.
func (b Backups) dumpFiles(ctx context.Context, stdin io.Reader, args ...string) ([]string, error) {
	var out strings.Builder
	err := b.Target.Postgres(ctx, stdin, &out, dumpsCommand(args...)...)
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' }), err
}

func (s *Session) dumpFile(age string, part Part) string {
	return age + "-" + s.stamp + "-" + part.container() + ".dump"
}

// saveDumpFile stores what write writes, if that is a whole dump, and returns its size.
func (b Backups) saveDumpFile(ctx context.Context, name string, write func(io.Writer) error) (int64, error) {
	var size int64
	ending := &ending{closed: map[string]bool{}}
	source, sink := io.Pipe()
	written := make(chan error, 1)
	go func() {
		written <- write(writerFunc(func(data []byte) (int, error) {
			size += int64(len(data))
			return io.MultiWriter(sink, ending).Write(data)
		}))
		sink.Close()
	}()
	stored, err := b.dumpFiles(ctx, source, "save", name)
	source.Close()
	switch err = cmp.Or(err, <-written); {
	case err != nil:
		return 0, err
	case size == 0:
		return 0, errors.New("it is empty")
	case ending.check() != nil:
		return 0, fmt.Errorf("it %w", ending.check())
	case strings.TrimSpace(strings.Join(stored, "")) != fmt.Sprint(size):
		return 0, fmt.Errorf("not all of its %d bytes were stored", size)
	}
	return size, nil
}

var (
	// gunzips matches a load command that expects gzip's output, and untars one that may.
	gunzips = regexp.MustCompile(`gzip|gunzip|zcat|pigz`)
	untars  = regexp.MustCompile(`\btar\b`)
)

// stageDump stores the dump that a container is to be given.
func (s *Session) stageDump(ctx context.Context, input Input, file io.Reader, outcome *Outcome) (err error) {
	dumper, _ := s.component(input.Part).Dumper(input.Workload)
	outcome.file = s.dumpFile(loaded, input.Part)
	outcome.Bytes, err = s.saveDumpFile(ctx, outcome.file, func(w io.Writer) error {
		return copyForCommand(w, bufio.NewReader(file), strings.Join(dumper.Load, " "))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", prose.OneLine(input.Name), err)
	}
	return nil
}

// copyForCommand writes a dump as a load command expects it. The exit code of one like gunzip | mariadb does not tell
// that gunzip has failed, so this refuses what gunzip would.
func copyForCommand(w io.Writer, file *bufio.Reader, command string) error {
	switch isCompressed := startsWith(file, gzipMark); {
	case isCompressed && (gunzips.MatchString(command) || untars.MatchString(command)):
		return copyWholeGzip(w, file)
	case gunzips.MatchString(command) && isKnownSQL(file):
		return errors.New("it is not compressed with gzip, as the load command expects; compress it first")
	}
	content, err := gunzip(file)
	if err != nil {
		return err
	}
	if isKnownSQL(content) {
		content = asText(content)
	}
	_, err = io.Copy(w, content)
	return err
}

// copyWholeGzip copies a compressed dump as it is, and fails if that or what it holds is cut short.
func copyWholeGzip(w io.Writer, file io.Reader) error {
	content, err := gunzip(bufio.NewReader(io.TeeReader(file, w)))
	if err != nil {
		return err
	}
	ending := &ending{closed: map[string]bool{}}
	size, err := io.Copy(ending, content)
	switch {
	case err != nil && !errors.Is(err, gzip.ErrHeader): // some tars pad their output
		return err
	case size == 0:
		return errors.New("it is empty")
	case ending.check() != nil:
		return fmt.Errorf("it %w", ending.check())
	}
	_, err = io.Copy(w, file)
	return err
}

// isKnownSQL reports whether a file starts as one of the dumps with [closingLines]. Any other may not be text.
func isKnownSQL(file *bufio.Reader) bool {
	start := startOf(asText(bufio.NewReader(bytes.NewReader(startOf(file)))))
	return (&ending{opening: start[:min(len(start), openingLength)]}).closingLine() != ""
}

// keepCurrentDumpFile is [Backups.keepCurrentDump] for a load from a file. It returns the path of the dump.
func (s *Session) keepCurrentDumpFile(ctx context.Context, part Part) string {
	s.say("Keeping a dump of %s as it is now", part.container())
	unfinished := s.dumpFile(loaded+"-former", part)
	_, err := s.saveDumpFile(ctx, unfinished, func(w io.Writer) error {
		return s.runDump(ctx, s.component(part), part.Workload, w)
	})
	var path []string
	if err == nil {
		path, err = s.dumpFiles(ctx, nil, "keep", unfinished, s.dumpFile(replaced, part))
	}
	if err != nil {
		s.warn("what the load command of %s replaces will not be kept: %v", part.container(), err)
	}
	return strings.Join(path, "")
}
