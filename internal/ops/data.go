package ops

import (
	"context"
	"fmt"
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/suggest"
)

// Data lists and deletes the data that has no owner on one target, and accepts the loss of data that has one.
type Data struct {
	project Project
	target  dataTarget
}

// A dataTarget does for [Data] what depends on the target.
type dataTarget interface {
	Kind() TargetKind
	// holdings returns the record, and the data that croft.yaml asks for.
	holdings() (record holdings.Record, wanted []holdings.Location, err error)
	// ownerless returns what of the record's ownerless data is not known to be gone.
	ownerless(context.Context) ([]holdings.Location, error)
	// planDeletion says what deleting the locations of one component takes, and how to go ahead.
	planDeletion(context.Context, []holdings.Location) (deletion, error)
	forget(context.Context, []holdings.Location) error
	// acceptLoss reports whether the named component had lost anything.
	acceptLoss(ctx context.Context, name string) (bool, error)
}

// A deletion is one that has yet to be confirmed.
type deletion struct {
	Deletion
	// run deletes the data, and takes it out of the record.
	run func(context.Context) error
}

// A Deletion says what goes, and what of the same owner's croft only forgets.
type Deletion struct {
	// Place names the platform in a sentence.
	Place       string
	Goes, Stays []string
}

// OwnerlessData is what an app, a component or a remote has left behind.
type OwnerlessData struct {
	// Name is that of its last owner.
	Name     string   `json:"name"`
	Node     string   `json:"node,omitempty"`
	Volumes  []string `json:"volumes,omitempty"`
	Database string   `json:"database,omitempty"`
	// Description says all of the above but the name, for people.
	Description string `json:"description"`
}

func describeOwnerless(locations []holdings.Location) (described []OwnerlessData) {
	for _, l := range locations {
		described = append(described, OwnerlessData{
			Name: l.Component, Node: l.Node, Volumes: l.VolumeKeys(), Database: l.Database, Description: l.Describe(),
		})
	}
	return described
}

// warnOfOwnerless names the data that has no owner, and the command that deletes it.
func (p Project) warnOfOwnerless(target TargetKind, locations []holdings.Location) {
	for _, l := range locations {
		p.Frontend.Warn(fmt.Sprintf("%[1]s has left data that has no owner: %[2]s. "+
			"It is kept until you run: %[3]s data delete %[1]s %[4]s",
			l.Component, l.Describe(), p.Croft, target.Flag()))
	}
}

// List returns the data that has no owner.
func (d Data) List(ctx context.Context) ([]OwnerlessData, error) {
	locations, err := d.target.ownerless(ctx)
	return describeOwnerless(locations), err
}

// Delete deletes the ownerless data that a name has left. It calls show before it asks for confirmation.
func (d Data) Delete(ctx context.Context, name string, show func(Deletion)) error {
	locations, err := d.find(name)
	if err != nil {
		return err
	}
	planned, err := d.target.planDeletion(ctx, locations)
	if err != nil {
		return err
	}
	show(planned.Deletion)
	action := "delete that data for good"
	if len(planned.Goes) == 0 {
		action = "forget the data that " + name + " has left, of which croft finds nothing to delete"
	}
	if err := d.project.Frontend.Confirm(action); err != nil {
		return err
	}
	return planned.run(ctx)
}

// Forget takes the ownerless data that a name has left out of the record, and deletes nothing.
func (d Data) Forget(ctx context.Context, name string) error {
	locations, err := d.find(name)
	if err != nil {
		return err
	}
	action := "forget the data that " + name + " has left, and give it to any app whose name leads to it"
	if err := d.project.Frontend.Confirm(action); err != nil {
		return err
	}
	return d.target.forget(ctx, locations)
}

// Accept lets a component go on with empty data in the place of what it has lost.
func (d Data) Accept(ctx context.Context, name string) error {
	hadLost, err := d.target.acceptLoss(ctx, name)
	if err == nil && !hadLost {
		return fmt.Errorf("%q has lost no data; %s status %s names any that is lost",
			name, d.project.Croft, d.target.Kind().Flag())
	}
	return err
}

// find returns the data that a name has left, and that neither the record nor croft.yaml gives back to it.
func (d Data) find(name string) ([]holdings.Location, error) {
	record, wanted, err := d.target.holdings()
	if err != nil {
		return nil, err
	}
	var found []holdings.Location
	var names []string
	for _, l := range record.Ownerless() {
		l = l.WithoutAny(wanted)
		if !l.HasData() {
			continue
		}
		names = append(names, l.Component)
		if l.Component == name {
			found = append(found, l)
		}
	}
	switch {
	case found != nil:
		return found, nil
	case slices.ContainsFunc(holdings.Of(record.All(), name), holdings.Location.HasData):
		return nil, fmt.Errorf("all the data of %s has an owner; take it out of croft.yaml, and run %s %s first",
			name, d.project.Croft, d.target.Kind().Command())
	}
	return nil, fmt.Errorf("%q has left no data%s; %s data list %s shows what has no owner",
		name, suggest.Hint(name, names), d.project.Croft, d.target.Kind().Flag())
}

// describeLoss says on one line what is lost, and how to restore it or to go on without it.
func (p Project) describeLoss(loss holdings.Loss, restoreFlags, accept string) string {
	if loss.NeedsDump() {
		return fmt.Sprintf("%s, and backups have only the app's dump. To restore that, run: %s ; and then: %s",
			loss.What, accept, p.dumpCommand(loss, restoreFlags))
	} else if loss.Restore == "" {
		return fmt.Sprintf("%s, and no backup covers it. To go on without it, run: %s", loss.What, accept)
	}
	return fmt.Sprintf("%s. To restore it, run: %s ; to go on without it, run: %s",
		loss.What, p.restoreCommand(loss, restoreFlags), accept)
}

func (p Project) restoreCommand(loss holdings.Loss, flags string) string {
	return p.Croft + " backup restore " + loss.Restore + " " + flags
}

func (p Project) dumpCommand(loss holdings.Loss, flags string) string {
	return p.Croft + " backup restore " + loss.Parts[0].Component + " " + loss.Parts[0].Dump + " " + flags
}
