package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/backup"
	"github.com/croft/croft/internal/health"
	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// rollbackRequest, followed by the app's name, identifies a rollback in a restore's journal.
const rollbackRequest = "rollback "

// A RollbackPlan says what a rollback will do, before that is confirmed.
type RollbackPlan struct {
	// Time is that of the upgrade.
	Time   time.Time
	Images []ImageChange
	// Sources is empty if the app has no data, or was upgraded without a backup.
	Sources []Source
}

// An ImageChange names the images of one workload.
type ImageChange = local.ImageChange

// A RollbackResult says what a rollback has done.
type RollbackResult struct {
	// Restored is set if data was replaced. Outcomes is empty if the copies were loaded by an earlier run.
	Restored bool
	Outcomes []Outcome
	// EditedFile is set if the project's croft.yaml was changed.
	EditedFile bool
}

// RollbackEvents are called as [Project.Rollback] goes along. Every field must be set.
type RollbackEvents struct {
	Planned    func(RollbackPlan)
	RolledBack func(RollbackResult)
}

// A rollback takes one of the server's apps back to its rollback point.
type rollback struct {
	localTarget
	app    string
	point  local.RollbackPoint
	file   projectFile
	events RollbackEvents
	result RollbackResult
}

// Rollback gives one of the server's apps the images and the data that it had before its last upgrade, and writes those
// images in croft.yaml. Nothing changes until the data's copies are verified. If it is cut short, another finishes it.
func (p Project) Rollback(ctx context.Context, app string, events RollbackEvents) error {
	file := p.openProjectFile()
	defer file.close()
	server, err := p.server()
	if err != nil {
		return err
	}
	r := &rollback{localTarget: server, app: app, file: file, events: events}
	if r.point, err = server.rollbackPoint(app); err != nil {
		return err
	}
	if _, err := r.state.Status(ctx); errors.Is(err, local.ErrNotRunning) {
		fmt.Fprintln(p.Frontend.Progress, "Starting the server in the background")
		if err := r.startAsLastTime(ctx); err != nil {
			return err
		}
	}
	putBack := r.putBackImagesAndData
	if r.point.Set == "" {
		putBack = r.putBackImages
	}
	if err := putBack(ctx); err != nil {
		return err
	}
	// With the point still there, another rollback would discard what is written from now on.
	if err := r.state.ForgetRollbackPoint(context.WithoutCancel(ctx), app); err != nil {
		return err
	}
	events.RolledBack(r.result)
	return r.checkReady(ctx)
}

func (t localTarget) rollbackPoint(app string) (local.RollbackPoint, error) {
	if _, err := t.state.CurrentConfig(); err != nil {
		return local.RollbackPoint{}, fmt.Errorf("%w, and only a server's upgrades are rolled back.\n"+
			"Under croft up, write the former image in %s, and run: %s up -d\n"+
			"Then, if the new version changed its data: %[3]s backup restore %s --snapshot SET --local\n"+
			"For a cluster, see docs/operations.md in croft's manual", err, spec.FileName, t.Croft, prose.OneLine(app))
	}
	points, err := t.state.RollbackPoints()
	if point, found := points[app]; found || err != nil {
		return point, err
	}
	others := "no app has one"
	if len(points) > 0 {
		others = "there is one for " + prose.List(slices.Sorted(maps.Keys(points)))
	}
	return local.RollbackPoint{}, fmt.Errorf("%q has no upgrade to roll back; %s", app, others)
}

func (r *rollback) putBackImages(ctx context.Context) error {
	action := "run " + r.app + " from its former images"
	if r.point.HasData {
		action += ", on its data as the newer version has left it, since the upgrade made no backup"
	}
	if err := r.confirm(nil, action); err != nil {
		return err
	}
	return r.switchImages(context.WithoutCancel(ctx))
}

func (r *rollback) putBackImagesAndData(ctx context.Context) error {
	backups, err := r.Backups(ctx)
	if err != nil {
		return err
	}
	session, err := backups.awaitSession(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	// So neither version ever runs on the other's data.
	session.BeforeStart, r.result.Restored = r.switchImages, true
	switch request, pending := session.Pending(); {
	case pending != nil && request == rollbackRequest+r.app:
		fmt.Fprintln(r.Frontend.Progress, "Finishing the rollback that was cut short")
		return session.Finish(ctx)
	case pending != nil:
		return backups.cutShortError(request)
	}

	parts, err := backup.Parts(backups.engine.Graph, r.app)
	if err != nil {
		return err
	}
	choices, err := backups.engine.ChooseSet(ctx, parts, r.point.Set)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	action := "stop " + r.app + ", and put back its images and its data as they were before the upgrade"
	if err := r.confirm(backups.sourcesOf(choices), action); err != nil {
		return err
	}
	outcomes, err := session.Restore(ctx, backup.Request{Name: rollbackRequest + r.app, Choices: choices})
	r.result.Outcomes = outcomesOf(outcomes)
	return err
}

// cutShortError says how to finish the restore with a request in its journal.
func (b *Backups) cutShortError(request string) error {
	if strings.HasPrefix(request, rollbackRequest) {
		return fmt.Errorf("a rollback was cut short; finish it first, with: %s %s", b.project.Croft, request)
	}
	return fmt.Errorf("a restore was cut short; finish it first, with: %s backup restore %s",
		b.project.Croft, b.Target.Flag())
}

func (r *rollback) confirm(sources []Source, action string) error {
	revised, err := r.reviseServed()
	if err != nil {
		return err
	}
	r.events.Planned(RollbackPlan{Time: r.point.Time, Images: revised.changes, Sources: sources})
	return r.Frontend.Confirm(action)
}

// A revision is a croft.yaml with the point's images.
type revision struct {
	spec.ImageEdit
	changes []ImageChange
	// of is the server's config that it was made from, if any.
	of local.Config
}

// reviseServed starts from the server's own copy, so that no edit that has not been served comes along.
func (r *rollback) reviseServed() (revision, error) {
	config, err := r.state.CurrentConfig()
	if err != nil {
		return revision{}, err
	}
	content, readErr := os.ReadFile(filepath.Join(config.Dir(), spec.FileName))
	lock, lockErr := imagelock.Load(config.Dir())
	if err := errors.Join(readErr, lockErr); err != nil {
		return revision{}, err
	}
	revised, err := r.revise(content, lock)
	revised.of = config
	return revised, err
}

// revise leaves the lock as it is, since other apps may have the same image.
func (r *rollback) revise(content []byte, lock imagelock.Lock) (revision, error) {
	images := map[string]string{}
	for workload, image := range r.point.Images {
		images[workload] = spellImage(image, lock)
	}
	edit, err := spec.SetImages(content, r.app, images)
	revised, app := revision{ImageEdit: edit}, plan.Component{Name: r.app}
	for _, workload := range slices.Sorted(maps.Keys(edit.Replaced)) {
		revised.changes = append(revised.changes, ImageChange{
			Workload: app.WorkloadName(workload), From: lock.Apply(edit.Replaced[workload]), To: images[workload],
		})
	}
	return revised, err
}

// spellImage adds the digest to a name that would otherwise stand for another image than it did.
func spellImage(image local.FormerImage, lock imagelock.Lock) string {
	withDigest := image.Locked
	if image.Digest != "" {
		withDigest = imagelock.Lock{image.Name: image.Digest}.Apply(image.Name)
	}
	if meaning := lock.Apply(image.Name); meaning == image.Locked || meaning == withDigest {
		return image.Name
	}
	return withDigest
}

// switchImages has the server run the point's images from now on, and sees to it that the next serve agrees. It can be
// repeated.
func (r *rollback) switchImages(ctx context.Context) error {
	revised, err := r.reviseServed()
	if err != nil {
		return err
	}
	config, err := r.state.ReviseConfig(revised.of, spec.FileName, revised.Content)
	if err != nil {
		return err
	}
	s, err := specOf(config)
	if err != nil {
		return err
	}
	if lacking, editErr := r.editProjectFile(); editErr != nil {
		if lacking == nil {
			lacking = revised.changes
		}
		if err := r.abandon(ctx, lacking, editErr); err != nil {
			return err
		}
	}
	options := UpOptions{Detach: true, config: config, replaces: revised.of, rollsBack: true}
	_, err = r.start(ctx, r.state, s, options, func([]string) {})
	return err
}

// abandon has the next serve refuse a croft.yaml that lacks some changes, and says so.
func (r *rollback) abandon(ctx context.Context, lacking []ImageChange, cause error) error {
	var images, lines []string
	for _, change := range lacking {
		images, lines = append(images, change.From), append(lines, change.Workload+": image: "+change.To)
	}
	if len(lacking) == 0 {
		return nil
	}
	r.Frontend.Warn(fmt.Sprintf("%s was not edited (%v), and serve refuses it until it has:\n  %s",
		spec.FileName, cause, strings.Join(lines, "\n  ")))
	return r.state.Abandon(ctx, r.app, images)
}

// editProjectFile returns the changes that the file needs, if it could be read.
func (r *rollback) editProjectFile() ([]ImageChange, error) {
	if r.file.err != nil {
		return nil, r.file.err
	}
	if _, err := r.file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(r.file)
	if err != nil {
		return nil, err
	}
	revised, err := r.revise(content, r.file.lock)
	if err != nil || len(revised.changes) == 0 {
		return nil, err
	}
	if !revised.InPlace {
		return revised.changes, errors.New("an image cannot be changed there alone, as when an alias shares it")
	}
	if _, err := r.file.WriteAt(revised.Content, 0); err != nil {
		return revised.changes, err
	}
	r.result.EditedFile = true
	return revised.changes, errors.Join(r.file.Truncate(int64(len(revised.Content))), r.file.Sync())
}

func (r *rollback) checkReady(ctx context.Context) error {
	status, err := r.state.Status(ctx)
	if err != nil {
		return err
	}
	for _, c := range status.Components {
		if c.Name == r.app && c.State != health.Ready {
			return UnhealthyError(fmt.Sprintf("%s is not ready: %s. A rollback changes none of its other keys, so "+
				"undo any edit that came with the upgrade, and run %s serve",
				r.app, cmp.Or(c.Reason, string(c.State)), r.Croft))
		}
	}
	return nil
}

// A projectFile is the croft.yaml that the server was served from. It is opened first, since croft may then become an
// installed server's account. It is written through that handle, and so keeps its owner and any link to it.
type projectFile struct {
	*os.File
	lock imagelock.Lock
	// err says why it cannot be edited.
	err error
}

func (p Project) openProjectFile() (file projectFile) {
	if !p.isServed() {
		return projectFile{err: errors.New("the server was last served from another folder")}
	}
	file.err = p.asOperator(func() (err error) {
		if file.lock, err = imagelock.Load(p.Dir); err == nil {
			file.File, err = os.OpenFile(filepath.Join(p.Dir, spec.FileName), os.O_RDWR, 0)
		}
		return err
	})
	return file
}

func (f projectFile) close() {
	if f.File != nil {
		_ = f.Close() // what was written has been synced
	}
}
