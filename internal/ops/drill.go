package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/croft/croft/internal/backup"
)

// Drill restores the newest snapshots of one app, or of all, into scratch copies. It returns the outcomes even if a
// part would not come back, which is an [UnhealthyError].
func (b *Backups) Drill(ctx context.Context, app string) ([]Outcome, error) {
	outcomes, err := b.drill(ctx, app)
	// A drill that could not be held says nothing of the backups.
	if wasHeld := len(outcomes) > 0; wasHeld && app == "" && b.server != nil {
		err = errors.Join(err, b.server.recordDrill(ctx, err))
	}
	return outcomes, err
}

func (b *Backups) drill(ctx context.Context, app string) ([]Outcome, error) {
	parts, err := b.engine.ExistingParts(app)
	if err != nil {
		return nil, err
	}
	session, err := b.openSession(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	choices, err := b.engine.Choose(ctx, parts, backup.Wanted{})
	if errors.Is(err, backup.ErrUnreadable) || errors.Is(err, backup.ErrNone) {
		return nil, UnhealthyError("nothing would come back: " + err.Error())
	}
	if err != nil {
		return nil, err
	}
	outcomes, err := session.Drill(ctx, choices)
	if err != nil {
		return nil, err
	}
	failures := 0
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			failures++
		}
	}
	if failures > 0 {
		err = UnhealthyError(fmt.Sprintf("%d of %d would not come back", failures, len(outcomes)))
	}
	return outcomesOf(outcomes), err
}
