package pgdump

import (
	"regexp"
	"slices"
	"strings"

	"github.com/croft/croft/internal/backuplayout"
)

var (
	roleCreation = regexp.MustCompile(`^CREATE ROLE (` + identifier + `);`)
	roleSetting  = regexp.MustCompile(`^ALTER ROLE (` + identifier + `) SET `)
	membership   = regexp.MustCompile(`^GRANT (` + identifier + `) TO (` + identifier + `)`)
	// roleDetail matches what else a dump says of one role, such as its attributes and its comment.
	roleDetail = regexp.MustCompile(`^(?:ALTER ROLE|COMMENT ON ROLE|GRANT [A-Z, ]+ ON PARAMETER \S+ TO) (` +
		identifier + `)`)
)

// Roles is what a dump says of the server's roles, which belong to no one database.
type Roles struct {
	// Names lists them, but for those that a restore had made for itself.
	Names      []string
	statements []statement
}

func (r *Roles) add(s statement) {
	name := s.find(roleCreation)
	if name != nil && !strings.HasPrefix(name[0], backuplayout.ScratchDatabases) {
		r.Names = append(r.Names, unquote(name[0]))
	}
	r.statements = append(r.statements, s)
}

// script returns the statements in which one of the patterns finds one of the names.
func (r Roles) script(names []string, patterns ...*regexp.Regexp) string {
	var script strings.Builder
	for _, s := range r.statements {
		var about []string
		for _, pattern := range patterns {
			about = append(about, s.find(pattern)...)
		}
		isWanted := func(identifier string) bool { return slices.Contains(names, unquote(identifier)) }
		if slices.ContainsFunc(about, isWanted) {
			script.WriteString(s.text)
		}
	}
	return script.String()
}

// Create returns the SQL that makes some of the roles as they were, with no password.
func (r Roles) Create(names []string) string {
	return r.script(names, roleCreation, roleDetail, membership)
}

// Reset returns the SQL that gives a role the settings that it had, and the memberships that it has lost. It can be
// repeated.
func (r Roles) Reset(name string) string {
	return "ALTER ROLE " + quoteName(name) + " RESET ALL;\n" + r.script([]string{name}, roleSetting, membership)
}
