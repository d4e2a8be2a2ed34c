package pgdump

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/prose"
)

// A Foreign is SQL that croft has not dumped: the output of any pg_dump or pg_dumpall, or a script written by hand. It
// is read once, and yields the statements of one database without those about its owners and its server.
type Foreign struct {
	// Extensions lists those that it creates before anything else, which for a dump is all of them.
	Extensions []Extension
	// LeftOut counts the statements about roles, owners and grants that have been read so far.
	LeftOut int
	// Warnings says, each with its line, where the app may find something else than the file meant.
	Warnings []string
	// UserSchemas lists those that have their owner's name, by which that role found them with no search path set.
	UserSchemas []string

	in *scanner
	// wanted is the database to load. If it is empty, only one may have anything in it.
	wanted string
	// current is the one of the last \connect, and empty before any. filled lists those that have content.
	current string
	filled  []string
	// chosen is the one that is loaded, once hasChosen is set.
	chosen    string
	hasChosen bool
	// setup holds the current database's statements until it is known to be the one, and ready those that come next.
	setup, ready []item
	// settingLine is that of the last statement that gave a database a setting, since the last \connect.
	settingLine int
	// openDumps counts the opening comments whose closing ones have yet to come.
	openDumps int
	// isCluster is set for the output of pg_dumpall, and hasFailed once the file has been refused.
	isCluster, hasFailed bool
}

// An Extension is one that a file creates.
type Extension struct {
	// Schema is empty if the file names none.
	Name, Schema string
	Line         int
}

// OpenForeign reads as far as the last of the extensions. database may be empty.
func OpenForeign(text io.Reader, database string) (*Foreign, error) {
	f := &Foreign{in: newScanner(text), wanted: database}
	var head []item
	for isHead := true; isHead; {
		s, err := f.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		head = append(head, s)
		extension, isExtension := extensionIn(s)
		if isExtension {
			f.Extensions = append(f.Extensions, extension)
		}
		isHead = isExtension || s.is(anySchema) || s.is(beforeExtensions) || purposeOf(s.statement) == forSetup
	}
	f.ready = append(head, f.ready...)
	return f, nil
}

func extensionIn(s item) (extension Extension, found bool) {
	name := s.find(anyExtension)
	if name == nil {
		return extension, false
	}
	extension = Extension{Name: nameOf(name[1]), Line: s.line}
	if schema := s.find(inSchema); schema != nil {
		extension.Schema = nameOf(schema[0])
	}
	return extension, true
}

// next returns the next statement to run, and io.EOF at the end of a file that is whole. The caller has to read the
// rows of a COPY.
func (f *Foreign) next() (item, error) {
	for len(f.ready) == 0 {
		found, err := f.in.next()
		switch {
		case errors.Is(err, io.EOF):
			err = f.end()
		case err != nil:
		case found.kind == commentItem:
			err = f.noteComment(found)
		case found.kind == commandItem:
			err = f.obey(found)
		default:
			err = f.sort(found)
			f.noteUserSchema(found)
		}
		if err != nil {
			f.hasFailed = true
			return item{}, err
		}
	}
	s := f.ready[0]
	f.ready = f.ready[1:]
	return s, nil
}

// end returns io.EOF if the file is whole, and has had the one database that it has to have.
func (f *Foreign) end() error {
	switch {
	case f.openDumps > 0:
		return fmt.Errorf(`%w, since it lacks pg_dump's closing comment, "dump complete"; make it again`, ErrTruncated)
	case len(f.filled) == 0:
		return errors.New("there is nothing in it to load; check that the dump worked, and was of the app's database")
	case !f.hasChosen && slices.Equal(f.filled, []string{""}):
		return errors.New("it names no database, so leave out --from-database")
	case !f.hasChosen:
		return fmt.Errorf("it has nothing in a database %q, but only in %s", f.wanted, f.listFilled())
	}
	return io.EOF
}

func (f *Foreign) listFilled() string {
	var names []string
	for _, name := range f.filled {
		if name == "" {
			names = append(names, "one with no name")
		} else {
			names = append(names, fmt.Sprintf("%q", name))
		}
	}
	return prose.List(names)
}

var mySQLHeading = regexp.MustCompile(`^-- (?:MySQL|MariaDB|phpMyAdmin SQL) [Dd]ump`)

func (f *Foreign) noteComment(comment item) error {
	switch comment.text {
	case "-- PostgreSQL database cluster dump":
		f.openDumps, f.isCluster = f.openDumps+1, true
	case "-- PostgreSQL database dump":
		f.openDumps++
	case "-- PostgreSQL database cluster dump complete", "-- PostgreSQL database dump complete":
		f.openDumps = max(f.openDumps-1, 0)
	}
	if len(f.filled) == 0 && mySQLHeading.MatchString(comment.text) {
		return LineError{comment.line, ErrMySQL}
	}
	return nil
}

// These are all the commands that pg_dump and pg_dumpall print. None reaches psql.
var (
	needlessCommand = regexp.MustCompile(`^\\(?:(?:un)?restrict [A-Za-z0-9]+|encoding SQL_ASCII)$`)
	plainConnect    = regexp.MustCompile(`^\\connect ([\w.]+|"(?:[^"]|"")+")$`)
	quotedConnect   = regexp.MustCompile(`^\\connect -reuse-previous=on "dbname=(?:([\w.]+)|'((?:[^'\\]|\\.)+)')"$`)
	unescapeName    = strings.NewReplacer(`""`, `"`, `\'`, `'`, `\\`, `\`)
)

func (f *Foreign) obey(command item) error {
	plain, quoted := plainConnect.FindStringSubmatch(command.text), quotedConnect.FindStringSubmatch(command.text)
	switch {
	case needlessCommand.MatchString(command.text):
		return nil
	case plain != nil:
		f.current = unquote(plain[1])
	case quoted != nil:
		f.current = unescapeName.Replace(quoted[1] + quoted[2])
	default:
		return refuseCommand(command)
	}
	// A dump sets all that it depends on itself.
	if f.settingLine > 0 && f.openDumps == 0 {
		f.warn(f.settingLine, "gives a database a setting, which is not in force while the file is loaded; "+
			"if the statements after it need that, add a SET")
	}
	// The session's settings end here, and the databases' stay.
	f.setup = slices.DeleteFunc(f.setup, func(s item) bool { return !s.is(databaseSetting) })
	f.settingLine = 0
	return nil
}

func (f *Foreign) warn(line int, text string) {
	f.Warnings = append(f.Warnings, fmt.Sprintf("line %d %s", line, text))
}

func (f *Foreign) isInChosen() bool { return f.hasChosen && f.current == f.chosen }

// setsAnother reports whether a statement gives a setting to a database that is not the chosen one.
func (f *Foreign) setsAnother(s item) bool {
	name := s.find(databaseSetting)
	return name != nil && f.chosen != "" && nameOf(name[0]) != f.chosen
}

func (f *Foreign) noteUserSchema(s item) {
	if names := s.find(schemaOwner); names != nil && f.isInChosen() && nameOf(names[0]) == nameOf(names[1]) {
		f.UserSchemas = append(f.UserSchemas, nameOf(names[0]))
	}
}

// sort makes a statement ready to run, keeps it for later, or leaves it out.
func (f *Foreign) sort(s item) error {
	if err := f.follow(s); err != nil {
		return LineError{s.line, err}
	}
	purpose, isFilled := purposeOf(s.statement), slices.Contains(f.filled, f.current)
	isCleaning := !isFilled && (purpose == forCleaning || f.openDumps > 0 && s.is(blanksView))
	switch {
	case purpose == forRoles:
		if f.LeftOut++; s.is(roleSearchPath) {
			f.warn(s.line, "gives a role a search path, and is left out; if the app needs that, "+
				"write it as ALTER DATABASE, and load the file again")
		}
	case purpose == forServer, isCleaning:
	case s.is(databaseSetting):
		f.sortSetting(s)
	case f.isInChosen():
		f.ready = append(f.ready, s)
	case purpose == forSetup:
		f.setup = append(f.setup, s)
	default:
		return f.sortContent(s, isFilled)
	}
	return nil
}

// sortSetting takes a statement that gives a database a setting, which it can do from any other.
func (f *Foreign) sortSetting(s item) {
	switch f.settingLine = s.line; {
	case !f.hasChosen:
		f.setup = append(f.setup, s)
	case !f.setsAnother(s):
		f.ready = append(f.ready, s)
	case f.isInChosen():
		f.warn(s.line, fmt.Sprintf("gives another database than %q a setting, and is left out; "+
			"if the app needs it, write that name there, and load the file again", f.chosen))
	}
}

// sortContent takes a statement that fills a database which has not been chosen.
func (f *Foreign) sortContent(s item, isFilled bool) error {
	if !isFilled {
		f.filled = append(f.filled, f.current)
	}
	if !f.hasChosen && (f.wanted == "" || f.wanted == f.current) {
		f.chosen, f.hasChosen = f.current, true
		f.ready, f.setup = append(slices.DeleteFunc(f.setup, f.setsAnother), s), nil
		return nil
	}
	if err := f.skipRows(s); err != nil {
		return err
	}
	if isSecond := f.wanted == "" && len(f.filled) == 2 && !isFilled; isSecond {
		_ = f.skipRest() // it is read only for the names of the others
		return LineError{s.line, severalError(f.listFilled())}
	}
	return nil
}

// A severalError lists the databases of a file that has more than one.
type severalError string

func (e severalError) Error() string {
	return "here a second database begins, and the file has " + string(e) + "; choose one with --from-database NAME"
}

func (f *Foreign) skipRows(s item) (err error) {
	if s.is(rowsFollow) {
		_, err = f.in.rows(io.Discard, func() {})
	}
	return err
}

func (f *Foreign) skipRest() error {
	for {
		s, err := f.next()
		if err == nil {
			err = f.skipRows(s)
		}
		if err != nil {
			return err
		}
	}
}

// CheckChoice is for a load that has failed, perhaps in the wrong database. It reads the rest of a dump of a whole
// server, and fails if the user has to choose among its databases.
func (f *Foreign) CheckChoice() error {
	if !f.isCluster || f.wanted != "" || f.hasFailed {
		return nil
	}
	err := f.skipRest()
	if _, areSeveral := errors.AsType[severalError](err); areSeveral {
		return err
	}
	return nil
}

var (
	// complaint matches what docker exec -t mixes into a dump.
	complaint = regexp.MustCompile(`^PG_DUMP(?:ALL)?: `)
	isOff     = regexp.MustCompile(`(?i)^'?(?:off?|f|false|n|no|0)'?$`)
)

// follow notes what changes how the rest of the file has to be read.
func (f *Foreign) follow(s item) error {
	switch setting := s.find(lexicalSetting); {
	case s.is(complaint):
		return errors.New("a message of pg_dump's is mixed into the dump; make it again, with docker compose exec -T")
	case setting == nil:
	case strings.EqualFold(setting[0], "standard_conforming_strings"):
		f.in.backslashesEscape = isOff.MatchString(setting[1])
	case clientOnlyEncoding.MatchString(setting[1]):
		return errors.New("in this encoding, text cannot be told from commands; make the dump with --encoding=UTF8")
	}
	return nil
}
