package pgdump

import (
	"bufio"
	"bytes"
	_ "embed"
	"io"
	"regexp"
	"slices"
	"strings"
)

// LastLine is what psql prints once it has run all of a copy's script.
const LastLine = "croft: loaded"

//go:embed extension.sql
var extensionSQL string

// qualifiedName matches a name with its schema.
const qualifiedName = identifier + `\.` + identifier

// Nearly any statement can run a tenant's function: even a default may be an array of a domain with a check. So the
// tenant runs all but those that these patterns match, which evaluate nothing that a tenant can have written.
var (
	// aboutDatabase finds the database's name in each statement that has it.
	aboutDatabase = regexp.MustCompile(`^(?:CREATE|ALTER|COMMENT ON|SECURITY LABEL FOR \S+ ON|` +
		`ALTER ROLE \S+ IN|(?:GRANT|REVOKE) [A-Z, ]+ ON) DATABASE (` + identifier + `)`)
	// needsSuperuser matches what only a superuser can create.
	needsSuperuser = regexp.MustCompile(`^(?:ALTER DATABASE |ALTER ROLE |ALTER OPERATOR FAMILY |CREATE (?:` +
		`(?:OR REPLACE )?(?:TRUSTED )?PROCEDURAL LANGUAGE |FOREIGN DATA WRAPPER |SERVER |USER MAPPING |` +
		`ACCESS METHOD |OPERATOR (?:CLASS|FAMILY) |TEXT SEARCH (?:PARSER|TEMPLATE) |TRANSFORM |CAST |` +
		`AGGREGATE (?s:.*)\n    M?STYPE = internal\b|TYPE ` + qualifiedName + `(?:;| \(\n +INTERNALLENGTH )|` +
		`(?:FUNCTION|PROCEDURE) .*\n    LANGUAGE (?:(?:c|internal|\w+u)\b|.* LEAKPROOF\b)))`)
	// comesLast matches what the superuser does once the tenant has finished. A materialized view is refreshed with the
	// rights of its owner, which the server does not let a function leave.
	comesLast = regexp.MustCompile(`^(?:GRANT |REVOKE |ALTER DEFAULT PRIVILEGES |(?:RE)?SET SESSION AUTHORIZATION|` +
		`COMMENT ON |SECURITY LABEL |(?:CREATE|ALTER) (?:PUBLICATION|SUBSCRIPTION|EVENT TRIGGER) |` +
		`ALTER DATABASE \S+ (?:CONNECTION LIMIT|IS_TEMPLATE) |REFRESH MATERIALIZED VIEW |` +
		`SELECT pg_catalog\.setval\([_']+, -?\d+, \w+\);\n$)`)
	ownerChange  = regexp.MustCompile(`^ALTER .* OWNER TO (` + identifier + `);\n$`)
	newExtension = regexp.MustCompile(`^CREATE EXTENSION IF NOT EXISTS (` + identifier + `)`)
	// foreignTable may have options that only a superuser can give. Only hasExpression would make it evaluate anything.
	foreignTable  = regexp.MustCompile(`^(?:CREATE FOREIGN TABLE|ALTER FOREIGN TABLE ONLY) (` + qualifiedName + `)`)
	hasExpression = regexp.MustCompile(`\b(?:DEFAULT|CHECK|GENERATED|PARTITION)\b`)
	// functionSettings finds a function's SET clauses. Only a superuser can give one for a library that is not loaded.
	functionSettings = regexp.MustCompile(`^CREATE (?:FUNCTION|PROCEDURE) .*\n.*((?:\n    SET \S+ TO .*)+)`)
	onlySearchPath   = regexp.MustCompile(`^\n    SET search_path TO [^\n]*$`)
	functionOwner    = regexp.MustCompile(`^(ALTER (?:FUNCTION|PROCEDURE) .*) OWNER TO `)
	newServer        = regexp.MustCompile(`^CREATE SERVER (` + identifier + `)`)

	newFunction    = regexp.MustCompile(`^(?:CREATE|ALTER) (?:FUNCTION|PROCEDURE) `)
	newTable       = regexp.MustCompile(`^CREATE (?:UNLOGGED |FOREIGN )?TABLE (` + qualifiedName + `)`)
	tableData      = regexp.MustCompile(`^COPY (` + qualifiedName + `)`)
	extensionOwner = regexp.MustCompile(`^-- Extension: (` + identifier + `) (` + identifier + `)\n$`)
)

// A Tenant is who a database is loaded as.
type Tenant struct {
	Role string
	// Extensions lists those that the platform creates for it. Where a dump does not say who owns an extension, these
	// are the superuser's, and so is any that the tenant could not have created.
	Extensions []string
}

// Copied is what a section held.
type Copied struct {
	// Rows has the number in each table.
	Rows []int64
	// Failed is set if the database could not be dumped. The script then lacks its end.
	Failed bool
}

// A copier decides who runs each of a section's statements, and when.
type copier struct {
	Copied
	script *script
	tenant Tenant
	sql    splitter
	inData bool

	extensionOwners map[string]string
	// tables holds those that the section creates. Any other belongs to an extension.
	tables map[string]bool
	// last is the statements that the superuser runs at the end.
	last strings.Builder
	// hasUnpinned is set if there are functions that pin.sql has not seen.
	hasUnpinned bool
	// settings holds the last function's SET clauses, until the statement that gives its owner and its signature.
	settings string
}

// Copy writes the section as a script that makes a database of another name. It reads all of the section even if w
// fails, which is for w's reader to report.
func (d *Dump) Copy(w io.Writer, name string, tenant Tenant) (Copied, error) {
	out := bufio.NewWriterSize(w, 256<<10)
	c := &copier{
		script: newScript(out, name, tenant.Role, d.Roles), tenant: tenant,
		extensionOwners: map[string]string{}, tables: map[string]bool{},
	}
	err := d.section(func(piece []byte, startsLine, restricted bool) {
		switch {
		case !restricted:
			c.note(piece)
		case c.inData:
			c.countRow(piece, startsLine)
			_, _ = out.Write(piece)
		default:
			if s, complete := c.sql.add(piece); complete {
				c.place(s.replace(aboutDatabase, name))
			}
		}
	})
	if err == nil && !c.Failed {
		c.pinFunctions()
		c.script.finish(c.last.String(), LastLine)
		_ = out.Flush()
	}
	return c.Copied, err
}

// note reads a line that no tenant can have written.
func (c *copier) note(line []byte) {
	if owner := extensionOwner.FindSubmatch(line); owner != nil {
		c.extensionOwners[unquote(string(owner[1]))] = unquote(string(owner[2]))
	}
	if bytes.HasPrefix(line, []byte(`\connect `)) {
		c.script.connection = outdated
	}
	c.Failed = c.Failed || string(line) == failedMark
}

func (c *copier) countRow(piece []byte, startsLine bool) {
	switch {
	case !startsLine:
	case string(piece) == "\\.\n":
		c.inData = false
	default:
		c.Rows[len(c.Rows)-1]++
	}
}

func (c *copier) place(s statement) {
	switch {
	case s.text == emptySearchPath:
	case s.is(settingName):
		c.script.set(s.text)
	case strings.HasPrefix(s.text, "CREATE DATABASE "):
		c.script.write(s.text + "ALTER DATABASE " + c.script.copy + " OWNER TO " + quoteName(c.tenant.Role) + ";\n")
	case s.is(comesLast):
		c.last.WriteString(s.text)
	case s.is(ownerChange):
		c.changeOwner(s)
	case s.is(newExtension):
		c.createExtension(s)
	case s.is(needsSuperuser):
		c.script.run(asSuperuser, s.text)
		c.lendServer(s)
	case s.is(foreignTable) && !s.is(hasExpression):
		table := s.find(foreignTable)[0]
		c.script.run(asSuperuser, s.text+"ALTER FOREIGN TABLE "+table+" OWNER TO "+quoteName(c.tenant.Role)+";\n")
		c.tables[table] = true
	case s.is(tableData):
		c.fillTable(s)
	case s.is(newFunction):
		if settings := s.find(functionSettings); settings != nil && !onlySearchPath.MatchString(settings[0]) {
			s, c.settings = s.replace(functionSettings, ""), settings[0]
		}
		c.script.run(asTenant, s.text)
		c.hasUnpinned = true
	default:
		if table := s.find(newTable); table != nil {
			c.tables[table[0]] = true
		}
		c.pinFunctions()
		c.script.run(asTenant, s.text)
	}
}

// changeOwner waits until the end, since the tenant may have more to do with what it has created. That needs no change
// if it is to stay the tenant's.
func (c *copier) changeOwner(s statement) {
	isTenants := unquote(s.find(ownerChange)[0]) == c.tenant.Role
	// The schema public is there from the start.
	mayBeAnothers := c.script.connection == asSuperuser || strings.HasPrefix(s.text, "ALTER SCHEMA ")
	if !isTenants || mayBeAnothers {
		c.last.WriteString(s.text)
	}
	if function := s.find(functionOwner); function != nil && c.settings != "" {
		c.script.run(asSuperuser, function[0]+c.settings+";\n")
		c.settings = ""
	}
}

func (c *copier) createExtension(s statement) {
	name := unquote(s.find(newExtension)[0])
	owner, known := c.extensionOwners[name]
	if !known && !slices.Contains(c.tenant.Extensions, name) {
		owner = c.tenant.Role
	}
	becomeOwner := strings.NewReplacer(
		":owner", quoteText(owner), ":tenant", quoteText(c.tenant.Role), ":extension", quoteText(name),
	).Replace(extensionSQL)
	c.script.run(asSuperuser, becomeOwner+s.text+"SET ROLE NONE;\n")
}

// lendServer lets the tenant create the tables of a foreign server, whose own grants come only at the end.
func (c *copier) lendServer(s statement) {
	if server := s.find(newServer); server != nil {
		usage, role := "USAGE ON FOREIGN SERVER "+server[0], quoteName(c.tenant.Role)
		c.script.write("GRANT " + usage + " TO " + role + ";\n")
		c.last.WriteString("REVOKE " + usage + " FROM " + role + ";\n")
	}
}

func (c *copier) fillTable(s statement) {
	c.pinFunctions()
	if c.tables[s.find(tableData)[0]] {
		c.script.runSeeingSchemas(s.text)
	} else {
		c.script.run(asSuperuser, s.text)
	}
	c.inData, c.Rows = true, append(c.Rows, 0)
}

func (c *copier) pinFunctions() {
	if c.hasUnpinned {
		c.script.pin()
		c.hasUnpinned = false
	}
}
