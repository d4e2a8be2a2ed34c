package ops

import "context"

// Discard deletes the databases and folders that restores and loads have replaced. It calls found with their names, if
// only to say that there are none, before it asks for confirmation.
func (b *Backups) Discard(ctx context.Context, found func(replaced []string)) error {
	session, err := b.openSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	parts := b.engine.PartsToDiscard(ctx)
	replaced, err := session.Replaced(ctx, parts)
	if err != nil {
		return err
	}
	found(replaced)
	if len(replaced) == 0 {
		return nil
	}
	if err := b.project.Frontend.Confirm("delete them for good"); err != nil {
		return err
	}
	return session.Discard(ctx, parts)
}
