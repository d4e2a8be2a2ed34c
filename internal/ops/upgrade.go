package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/check"
	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// UpgradeOptions says which images to move, and how far.
type UpgradeOptions struct {
	// App is empty for every app.
	App string
	// Major lets an image go to a later major version.
	Major bool
	// DryRun writes nothing.
	DryRun bool
}

// An UpgradeResult says what an upgrade has changed, or would have.
type UpgradeResult struct {
	Moves []ImageMove
	// LeftMajors lists the images that have a later major version, which was not asked for.
	LeftMajors []ImageVersions
	// Unanswered names the apps that were left alone, since a registry gave no answer for one of their images.
	Unanswered []string
	// RenewedLock is set if the lock has changed.
	RenewedLock bool
	// Rendered is nil if the folder has no tree.
	Rendered *RenderResult
	// Platforms lists those that the project has, each of which runs the old images until it is told of the edit.
	Platforms []TargetKind
	// HasBackups is set if croft.yaml says where a cluster's go.
	HasBackups bool
}

// An ImageMove takes the containers that share an image to a newer one.
type ImageMove struct {
	ImageVersions
	// To is the same as Image if only the digest in the lock changes.
	To      string
	IsMajor bool
}

// Upgrade writes newer images in croft.yaml, renews the lock and renders the tree, where the folder has those. It does
// all of that or nothing, and starts nothing. It calls checked as [Project.Render] does.
func (p Project) Upgrade(
	ctx context.Context, options UpgradeOptions, checked func(*check.Report),
) (UpgradeResult, error) {
	d, lock, err := p.openVersions()
	if err != nil {
		return UpgradeResult{}, err
	}
	report, err := p.askRegistries(ctx, d.Spec, lock, options.App)
	if err != nil {
		return UpgradeResult{}, err
	}
	u := upgrade{Project: p, draft: d, lock: lock}
	u.choose(report, options.Major)
	if len(u.result.Moves) == 0 {
		return u.result, nil
	}
	if err := u.edit(); err != nil {
		return UpgradeResult{}, fmt.Errorf("nothing was changed: %w", err)
	}
	u.warnOfMoves()
	if options.DryRun {
		return u.result, nil
	}
	if err := u.lockNewImages(ctx); err != nil {
		return UpgradeResult{}, fmt.Errorf("nothing was changed: %w", err)
	}
	if err := u.write(ctx, checked); err != nil {
		return UpgradeResult{}, err
	}
	for _, holder := range p.platformsHolding(u.result.Moves[0].App) {
		u.result.Platforms = append(u.result.Platforms, holder.Kind)
	}
	u.result.HasBackups = d.Spec.Backup != nil
	return u.result, nil
}

// An upgrade is one run of [Project.Upgrade].
type upgrade struct {
	Project
	draft *draft
	// lock is as it was found, and newDigests is what goes into it.
	lock, newDigests imagelock.Lock
	result           UpgradeResult
}

// choose leaves an app alone if one of its images got no answer, since its containers may have to match.
func (u *upgrade) choose(report VersionReport, major bool) {
	for _, v := range report.Images {
		if v.Error != "" {
			u.Frontend.Warn(prose.List(v.Containers) + ": " + v.Error)
			u.result.Unanswered = slices.Compact(append(u.result.Unanswered, v.App))
		}
	}
	var answered []string
	for _, v := range report.Images {
		if slices.Contains(u.result.Unanswered, v.App) {
			continue
		}
		answered = append(answered, v.App)
		switch {
		case major && v.NewestMajor != "":
			u.result.Moves = append(u.result.Moves, ImageMove{v, v.NewestMajor, true})
		case v.Newest != "":
			u.result.Moves = append(u.result.Moves, ImageMove{v, v.Newest, false})
		}
		if !major && v.NewestMajor != "" {
			u.result.LeftMajors = append(u.result.LeftMajors, v)
		}
	}
	var moves []ImageMove
	for _, move := range u.result.Moves {
		if others := u.appsWith(move.Image, answered); move.To == move.Image && len(others) > 0 {
			u.Frontend.Warn(fmt.Sprintf("%s has moved, but its digest in %s is also that of %s, so it stays; "+
				"move it for all with: %s upgrade", move.Image, LockFile, prose.List(others), u.Croft))
			continue
		}
		moves = append(moves, move)
	}
	u.result.Moves = moves
}

// appsWith names the apps that have an image, except for some.
func (u *upgrade) appsWith(image string, except []string) (apps []string) {
	for _, name := range slices.Sorted(maps.Keys(u.draft.Spec.Apps)) {
		members := slices.Collect(u.draft.Spec.Apps[name].Members())
		hasImage := slices.ContainsFunc(members, func(m spec.Member) bool { return m.Image == image })
		if hasImage && !slices.Contains(except, name) {
			apps = append(apps, name)
		}
	}
	return apps
}

// edit changes all apps at once, since they may share an image through an alias.
func (u *upgrade) edit() error {
	images := map[string]map[string]string{}
	for _, move := range u.result.Moves {
		if images[move.App] == nil {
			images[move.App] = map[string]string{}
		}
		for _, member := range move.members {
			images[move.App][member.Name] = move.To
		}
	}
	content, err := spec.EditImages(u.draft.Content, images)
	if err != nil {
		return err
	}
	return u.draft.replace(content)
}

// postgresInFlavour matches the tag of an extension's image, which keeps its PostgreSQL whatever its own version.
var postgresInFlavour = regexp.MustCompile(`(^|-)pg\d+`)

func (u *upgrade) warnOfMoves() {
	for _, move := range u.result.Moves {
		containers, to := prose.List(move.Containers), imagename.Split(move.To)
		isDatabaseMajor := move.IsMajor && to.IsDatabase() && !postgresInFlavour.MatchString(to.Tag)
		if isDatabaseMajor && slices.ContainsFunc(move.members, keepsFiles) {
			danger := "may not open the files of the old one, or may convert them for good"
			if slices.Contains([]string{"postgres", "postgresql", "postgis"}, to.Base()) {
				danger = "will not open the files of the old one, and so will not start"
			}
			u.Frontend.Warn(fmt.Sprintf("%s is a database, and a new major version of %s %s. Before you apply this, "+
				"dump its data, to load into the new version on an empty volume; or write %s there again",
				containers, to.Base(), danger, move.Image))
		}
		if move.To != move.Image && slices.ContainsFunc(move.members, hasLocalGo) {
			u.Frontend.Warn("under croft up, " + containers + " runs from local.go, whose version is yours to change")
		}
	}
}

func keepsFiles(member spec.Member) bool {
	for _, volume := range member.Volumes {
		if !volume.Scratch && !volume.ReadOnly {
			return true
		}
	}
	return false
}

// lockNewImages finds the digests of the new images, and of no others. It writes nothing.
func (u *upgrade) lockNewImages(ctx context.Context) (err error) {
	if !u.hasFile(LockFile) {
		return nil
	}
	known, moved := imagelock.Lock{}, map[string][]string{}
	for _, move := range u.result.Moves {
		moved[move.To] = append(moved[move.To], move.App)
		if digest := move.digests[move.To]; digest != "" {
			known[move.To] = digest
		}
	}
	images := slices.Collect(maps.Keys(moved))
	for _, image := range images {
		// An app that has the new image already stays at the digest that it was locked to.
		if u.lock[image] != "" && len(u.appsWith(image, moved[image])) > 0 {
			known[image] = u.lock[image]
		}
	}
	logins := u.registryLogins(platform.Production(u.draft.Spec).Site, images)
	u.newDigests, _, err = known.Resolve(ctx, images, logins, false)
	return err
}

// write saves croft.yaml and the lock, and renders. If that fails, it puts both files back.
func (u *upgrade) write(ctx context.Context, checked func(*check.Report)) error {
	formerSpec, lockPath := u.draft.saved, filepath.Join(u.Dir, LockFile)
	formerLock, err := os.ReadFile(lockPath)
	if err != nil && u.hasFile(LockFile) {
		return err
	}
	if err := u.draft.save(); err != nil {
		return err
	}
	failure := u.saveLock()
	if failure == nil && u.hasFile(tree.Entry) {
		u.result.Rendered = new(RenderResult)
		*u.result.Rendered, failure = u.Render(ctx, RenderOptions{}, checked)
	}
	// A tree that has been written, even in part, has the new images.
	if failure == nil || errors.Is(failure, checkout.ErrUnfinished) {
		return failure
	}

	u.draft.Content = formerSpec
	err = u.draft.save()
	if u.result.RenewedLock {
		err = errors.Join(err, renameio.WriteFile(lockPath, formerLock, 0o666, renameio.WithTempDir(u.Dir)))
	}
	// These are warnings, since a failure that lists mistakes in croft.yaml is printed alone.
	if err != nil {
		u.Frontend.Warn(fmt.Sprintf("the upgrade failed, and could not be undone: %v", err))
	} else {
		u.Frontend.Warn("the upgrade is undone, and every file is as it was; mend what follows, and try again")
	}
	return failure
}

// saveLock adds the new images, and drops those that they replace unless something else still has them.
func (u *upgrade) saveLock() error {
	if !u.hasFile(LockFile) {
		return nil
	}
	inUse := appImages(u.draft.Spec)
	if _, pinned, err := u.imagesToPin(); err == nil {
		inUse = append(inUse, pinned...)
	}
	renewed := imagelock.Lock{}
	maps.Copy(renewed, u.lock)
	maps.Copy(renewed, u.newDigests)
	for _, move := range u.result.Moves {
		if !slices.Contains(inUse, move.Image) {
			delete(renewed, move.Image)
		}
	}
	if maps.Equal(renewed, u.lock) {
		return nil
	}
	err := renewed.Save(u.Dir)
	u.result.RenewedLock = err == nil
	return err
}
