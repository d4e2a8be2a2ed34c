package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/ops/repo"
)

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
	ownerless, err := b.ownerlessReplaced()
	if err != nil {
		return err
	}
	ownerless = slices.DeleteFunc(ownerless, func(path string) bool { return slices.Contains(replaced, path) })
	replaced = append(replaced, ownerless...)
	found(replaced)
	if len(replaced) == 0 {
		return nil
	}
	if err := b.project.Frontend.Confirm("delete them for good"); err != nil {
		return err
	}
	err = session.Discard(ctx, parts)
	if len(ownerless) > 0 {
		err = errors.Join(err, b.state.DiscardOwnerless(ownerless))
	}
	return err
}

// ownerlessReplaced lists what is kept beside the volumes that have no owner. In a cluster it can only warn of that.
func (b *Backups) ownerlessReplaced() ([]string, error) {
	if b.state != nil {
		return b.state.OwnerlessReplaced()
	}
	record, _ := repo.Holdings(b.project.Dir) // status reports one that cannot be read
	isOwn := func(key string) bool { return holdings.ParseVolume(key).Kind == holdings.Own }
	for _, l := range record.Ownerless() {
		if slices.ContainsFunc(l.VolumeKeys(), isOwn) {
			b.project.Frontend.Warn(fmt.Sprintf("%s has left volumes that croft can no longer look beside; "+
				"anything kept of them is on the node %s, as FOLDER.croft-old-TIME", l.Component, l.Node))
		}
	}
	return nil, nil
}
