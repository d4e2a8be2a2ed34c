package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/prose"
)

func (t localTarget) Data() Data { return Data{project: t.Project, target: t} }

func (t localTarget) holdings() (holdings.Record, []holdings.Location, error) {
	planned, err := t.plan()
	if err != nil {
		return holdings.Record{}, nil, err
	}
	return t.state.Holdings(planned.Graph)
}

func (t localTarget) ownerless(ctx context.Context) ([]holdings.Location, error) {
	data, err := t.state.Data(ctx)
	return data.Ownerless, err
}

// planDeletion is given one location, since this target has no nodes.
func (t localTarget) planDeletion(ctx context.Context, locations []holdings.Location) (deletion, error) {
	l := locations[0]
	if err := t.state.CheckUnused(ctx, l.Component); err != nil {
		return deletion{}, err
	}
	planned := deletion{
		Deletion: Deletion{Place: "this machine"},
		run:      func(ctx context.Context) error { return t.withStartHint(t.state.ForgetData(ctx, l, true)) },
	}
	if l.Database != "" {
		if _, err := t.state.Status(ctx); err != nil {
			return deletion{}, t.withStartHint(err)
		}
	}
	data, err := t.state.Data(ctx)
	if err != nil {
		return deletion{}, err
	}
	gone := l.WithoutAny(data.Ownerless)
	present := l.Without(gone)
	if present.Database != "" {
		planned.Goes = append(planned.Goes, "the database "+present.Database+", and its role")
	}
	for _, name := range data.CopiesOf(l.Database) {
		planned.Goes = append(planned.Goes, "the database "+prose.OneLine(name)+", which a restore or a load has kept")
	}
	for _, folder := range t.state.Folders(present) {
		if l.IsFolder() {
			planned.Stays = append(planned.Stays, "the folder "+folder)
		} else {
			planned.Goes = append(planned.Goes, "the folder "+folder)
		}
	}
	copies, err := t.state.Copies(l)
	if err != nil {
		return deletion{}, err
	}
	for _, folder := range copies {
		planned.Goes = append(planned.Goes, "the folder "+prose.OneLine(folder)+", which a restore or a load has kept")
	}
	for _, key := range present.VolumeKeys() {
		if kind := holdings.ParseVolume(key).Kind; kind == holdings.OnHost || kind == holdings.OnExport {
			planned.Stays = append(planned.Stays, prose.OneLine(key))
		}
	}
	return planned, nil
}

func (t localTarget) forget(ctx context.Context, locations []holdings.Location) error {
	return t.state.ForgetData(ctx, locations[0], false)
}

func (t localTarget) acceptLoss(ctx context.Context, name string) (bool, error) {
	intact, err := t.state.StartEmpty(ctx, []string{name})
	return len(intact) == 0, t.withStartHint(err)
}

// addData adds what is lost and what has no owner to a status, whether or not the platform runs.
func (t localTarget) addData(ctx context.Context, status *Status) {
	data, err := t.state.Data(ctx)
	if err != nil {
		status.Problems = append(status.Problems, err.Error())
	}
	for _, loss := range data.Losses() {
		last := t.state.LastChoice()
		asLastTime := UpOptions{Detach: true, Images: last.Images, Apps: last.Apps}
		accept := t.startEmptyCommand(t.Kind(), asLastTime, loss.Names)
		status.Problems = append(status.Problems, t.describeLoss(loss, t.state.Flag(), accept))
	}
	if status.Verdict == nil && len(status.Problems) > 0 {
		status.Verdict = UnhealthyError("")
	}
	status.Ownerless = describeOwnerless(data.Ownerless)
}

// startEmptyCommand is an up of the same apps that accepts the losses of the named components.
func (p Project) startEmptyCommand(target TargetKind, options UpOptions, names []string) string {
	words := append([]string{p.Croft, target.Command()}, options.Apps...)
	if options.Detach {
		words = append(words, "--detach")
	}
	if options.Images {
		words = append(words, "--images")
	}
	for _, name := range names {
		words = append(words, "--start-empty", name)
	}
	return strings.Join(words, " ")
}

// lossError is how an up ends that has found data to be lost.
func (p Project) lossError(target TargetKind, data local.Data, options UpOptions, keepsRunning bool) error {
	var what, restores, names []string
	for _, loss := range data.Losses() {
		switch {
		case loss.NeedsDump():
			loss.What += ", and backups have only the app's dump, so start it empty and then run " +
				p.dumpCommand(loss, target.Flag())
		case loss.Restore == "":
			loss.What += ", and no backup covers it"
		default:
			restores = append(restores, p.restoreCommand(loss, target.Flag()))
		}
		what = append(what, strings.Split(loss.What, "; ")...)
		for _, name := range loss.Names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	var text strings.Builder
	section := func(heading string, lines ...string) {
		fmt.Fprintf(&text, "%s\n  %s\n", heading, strings.Join(lines, "\n  "))
	}
	section("data that once existed is gone, and nothing has been made in its place:", what...)
	if len(restores) > 0 {
		if data.EmptyRepository != "" {
			fmt.Fprintf(&text, "No backup has been made in %s. If you have a copy of that folder, put it back first.\n",
				data.EmptyRepository)
		}
		section("To restore it from a backup, run:", restores...)
	}
	section("To go on without it, run:", p.startEmptyCommand(target, options, names))
	text.WriteString("If a folder was only moved, put it back, and run " + target.Command() + " again.")
	if keepsRunning {
		text.WriteString(" What does not need that data is running.")
	}
	return UnhealthyError(text.String())
}

// PrepareRestore gives a restore the running platform and the database server that it needs, if a loss has taken those.
func (t localTarget) PrepareRestore(ctx context.Context) error {
	data, err := t.state.Data(ctx)
	if err != nil {
		return err
	}
	hasLoss := data.StoppedByLoss || len(data.Losses()) > 0
	if _, err := t.state.Status(ctx); hasLoss && errors.Is(err, local.ErrNotRunning) {
		fmt.Fprintln(t.Frontend.Progress, "Starting the platform in the background, without what has lost data")
		if err := t.startAsLastTime(ctx); err != nil {
			return err
		}
	}
	if !data.ServerLost {
		return nil
	}
	fmt.Fprintln(t.Frontend.Progress, "Making a new database server to restore into")
	return t.state.ReplaceServer(ctx)
}

func (t localTarget) startAsLastTime(ctx context.Context) error {
	if t.state.Server {
		_, err := t.resumeServer(ctx, t.state, true)
		return err
	}
	s, err := t.spec()
	if err != nil {
		return err
	}
	last := t.state.LastChoice()
	_, err = t.start(ctx, t.state, s, UpOptions{Detach: true, Images: last.Images, Apps: last.Apps}, func([]string) {})
	return err
}
