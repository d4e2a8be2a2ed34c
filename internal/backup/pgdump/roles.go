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
	rolePath     = regexp.MustCompile(`^ALTER ROLE (` + identifier + `) SET search_path TO ([E_', ]+);`)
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

// Joined returns those of the candidates that are among some roles, or that memberships lead to from those.
func (r Roles) Joined(roles, candidates []string) []string {
	roles = slices.Clone(roles)
	for i := 0; i < len(roles); i++ {
		for _, s := range r.statements {
			pair := s.find(membership)
			for j, side := range pair {
				other := unquote(pair[1-j])
				if unquote(side) == roles[i] && slices.Contains(candidates, other) && !slices.Contains(roles, other) {
					roles = append(roles, other)
				}
			}
		}
	}
	return slices.DeleteFunc(roles, func(name string) bool { return !slices.Contains(candidates, name) })
}

// Restore returns the SQL that makes some bare roles what they were, but for their passwords, and gives a tenant's role
// the settings that it had and the memberships that it has lost. It can be repeated.
func (r Roles) Restore(bare []string, tenant string) string {
	bare = slices.DeleteFunc(slices.Clone(bare), func(name string) bool { return !slices.Contains(r.Names, name) })
	var blank strings.Builder
	for _, name := range bare {
		blank.WriteString("COMMENT ON ROLE " + quoteName(name) + " IS NULL;\n")
	}
	blank.WriteString("ALTER ROLE " + quoteName(tenant) + " RESET ALL;\n")
	return blank.String() + r.script(bare, roleDetail) + r.script([]string{tenant}, roleSetting) +
		r.script(append(bare, tenant), membership)
}

// searchPath returns the SQL for the value of a role's own search path, which is NULL if it has none.
func (r Roles) searchPath(role string) string {
	for _, s := range r.statements {
		if path := s.find(rolePath); path != nil && unquote(path[0]) == role {
			return "(SELECT string_agg(quote_ident(name), ', ') FROM unnest(ARRAY[" + path[1] + "]) AS name)"
		}
	}
	return "NULL"
}
