package pgdump

import (
	"bufio"
	"crypto/rand"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	//go:embed searchpath.sql
	searchPathSQL string
	//go:embed pin.sql
	pinSQL string
	//go:embed guard.sql
	guardSQL string
	//go:embed unpin.sql
	unpinSQL string
)

const emptySearchPath = "SELECT pg_catalog.set_config('search_path', '', false);\n"

// A connection is who psql is connected as.
type connection int

const (
	// toServer is the superuser's first connection, which is not to the copy.
	toServer connection = iota
	// outdated is any connection that has to be made again, so that the database's own settings take effect.
	outdated
	asSuperuser
	asTenant
)

// A script is the input of psql, which starts as the superuser.
//
// A tenant's function can undo a SET ROLE, so the tenant's part runs over a connection of its own. That is made by a
// role that exists only for the load, and has no right but to become the tenant. It has the copy's name, which is what
// lets it in, and it does not count towards the tenant's limit of connections.
type script struct {
	out          *bufio.Writer
	copy, tenant string
	// key keeps psql from taking any of the dump's text for one of its own commands.
	key, password string

	connection connection
	// settings are the dump's, which each new connection needs again.
	settings []string
	// widenPath is the SQL that gives the tenant its search path, and seesSchemas is set while it has that.
	widenPath   string
	seesSchemas bool
	guarded     bool
}

func newScript(out *bufio.Writer, copyName, tenant string, roles Roles) *script {
	s := &script{out: out, copy: copyName, tenant: tenant, connection: toServer}
	s.key, s.password = rand.Text(), rand.Text()
	s.widenPath = strings.Replace(searchPathSQL, ":rolePath", roles.searchPath(tenant), 1)
	s.write(`\restrict ` + s.key + "\n")
	// A statement that fails must not put the password in the server's log.
	s.write("SET log_min_error_statement = panic;\n")
	s.write(fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s' IN ROLE %s;\n", s.copy, s.password, quoteName(tenant)))
	return s
}

// write ignores a failure, which is for the script's reader to report.
func (s *script) write(text string) { _, _ = s.out.WriteString(text) }

func (s *script) command(line string) {
	s.write(fmt.Sprintf("\\unrestrict %s\n%s\n\\restrict %[1]s\n", s.key, line))
}

var settingName = regexp.MustCompile(`^SET \w+ =`)

func (s *script) set(statement string) {
	name := settingName.FindString(statement)
	s.settings = slices.DeleteFunc(s.settings, func(old string) bool { return strings.HasPrefix(old, name) })
	s.settings = append(s.settings, statement)
	s.write(statement)
}

// connect changes to another connection, unless psql has that one.
func (s *script) connect(wanted connection) {
	if s.connection == wanted {
		return
	}
	if wanted == asTenant && !s.guarded {
		s.run(asSuperuser, guardSQL)
		s.guarded = true
	}
	// These options override what the tenant may have set for its database.
	const options = "options='-c default_transaction_read_only=off -c role=none'"
	login, role := "", ""
	if wanted == asTenant {
		login = fmt.Sprintf(" host=127.0.0.1 sslmode=disable user=%s password=%s", s.copy, s.password)
		role = "SET ROLE " + quoteName(s.tenant) + ";\n"
	}
	s.command(fmt.Sprintf(`\connect -reuse-previous=off "dbname=%s %s%s"`, s.copy, options, login))
	s.write(emptySearchPath + strings.Join(s.settings, "") + role)
	s.connection, s.seesSchemas = wanted, false
}

// run has a statement run as the dump expects, with no schema in the path.
func (s *script) run(as connection, statement string) {
	s.connect(as)
	if s.seesSchemas {
		s.write(emptySearchPath)
		s.seesSchemas = false
	}
	s.write(statement)
}

// runSeeingSchemas has a statement run as the tenant's own would, so that the functions it calls find what they name.
func (s *script) runSeeingSchemas(statement string) {
	s.connect(asTenant)
	if !s.seesSchemas {
		s.write(s.widenPath)
		s.seesSchemas = true
	}
	s.write(statement)
}

// pin has the tenant's functions find what they name, until finish.
func (s *script) pin() {
	s.runSeeingSchemas(pinSQL)
	s.command(`\gexec`)
}

// finish runs the superuser's last statements, removes all that the load needed, and has psql print a last line.
func (s *script) finish(statements, lastLine string) {
	// The database's own event triggers have seen all this once. A view is refreshed with its owner's policies.
	s.run(asSuperuser, "SELECT set_config(name, 'off', false) FROM pg_settings WHERE name = 'event_triggers';\n"+
		"DROP FUNCTION IF EXISTS pg_catalog.croft_guard CASCADE;\nSET row_security = on;\n"+statements+unpinSQL)
	s.write(fmt.Sprintf("REASSIGN OWNED BY %s TO %s;\nDROP OWNED BY %[1]s;\nDROP ROLE %[1]s;\n",
		s.copy, quoteName(s.tenant)))
	s.command(`\echo '` + lastLine + `'`)
}
