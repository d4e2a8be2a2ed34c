package backup

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/backup/pgdump"
	"github.com/croft/croft/internal/prose"
)

// A copy can be loaded only if each role that it names exists. So one that the server lacks gets a stand-in, which has
// its name and no rights. A restore makes those that it needs the real thing, and the rest are dropped.

//go:embed standins.sql
var standInsSQL string

// standIns runs one of the script's actions, and returns the names that it prints.
func (b Backups) standIns(ctx context.Context, action string, names []string) ([]string, error) {
	list, _ := json.Marshal(append([]string{}, names...)) // strings always encode
	return b.query(ctx, standInsSQL, action+"=on", "names="+string(list))
}

// dropStandIns drops those that no database names, this session's or a dead one's.
func (b Backups) dropStandIns(ctx context.Context) {
	if _, err := b.standIns(context.WithoutCancel(ctx), "drop", nil); err != nil {
		b.warn("a role that stood in for a missing one could not be removed: %v", err)
	}
}

// rolesScript returns the SQL that brings back the roles of a database whose copy has loaded: its tenant's settings and
// memberships, and the missing roles that either needs, or else all that are missing.
func (b Backups) rolesScript(ctx context.Context, w swap, roles pgdump.Roles, all bool) (string, error) {
	missing, err := b.standIns(ctx, "list", nil)
	if err != nil {
		return "", err
	}
	if !all {
		named, err := b.standIns(ctx, "named", []string{w.Copy})
		if err != nil {
			return "", err
		}
		missing = roles.Joined(append(named, w.Live), missing)
	}
	return roles.Restore(missing, w.Live), nil
}

// restoreRoles runs the journal's scripts, and says what they have changed. It goes on after a statement that fails,
// such as a grant of a role that has gone since.
func (s *Session) restoreRoles(ctx context.Context) error {
	var script strings.Builder
	for _, w := range s.journal.Swaps {
		script.WriteString(w.Roles)
	}
	if script.Len() == 0 {
		return nil
	}
	before, err := s.standIns(ctx, "describe", nil)
	if err != nil {
		return err
	}
	// No text of the dump's can be taken for one of psql's commands after \restrict.
	if _, err := s.query(ctx, "\\set ON_ERROR_STOP off\n\\restrict "+rand.Text()+"\n"+script.String()); err != nil {
		return fmt.Errorf("restore the roles: %w", err)
	}
	after, err := s.standIns(ctx, "describe", nil)
	added := slices.DeleteFunc(after, func(line string) bool { return slices.Contains(before, line) })
	if len(added) > 0 {
		s.warn("these are back as they were, but for passwords, which no backup holds: %s",
			prose.OneLine(prose.List(added)))
	}
	return err
}
