package pgdump

import (
	"regexp"
	"strings"
)

// A purpose is what a statement of a foreign dump is for, which decides whether it runs.
type purpose int

const (
	// forContent makes or fills something.
	forContent purpose = iota
	// forSetup runs too, but a database that has nothing else counts as empty.
	forSetup
	// forRoles and forServer are about the server that the dump comes from, and are left out.
	forRoles
	forServer
	// forCleaning is left out for as long as there is nothing to drop, as in what --clean adds.
	forCleaning
)

func anyOf(patterns ...string) *regexp.Regexp {
	return words(`^(?:` + strings.Join(patterns, "|") + `)`)
}

var (
	aboutRoles = anyOf(
		`(?:GRANT|REVOKE|ALTER DEFAULT PRIVILEGES|(?:REASSIGN|DROP) OWNED)\b`,
		`(?:CREATE|ALTER|DROP) (?:ROLE|USER|GROUP)\b`,
		`(?:COMMENT|SECURITY LABEL(?: FOR @)?) ON ROLE\b`,
		`(?:RE)?SET (?:SESSION |LOCAL )?(?:ROLE|SESSION AUTHORIZATION|SESSION_AUTHORIZATION)\b`,
		`ALTER .*\bOWNER TO @$`,
	)
	// notAboutRoles matches the exceptions: something that is called owner, and an owner among other changes.
	notAboutRoles = anyOf(
		`ALTER \S+ .*[^\s.]\s*\bRENAME (?:(?:COLUMN|CONSTRAINT|ATTRIBUTE) )?OWNER TO @$`,
		`ALTER .*[,.]\s*OWNER TO @$`,
		`(?:CREATE|ALTER|DROP) USER MAPPING (?:FOR|IF)\b`,
	)
	aboutServer = anyOf(
		`(?:CREATE|ALTER|DROP) (?:DATABASE|TABLESPACE)\b`,
		`(?:COMMENT|SECURITY LABEL(?: FOR @)?) ON (?:DATABASE|TABLESPACE|EXTENSION)\b`,
		`UPDATE PG_CATALOG\.PG_DATABASE\b`,
		`SET DEFAULT_TABLESPACE\b`,
		`CREATE EXTENSION IF NOT EXISTS PLPGSQL\b`,
	)
	setsUp = anyOf(
		`(?:(?:RE)?SET|BEGIN|START|COMMIT)\b`,
		`SELECT PG_CATALOG\.SET_CONFIG\(`,
		`(?:CREATE|COMMENT ON) SCHEMA PUBLIC\b`,
	)
	cleans = anyOf(
		`DROP\b`,
		`ALTER (?:FOREIGN TABLE|TABLE|DOMAIN|PUBLICATION) .*\bDROP\b`,
		`SELECT PG_CATALOG\.LO_UNLINK\(`,
	)
	// blanksView matches how --clean first replaces a view that something else depends on by one of nothing but nulls.
	blanksView = anyOf(`CREATE OR REPLACE VIEW \S+ AS SELECT NULL::`)

	databaseSetting = words(`^ALTER DATABASE (@) (?:RE)?SET\b`)
	roleSearchPath  = words(`^ALTER (?:ROLE|USER) @ (?:IN DATABASE @ )?SET SEARCH_PATH\b`)
	lexicalSetting  = words(
		`^SET (?:SESSION |LOCAL )?(STANDARD_CONFORMING_STRINGS|CLIENT_ENCODING|NAMES)\b\s*(?:=|TO\b)?\s*(.*)`)
	pathSetting = words(`^SET (?:SESSION |LOCAL )?SEARCH_PATH\b`)
	// clientOnlyEncoding matches those in which the second byte of a character may be a backslash.
	clientOnlyEncoding = regexp.MustCompile(`(?i)jis|kanji|big-?5|gbk|gb-?18030|uhc|johab|9(?:32|36|49|50)`)

	anySchema    = words(`^CREATE SCHEMA (?:IF NOT EXISTS )?(@)(?: AUTHORIZATION @)?$`)
	schemaOwner  = words(`^(?:CREATE|ALTER) SCHEMA (@) (?:AUTHORIZATION|OWNER TO) (@)$`)
	anyExtension = words(`^CREATE EXTENSION ((?:IF NOT EXISTS )?)(@)`)
	inSchema     = words(` SCHEMA (@)`)
	// beforeExtensions matches what else pg_dump may print before the last of them.
	beforeExtensions = anyOf(`COMMENT ON\b`, `CREATE COLLATION\b`)

	rowsFollow = words(`^COPY [^(].*\bFROM STD(?:IN|OUT)\b`)
	// rowPerLine matches a COPY with no options.
	rowPerLine = words(`\bFROM STDIN$`)
)

func purposeOf(s statement) purpose {
	switch {
	case strings.HasPrefix(s.outline, "INSERT "):
		return forContent // a dump may have millions
	case s.is(databaseSetting), s.is(setsUp) && !s.is(aboutRoles) && !s.is(aboutServer):
		return forSetup
	case s.is(aboutServer):
		return forServer
	case s.is(aboutRoles) && !s.is(notAboutRoles):
		return forRoles
	case s.is(cleans):
		return forCleaning
	}
	return forContent
}

// nameOf returns the name that an identifier stands for, however it was written.
func nameOf(identifier string) string {
	if strings.HasPrefix(identifier, `"`) {
		return unquote(identifier)
	}
	return strings.ToLower(identifier)
}
