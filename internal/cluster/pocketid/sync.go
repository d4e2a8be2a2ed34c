package pocketid

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A Directory is what Pocket ID should hold. Its groups are those that its users and clients name.
type Directory struct {
	Users   []plan.User
	Clients []Client
}

// A ConflictError lists what no further attempt will put right.
type ConflictError struct {
	Conflicts []string
}

func (e *ConflictError) Error() string { return strings.Join(e.Conflicts, "; ") }

// A change is one way in which Pocket ID is out of step.
type change struct {
	// subject and fault make a sentence, as in "the user kim" and "is missing". So do verb and subject.
	subject, fault, verb string
	// apply is nil if only a person can put it right.
	apply func(context.Context) error
	// hint, if there is one, ends the sentence that reports the change.
	hint string
}

func (c change) String() string { return c.subject + " " + c.fault }

// Compare lists what is out of step, and changes nothing.
func (a API) Compare(ctx context.Context, want Directory) (faults []string, err error) {
	changes, err := a.changes(ctx, want)
	for _, c := range changes {
		faults = append(faults, c.String())
	}
	return faults, err
}

// Sync brings Pocket ID in step, and reports each change. What is in the way of one does not hold up the others.
func (a API) Sync(ctx context.Context, want Directory, report func(string)) error {
	changes, err := a.changes(ctx, want)
	if err != nil {
		return err
	}
	var conflicts []string
	for _, c := range changes {
		if c.apply == nil {
			conflicts = append(conflicts, c.String())
			continue
		}
		err := c.apply(ctx)
		refusal, refused := errors.AsType[*refusalError](err)
		switch {
		case err == nil:
			report(c.verb + " " + c.subject + c.hint)
		case refused && (refusal.status == http.StatusBadRequest || refusal.status == http.StatusConflict):
			conflicts = append(conflicts, fmt.Sprintf("%s, and %v", c, err))
		default:
			return fmt.Errorf("%s, and: %w", c, err)
		}
	}
	if len(conflicts) > 0 {
		return &ConflictError{conflicts}
	}
	return nil
}

// A comparison collects changes, in the order that they can be made in.
type comparison struct {
	API
	changes []change
	// groups holds each group's ID by name. Creating a group adds to it.
	groups map[string]string
}

func (c *comparison) add(subject, fault, verb string, apply func(context.Context) error) {
	c.changes = append(c.changes, change{subject: subject, fault: fault, verb: verb, apply: apply})
}

func (a API) changes(ctx context.Context, want Directory) ([]change, error) {
	c := &comparison{API: a, groups: map[string]string{}}
	steps := []func(context.Context, Directory) error{c.compareGroups, c.compareUsers, c.compareClients}
	for _, compare := range steps {
		if err := compare(ctx, want); err != nil {
			return nil, err
		}
	}
	return c.changes, nil
}

type group struct {
	ID           string `json:"id,omitempty"`
	Name         string `json:"name"`
	FriendlyName string `json:"friendlyName"`
}

const maxFriendlyName = 50

// compareGroups never removes one: with no member and no client, it gives nothing.
func (c *comparison) compareGroups(ctx context.Context, want Directory) error {
	found, err := list[group](ctx, c.API, "/user-groups")
	for _, g := range found {
		c.groups[g.Name] = g.ID
	}
	var names []string
	for _, user := range want.Users {
		names = append(names, user.Groups...)
	}
	for _, client := range want.Clients {
		names = append(names, client.Groups...)
	}
	for _, name := range set(names) {
		if c.groups[name] != "" {
			continue
		}
		c.add("the group "+name, "is missing", "created", func(ctx context.Context) error {
			g := group{Name: name, FriendlyName: name[:min(len(name), maxFriendlyName)]}
			err := c.call(ctx, http.MethodPost, "/user-groups", g, &g)
			c.groups[name] = g.ID
			return err
		})
	}
	return err
}

type groupIDs struct {
	IDs []string `json:"userGroupIds"`
}

// ids is never null, which Pocket ID refuses.
func (c *comparison) ids(names []string) groupIDs {
	ids := []string{}
	for _, name := range set(names) {
		if id := c.groups[name]; id != "" {
			ids = append(ids, id)
		}
	}
	return groupIDs{ids}
}

func sameGroups(found []group, want []string) bool {
	var names []string
	for _, g := range found {
		names = append(names, g.Name)
	}
	return slices.Equal(set(names), set(want))
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
