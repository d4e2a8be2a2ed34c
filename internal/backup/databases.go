package backup

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/backuplayout"
)

//go:embed exchange.sql
var exchangeSQL string

// The ages of a part's data, which go in the names of its copies.
const (
	loaded   = "new"
	replaced = "old"
)

// scratchDatabase is at most 63 bytes long, which is PostgreSQL's limit.
func (b Backups) scratchDatabase(age, stamp string, p Part) string {
	return backuplayout.ScratchDatabases + age + "_" + stamp + "_" + b.database(p)
}

func (b Backups) database(p Part) string { return b.Graph.Component(p.Component).DatabaseName() }

// psql prints no context with an error, which could be a row.
func psql(args ...string) []string {
	return append([]string{
		"psql", "--no-psqlrc", "--no-align", "--tuples-only",
		"--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", "--dbname=postgres",
	}, args...)
}

// query runs a script with variables, each NAME=VALUE, and returns the words that it prints.
func (b Backups) query(ctx context.Context, script string, variables ...string) ([]string, error) {
	args := []string{"--quiet"}
	for _, variable := range variables {
		args = append(args, "--set="+variable)
	}
	var out strings.Builder
	err := b.Target.Postgres(ctx, strings.NewReader(script), &out, psql(args...)...)
	return strings.Fields(out.String()), err
}

func (b Backups) databases(ctx context.Context, age string) ([]string, error) {
	return b.query(ctx, "SELECT datname FROM pg_database WHERE starts_with(datname, :'prefix') ORDER BY 1",
		"prefix="+backuplayout.ScratchDatabases+age+"_")
}

func (b Backups) dropDatabases(ctx context.Context, age string) error {
	_, err := b.query(ctx, `SELECT format('DROP DATABASE %I WITH (FORCE)', datname) `+
		`FROM pg_database WHERE starts_with(datname, :'prefix') \gexec`,
		"prefix="+backuplayout.ScratchDatabases+age+"_")
	return err
}

// errAbsent is the outcome for a part that no snapshot has, as when its app is newer than they are.
var errAbsent = errors.New("no snapshot holds it")

// loadDatabases reads the dump once, loads each part's section into a copy, and calls done with the outcome. An error
// from done ends it. The copies can be trusted only if it returns nil, since a dump's end comes last.
func (b Backups) loadDatabases(
	ctx context.Context, from Snapshot, parts []Part, stamp string, done func(Outcome) error,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go b.watchDisk(ctx, cancel)
	source, sink := io.Pipe()
	defer source.Close()
	go func() {
		command := restic("dump", from.ID, backuplayout.DumpPath(b.server()))
		sink.CloseWithError(b.Target.Run(ctx, b.server(), sink, command...))
	}()

	d, err := openDump(source)
	for parts = slices.Clone(parts); err == nil && d.Database != ""; {
		i := slices.IndexFunc(parts, func(p Part) bool { return b.database(p) == d.Database })
		if i < 0 {
			err = d.Skip()
			continue
		}
		outcome := b.begin(parts[i], from)
		scratch := b.scratchDatabase(loaded, stamp, parts[i])
		err = cmp.Or(b.loadDatabase(ctx, d, scratch, &outcome), context.Cause(ctx))
		if err == nil {
			if err := done(outcome.end()); err != nil {
				return err
			}
			parts = slices.Delete(parts, i, i+1)
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, source)
	}
	if err != nil {
		return fmt.Errorf("the snapshot %s: %w", from.ID, cmp.Or(context.Cause(ctx), err))
	}
	for _, part := range parts {
		if err := done(Outcome{Part: part, Err: errAbsent}); err != nil {
			return err
		}
	}
	return nil
}

// loadDatabase returns what is wrong with the dump, and puts what is wrong with this one database in the outcome.
func (b Backups) loadDatabase(ctx context.Context, d *dump, name string, outcome *Outcome) error {
	const last = "croft: loaded"
	var accepted []int64
	var finished bool
	tags := &lineWriter{each: func(line string) {
		number, isCopy := strings.CutPrefix(line, "COPY ")
		if count, err := strconv.ParseInt(number, 10, 64); isCopy && err == nil {
			accepted = append(accepted, count)
		}
		finished = line == last
	}}
	script, feed := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- b.Target.Postgres(ctx, script, tags, psql()...)
		script.Close()
	}()
	rows, err := d.Copy(feed, name)
	if err == nil {
		_, _ = fmt.Fprintf(feed, "\\echo '%s'\n", last) // if psql has gone, it says why
	}
	feed.Close()
	if outcome.Err = <-ended; outcome.Err == nil && (!finished || !slices.Equal(accepted, rows)) {
		outcome.Err = errors.New("the server did not take every row of the dump")
	}
	outcome.Tables = len(rows)
	for _, count := range rows {
		outcome.Rows += count
	}
	return err
}

// exchangeDatabases tries again, because a connection can slip in between the end of the others and the rename.
func (b Backups) exchangeDatabases(ctx context.Context, from, to, aside string) (err error) {
	for range 3 {
		if _, err = b.query(ctx, exchangeSQL, "from="+from, "to="+to, "aside="+aside); err == nil {
			break
		}
	}
	return err
}
