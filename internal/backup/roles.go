package backup

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/prose"
)

//go:embed droproles.sql
var dropRolesSQL string

// runRoleScript goes on after a statement that fails, such as a grant of a role that has gone since. The load of a
// database that needed it then says so, and the others are not held up.
func (b Backups) runRoleScript(ctx context.Context, script string) error {
	// No text of the dump's can then be taken for one of psql's commands.
	_, err := b.query(ctx, "\\set ON_ERROR_STOP off\n\\restrict "+rand.Text()+"\n"+script)
	return err
}

// createMissingRoles makes every role that the dump has and the server lacks, since only loading a database shows which
// it needs.
func (s *Session) createMissingRoles(ctx context.Context, roles pgdump.Roles) error {
	existing, err := s.query(ctx, "SELECT rolname FROM pg_roles")
	missing := slices.DeleteFunc(slices.Clone(roles.Names), func(name string) bool {
		return slices.Contains(existing, name)
	})
	if err == nil && len(missing) > 0 {
		s.createdRoles = append(s.createdRoles, missing...)
		err = s.runRoleScript(ctx, roles.Create(missing))
	}
	if err != nil {
		return fmt.Errorf("make its roles: %w", err)
	}
	return nil
}

// dropNeedlessRoles drops the roles that this session made and that neither a database nor one of some tenants needs.
func (s *Session) dropNeedlessRoles(ctx context.Context, tenants []string) error {
	if len(s.createdRoles) == 0 {
		return nil
	}
	asJSON := func(names []string) string {
		text, _ := json.Marshal(append([]string{}, names...)) // strings always encode
		return string(text)
	}
	left, err := s.query(context.WithoutCancel(ctx), dropRolesSQL,
		"created="+asJSON(s.createdRoles), "tenants="+asJSON(tenants))
	if err != nil {
		return fmt.Errorf("remove the roles that the copies needed: %w", err)
	}
	s.createdRoles = left
	return nil
}

// tidyRoles follows a restore that has finished, or has been undone.
func (s *Session) tidyRoles(ctx context.Context, j *journal, keepAll bool) (err error) {
	var tenants []string
	for _, w := range j.Swaps {
		if w.IsDatabase() && j.Swapped {
			tenants = append(tenants, w.Live)
		}
	}
	if !keepAll || !j.Swapped {
		err = s.dropNeedlessRoles(ctx, tenants)
	}
	if len(s.createdRoles) > 0 {
		s.warn("backups hold no passwords, so these roles are back without theirs: %s",
			prose.OneLine(prose.List(s.createdRoles)))
	}
	return err
}
