package infisical

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Sync makes the folders and files what is missing. A secret with a copy that differs is written only if overwrite
// agrees; otherwise its missing copies stay missing, so that its readers never get different values from croft.
// Every question comes before the first write. The survey's states say what was done, also after an error.
func (c *Client) Sync(ctx context.Context, survey *Survey, overwrite func(*Entry) (bool, error)) error {
	var replacements []*Entry
	additions := map[string][]addition{}
	for _, entry := range survey.Entries {
		missing := entry.in(Missing)
		switch {
		case !entry.Known():
		case len(entry.in(Differs)) > 0:
			agreed, err := overwrite(entry)
			if err != nil {
				return err
			}
			if agreed {
				replacements = append(replacements, entry)
			}
		default:
			for _, place := range missing {
				additions[place.Folder] = append(additions[place.Folder], addition{place, entry.want})
			}
		}
	}
	// A folder is made even if all of its values are to be entered in the console.
	for _, folder := range survey.emptyFolders {
		if err := c.makeFolder(ctx, folder); err != nil {
			return err
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(additions)) {
		if err := c.add(ctx, folder, additions[folder]); err != nil {
			return err
		}
	}
	for _, entry := range replacements {
		if err := c.replace(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

type addition struct {
	*Copy
	value string
}

// add fills a folder's empty keys one by one, and creates the new ones together.
func (c *Client) add(ctx context.Context, folder string, additions []addition) error {
	var copies []*Copy
	var records []record
	for _, a := range additions {
		if !a.exists {
			copies, records = append(copies, a.Copy), append(records, record{Key: a.Key, Value: a.value})
		} else if err := c.put(ctx, a.Copy, a.value); err != nil {
			return err
		}
	}
	if len(records) == 0 {
		return nil
	}
	held, err := c.create(ctx, folder, records...)
	if err != nil {
		return err
	}
	for _, place := range copies {
		place.written(held)
	}
	return nil
}

// put writes one copy.
func (c *Client) put(ctx context.Context, place *Copy, value string) (err error) {
	var held bool
	if r := (record{Key: place.Key, Value: value}); place.exists {
		held, err = c.update(ctx, place.Folder, r)
	} else {
		held, err = c.create(ctx, place.Folder, r)
	}
	if err == nil {
		place.written(held)
	}
	return err
}

func (c *Copy) written(held bool) {
	switch {
	case held:
		c.State = AwaitingApproval
	case c.State == Missing:
		c.State = Filed
	default:
		c.State = Overwritten
	}
}

// replace gives every copy of a secret the operator's value. If one cannot have it now, those that were overwritten get
// their old values back: a database and its app are better off agreeing on the old password.
func (c *Client) replace(ctx context.Context, entry *Entry) error {
	var err error
	// unsure is a copy whose write may have been carried out, though no answer said so.
	var unsure *Copy
	// Missing copies come last, since filing one cannot be undone.
	for _, place := range slices.Concat(entry.in(Differs), entry.in(Missing)) {
		if place.State == Missing && len(entry.in(AwaitingApproval)) > 0 {
			break
		}
		if err = c.put(ctx, place, entry.want); err != nil {
			if place.State == Differs && statusOf(err)/100 != 4 && len(entry.Copies) > 1 {
				unsure = place
			}
			break
		}
	}
	// With a copy that already had the new value, going back would only widen the split.
	if err == nil && len(entry.in(AwaitingApproval)) == 0 || len(entry.in(InSync)) > 0 {
		return err
	}
	undo := entry.in(Overwritten)
	if unsure != nil {
		undo = append(undo, unsure)
	}
	return errors.Join(err, c.restore(context.WithoutCancel(ctx), entry, undo))
}

// restore puts back the values that the survey found.
func (c *Client) restore(ctx context.Context, entry *Entry, copies []*Copy) error {
	var failures []error
	for _, place := range copies {
		held, err := c.update(ctx, place.Folder, record{Key: place.Key, Value: place.found})
		if held {
			err = fmt.Errorf("change %s: it is %s", place.Path(), AwaitingApproval)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		place.State = Differs
	}
	if len(failures) > 0 {
		return fmt.Errorf("%s %w: %w", entry.Secret.Name, ErrSplit, errors.Join(failures...))
	}
	return nil
}

// ErrSplit is in the error of a sync that changed some copies of a secret and could not go on or back.
var ErrSplit = errors.New("may now have different values in its folders, since an old one could not be put back")
