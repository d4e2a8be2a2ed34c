package backup

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

var (
	//go:embed load_begin.sql
	loadBeginSQL string
	//go:embed load_end.sql
	loadEndSQL string
)

// loadSQL makes a copy of a database from a file. The superuser makes it empty, and tidies up afterwards. The file
// itself goes to another psql, which never has a connection but the tenant's, and never takes a command.
func (s *Session) loadSQL(ctx context.Context, input Input, file io.Reader, outcome *Outcome) error {
	name := prose.OneLine(input.Name)
	content, err := gunzip(bufio.NewReader(file))
	if err != nil {
		return s.placeError(name, input.Part, err)
	}
	if isArchive(content) {
		archive := content
		converted := stream(func(w io.Writer) error { return s.Target.Postgres(ctx, archive, w, pgRestore...) })
		defer converted.Close()
		content, name = bufio.NewReader(readerFunc(func(data []byte) (int, error) {
			length, err := converted.Read(data)
			return length, explainPgRestore(err)
		})), name+", as SQL"
	}
	if isUTF16(content) {
		s.warn("%s is UTF-16, as from PowerShell's >, which may have garbled letters beyond ASCII; "+
			"check some, or have pg_dump write the file itself with --file", name)
	}
	err = checkIsText(content)
	if err == nil {
		err = s.loadText(ctx, input, asText(content), outcome)
	}
	return s.placeError(name, input.Part, err)
}

// pgRestore prints an archive as SQL, with the settings of its database. It connects to nothing.
var pgRestore = []string{"pg_restore", "--create", "--file=-"}

func explainPgRestore(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("the server's pg_restore cannot read it: %w; "+
		"if it is whole, convert it where it was made, with: pg_restore --file=dump.sql ARCHIVE", err)
}

// placeError puts a file's name and line before what is wrong with it.
func (b Backups) placeError(name string, part Part, err error) error {
	if at, hasLine := errors.AsType[pgdump.LineError](err); hasLine {
		name, err = fmt.Sprintf("%s:%d", name, at.Line), at.Err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, pgdump.ErrMySQL):
		return fmt.Errorf("%s: %w; give the app such a service with a backup.load command, and name it as %s.SERVICE",
			name, err, part.Component)
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (s *Session) loadText(ctx context.Context, input Input, text io.Reader, outcome *Outcome) error {
	file, err := pgdump.OpenForeign(text, input.Database)
	if err != nil {
		return err
	}
	outcome.swap = s.databaseSwap(input.Part)
	if err := s.fillCopy(ctx, file, outcome); err != nil {
		return cmp.Or(file.CheckChoice(), err)
	}
	if outcome.Tables, err = s.closeCopy(ctx, outcome.swap); err != nil {
		return err
	}
	if outcome.Tables == 0 {
		return errors.New("it makes no table; check that it is a dump of the app's database")
	}
	if file.LeftOut > 0 {
		s.say("Left out %s about roles, owners and grants, since all belongs to %s now",
			prose.Count(file.LeftOut, "statement"), outcome.swap.Live)
	}
	for _, warning := range file.Warnings {
		s.warn("%s", warning)
	}
	for _, schema := range file.UserSchemas {
		if schema != outcome.swap.Live {
			s.warn("the schema %q has its former owner's name, so the app may no longer find its tables; if so, "+
				"add an ALTER DATABASE that puts it in the search_path, and load the file again", schema)
		}
	}
	return nil
}

func (s *Session) fillCopy(ctx context.Context, file *pgdump.Foreign, outcome *Outcome) error {
	check, err := s.extensionCheck(ctx, s.component(outcome.Part))
	if err != nil {
		return err
	}
	if err := check(file.Extensions...); err != nil {
		return err
	}
	password := rand.Text()
	if err := s.openCopy(ctx, outcome.swap, password, file.Extensions); err != nil {
		return fmt.Errorf("make an empty database: %w", err)
	}

	var copied, inserted int64
	var finished bool
	tags := &lineWriter{each: func(line string) {
		copied, inserted = copied+countIn(line, "COPY "), inserted+countIn(line, "INSERT 0 ")
		finished = line == pgdump.LastLine
	}}
	script, feed := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		input := io.MultiReader(strings.NewReader(password+"\n"), script)
		ended <- s.Target.Postgres(ctx, input, tags, psqlAsTenant(outcome.swap)...)
		script.CloseWithError(errPsqlEnded)
	}()
	rows, err := file.WriteScript(feed, outcome.swap.Copy, func(e pgdump.Extension) error { return check(e) })
	feed.Close()
	switch psqlErr := <-ended; {
	case err != nil && !errors.Is(err, errPsqlEnded):
		return err
	case psqlErr != nil:
		return explainPsql(psqlErr)
	case !finished || copied < rows:
		return errors.New("the server did not take all of it")
	}
	outcome.Rows = copied + inserted
	return nil
}

var errPsqlEnded = errors.New("psql has ended")

// countIn returns the number in a line by which psql reports one kind of statement, and 0 for any other line.
func countIn(line, tag string) int64 {
	number, found := strings.CutPrefix(line, tag)
	if !found {
		return 0
	}
	count, _ := strconv.ParseInt(number, 10, 64)
	return count
}

// psqlAsTenant reads a password, and then a script. The key that would let the script give psql a command is not in it.
//
// The role that logs in has the copy's name, which is what lets it in. What is committed later, such as the journal,
// takes the script's statements to the disk too, so none has to wait for that.
func psqlAsTenant(w swap) []string {
	login := fmt.Sprintf("--dbname=host=127.0.0.1 sslmode=disable dbname=%s user=%[1]s client_encoding=UTF8 "+
		"options='-c role=%s -c synchronous_commit=off -c client_min_messages=error'", w.Copy, w.Live)
	withPassword := []string{"sh", "-c", `read -r PGPASSWORD && export PGPASSWORD && exec "$@"`, "load"}
	return append(withPassword, psql(login, "--no-password", `--command=\restrict `+rand.Text(), "--file=-")...)
}

var (
	psqlComplaint = regexp.MustCompile(`(?m)^psql:<stdin>:(\d+): (?:ERROR: +|error: )(.*?)(?: \(exit status \d+\))?$`)
	needsMore     = regexp.MustCompile(`permission denied|must be (?:superuser|owner)|^role .* does not exist`)
)

// explainPsql finds the line of the file in psql's error. It is the last one of a statement, or of a COPY's rows.
func explainPsql(err error) error {
	complaint := psqlComplaint.FindStringSubmatch(err.Error())
	if complaint == nil {
		return err
	}
	line, _ := strconv.Atoi(complaint[1]) // it is all digits
	reason := prose.OneLine(complaint[2])
	switch {
	case reason == pgdump.OpenTransaction:
		return errors.New("it ends inside a transaction, so it is truncated or lacks its COMMIT")
	case needsMore.MatchString(reason):
		reason += "; the file runs as the app's own role, so change or take out the statement that ends here"
	}
	return pgdump.LineError{Line: line, Err: errors.New(reason)}
}

// extensionCheck returns a function that fails unless c's database can have some extensions.
func (b Backups) extensionCheck(ctx context.Context, c *plan.Component) (func(...pgdump.Extension) error, error) {
	const list = `SELECT name || ' ' || (trusted OR NOT superuser) FROM pg_available_extensions
		JOIN pg_available_extension_versions USING (name) WHERE version = default_version`
	available, err := b.query(ctx, list)
	return func(extensions ...pgdump.Extension) error {
		var unlisted []string
		var line int
		for _, e := range extensions {
			switch {
			case slices.Contains(available, e.Name+" true"):
			case !slices.Contains(available, e.Name+" false"):
				return pgdump.LineError{Line: e.Line, Err: fmt.Errorf("this PostgreSQL has no extension %q; "+
					"keep the database as a service of the app or, for a cluster, set postgres.image to one that "+
					"has it and list it in apps.%s.database.extensions", e.Name, c.Name)}
			case !slices.Contains(c.Database.Extensions, e.Name):
				unlisted, line = append(unlisted, e.Name), cmp.Or(line, e.Line)
			}
		}
		if unlisted == nil {
			return nil
		}
		return pgdump.LineError{Line: line, Err: fmt.Errorf("only the platform may create %s; in croft.yaml, "+
			"set apps.%s.database.extensions to [%s], apply that, and load the file again",
			prose.List(unlisted), c.Name, strings.Join(slices.Concat(c.Database.Extensions, unlisted), ", "))}
	}, err
}

// openCopy makes the copy, with the extensions that croft.yaml lists, and the role by which it is filled.
func (b Backups) openCopy(ctx context.Context, w swap, password string, inFile []pgdump.Extension) error {
	c, listed := b.component(w.Part), []pgdump.Extension{}
	for _, name := range c.Database.Extensions {
		extension := pgdump.Extension{Name: name}
		if i := slices.IndexFunc(inFile, func(e pgdump.Extension) bool { return e.Name == name }); i >= 0 {
			extension = inFile[i]
		}
		listed = append(listed, extension)
	}
	extensions, _ := json.Marshal(listed) // strings and numbers always encode
	_, err := b.query(ctx, `\set password `+password+"\n"+loadBeginSQL, "copy="+w.Copy, "tenant="+w.Live,
		"extensions="+string(extensions), "locale="+cmp.Or(b.Graph.DatabaseLocale(c), plan.ServerLocale))
	return err
}

// closeCopy returns the number of the copy's tables.
func (b Backups) closeCopy(ctx context.Context, w swap) (int, error) {
	// These outrank the settings that the file may have given its database, so that no name leads to its code.
	const options = "-c search_path=pg_catalog,pg_temp -c role=none -c local_preload_libraries= " +
		"-c default_transaction_read_only=off -c statement_timeout=0"
	connect := fmt.Sprintf("\\connect -reuse-previous=on \"dbname=%s options='%s'\"\n", w.Copy, options)
	lines, err := b.query(ctx, connect+loadEndSQL, "copy="+w.Copy, "tenant="+w.Live)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.Join(lines, ""))
}
