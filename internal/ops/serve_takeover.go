package ops

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/prose"
)

// repositoryToDecideOn returns the server's repository, and how it is now.
func (p Project) repositoryToDecideOn(ctx context.Context, selection Selection) (*serverRepository, survey, error) {
	if selection.Local || selection.Cluster || selection.Kube != (Kube{}) {
		return nil, survey{}, UsageError("this is only for a server; give --server")
	}
	if _, err := p.Path(); err != nil {
		return nil, survey{}, err
	}
	target, err := p.server()
	if err != nil {
		return nil, survey{}, err
	}
	r, err := target.namedRepository(ctx)
	if err != nil {
		return nil, survey{}, err
	}
	found, err := r.survey(ctx)
	return r, found, err
}

// TakeOverBackups makes another installation's repository the server's own. It reports false if it was already.
func (p Project) TakeOverBackups(ctx context.Context, selection Selection) (tookOver bool, err error) {
	r, found, err := p.repositoryToDecideOn(ctx, selection)
	if err != nil || !found.NotTakenOver || found.unreadable != nil {
		return false, errors.Join(err, found.unreadable)
	}
	p.Frontend.Warn("the repository belongs to " + found.OtherWriter + ". A server stands down by itself; " +
		"a cluster has to be stopped. Restore first, since the next backup is of this server as it is")
	if err := p.Frontend.Confirm("have this server back up there, expire old snapshots, and send alerts"); err != nil {
		return false, err
	}
	_ = r.access.RemoveStaleLocks(ctx) // the claim says what is wrong
	if err := r.storage().Claim(ctx, os.DirFS(r.config.Dir()), r.installation); err != nil {
		return false, fmt.Errorf("mark the repository as this server's: %w", err)
	}
	ownership := r.ownership(found.BackupRecord).Accepting(found.foreign)
	_, err = r.update(ctx, func(record *local.BackupRecord) {
		record.Predecessors, record.Accepted, record.Since = ownership.Predecessors, ownership.Accepted, time.Now()
	})
	if err == nil {
		found, err = r.survey(ctx)
	}
	if err == nil {
		err = r.whyReadOnly(found)
	}
	return err == nil, err
}

// StartBackupsOver accepts that the server's repository is lost. It goes on with the one that is in its place or, if
// there is none, makes an empty one and reports true.
func (p Project) StartBackupsOver(ctx context.Context, selection Selection) (isEmpty bool, err error) {
	r, found, err := p.repositoryToDecideOn(ctx, selection)
	switch {
	case err != nil:
		return false, err
	case !found.Missing && found.unreadable != nil:
		return false, found.unreadable
	case !found.Missing:
		return false, fmt.Errorf("nothing was changed: the repository at %s is not lost", found.Location)
	}
	isEmpty, action := !found.isReplaced, "start anew at "
	if found.isReplaced {
		action = "go on with the other repository that is now at "
	}
	if err := p.Frontend.Confirm("give up every backup so far, and " + action + found.Location); err != nil {
		return false, err
	}
	if isEmpty {
		if err := r.access.Create(ctx); err != nil {
			return false, fmt.Errorf("make the repository: %w", err)
		}
	}
	_, err = r.update(ctx, func(record *local.BackupRecord) {
		*record = local.BackupRecord{Since: time.Now(), Existed: true}
	})
	if err == nil {
		// This notes which repository it is, and whose.
		found, err = r.survey(ctx)
	}
	if err != nil {
		return false, err
	}
	if obstacle := r.whyReadOnly(found); obstacle != nil {
		p.Frontend.Warn(prose.Printable(obstacle.Error()))
	}
	p.warnAll(r.sameDiskWarnings(r.graph.Site))
	return isEmpty, nil
}
