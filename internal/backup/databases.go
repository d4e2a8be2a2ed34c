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

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/backuplayout"
)

var (
	//go:embed exchange.sql
	exchangeSQL string
	//go:embed dropcopies.sql
	dropCopiesSQL string
)

// The ages of a part's data, which go in the names of its copies.
const (
	loaded   = "new"
	replaced = "old"
)

// scratchDatabase is at most 63 bytes long, which is PostgreSQL's limit.
func (b Backups) scratchDatabase(age, stamp string, p Part) string {
	return backuplayout.ScratchDatabases + age + "_" + stamp + "_" + b.database(p)
}

func (s *Session) databaseSwap(part Part) swap {
	return swap{
		Part: part, Live: s.database(part),
		Copy: s.scratchDatabase(loaded, s.stamp, part), Replaced: s.scratchDatabase(replaced, s.stamp, part),
	}
}

// psql prints no context with an error, which could be a row.
func psql(args ...string) []string {
	return append([]string{
		"psql", "--no-psqlrc", "--no-align", "--tuples-only",
		"--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse", "--dbname=postgres",
	}, args...)
}

// query runs a script with variables, each NAME=VALUE, and returns the lines that it prints.
func (b Backups) query(ctx context.Context, script string, variables ...string) ([]string, error) {
	args := []string{"--quiet"}
	for _, variable := range variables {
		args = append(args, "--set="+variable)
	}
	var out strings.Builder
	err := b.Target.Postgres(ctx, strings.NewReader(script), &out, psql(args...)...)
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' }), err
}

func (b Backups) databases(ctx context.Context, age string) ([]string, error) {
	return b.query(ctx, "SELECT datname FROM pg_database WHERE starts_with(datname, :'prefix') ORDER BY 1",
		"prefix="+backuplayout.ScratchDatabases+age+"_")
}

func (b Backups) dropDatabases(ctx context.Context, age string) error {
	_, err := b.query(ctx, dropCopiesSQL, "prefix="+backuplayout.ScratchDatabases+age+"_")
	return err
}

// loadDatabases reads a dump once, loads each part's section into a copy, and calls each with the outcome. That can be
// trusted only once it has returned them all, since a dump's end comes last.
func (s *Session) loadDatabases(ctx context.Context, from *Snapshot, parts []Part, each func(Outcome)) []Outcome {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go s.watchDisk(ctx, cancel)
	source := stream(func(stdout io.Writer) error {
		return s.Target.Run(ctx, nil, stdout, restic("dump", from.ID, backuplayout.DumpPath(s.server(), ""))...)
	})
	defer source.Close()

	outcomes := make([]Outcome, len(parts))
	for i, part := range parts {
		outcomes[i] = Outcome{Part: part, Err: errAbsent}
	}
	d, err := pgdump.Open(source)
	if err == nil {
		_, err = s.standIns(ctx, "create", d.Roles.Names)
	}
	for err == nil && d.Database != "" {
		i := slices.IndexFunc(parts, func(p Part) bool { return s.database(p) == d.Database })
		if i < 0 {
			err = d.Skip()
			continue
		}
		outcome := s.begin(parts[i], from)
		if err = cmp.Or(s.loadDatabase(ctx, d, &outcome), context.Cause(ctx)); err == nil {
			outcomes[i] = outcome.end()
			each(outcomes[i])
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, source)
	}
	if errors.Is(err, pgdump.ErrTruncated) {
		err = fmt.Errorf("%w; name an older one with --snapshot or --at", err)
	}
	if err != nil {
		err = fmt.Errorf("the snapshot %s: %w", from.ID, cmp.Or(context.Cause(ctx), err))
		for i, part := range parts {
			outcomes[i] = Outcome{Part: part, From: from, Err: err}
		}
	}
	return outcomes
}

// loadDatabase returns what is wrong with the dump, and puts what is wrong with this one database in the outcome.
func (s *Session) loadDatabase(ctx context.Context, d *pgdump.Dump, outcome *Outcome) error {
	outcome.roles, outcome.swap = d.Roles, s.databaseSwap(outcome.Part)
	var accepted []int64
	var finished bool
	tags := &lineWriter{each: func(line string) {
		number, isCopy := strings.CutPrefix(line, "COPY ")
		if count, err := strconv.ParseInt(number, 10, 64); isCopy && err == nil {
			accepted = append(accepted, count)
		}
		finished = line == pgdump.LastLine
	}}
	script, feed := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- s.Target.Postgres(ctx, script, tags, psql()...)
		script.Close()
	}()
	tenant := pgdump.Tenant{Role: outcome.swap.Live, Extensions: s.component(outcome.Part).Database.Extensions}
	copied, err := d.Copy(feed, outcome.swap.Copy, tenant)
	feed.Close()
	switch outcome.Err = <-ended; {
	case copied.Failed:
		outcome.Err = s.partialError(outcome.From, outcome.Part)
	case outcome.Err != nil:
		outcome.Err = fmt.Errorf("%w; --at chooses an earlier snapshot, "+
			"and docs/without-croft.md in croft's manual says how to load this one by hand", outcome.Err)
	case !finished || !slices.Equal(accepted, copied.Rows):
		outcome.Err = errors.New("the server did not take every row of the dump")
	}
	outcome.Tables = len(copied.Rows)
	for _, count := range copied.Rows {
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
