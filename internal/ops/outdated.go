package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/platform"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/programs/imageversion"
	"github.com/croft/croft/internal/prose"
	"github.com/croft/croft/internal/spec"
)

// A VersionReport says what the registries have that is newer than the apps' images. Neither list is nil.
type VersionReport struct {
	Images   []ImageVersions `json:"images"`
	NotAsked []NotAsked      `json:"notAsked"`
}

// ImageVersions is about one image of one app. Each image is spelled as croft.yaml has it or would.
type ImageVersions struct {
	App string `json:"app"`
	// Containers names those of the app that run the image, as status does.
	Containers []string `json:"containers"`
	Image      string   `json:"image"`
	// Newest is of the same major version, and NewestMajor of a later one. Each is empty if there is nothing newer.
	// Either is Image itself if only the digest in the lock has changed.
	Newest      string `json:"newest,omitempty"`
	NewestMajor string `json:"newestMajor,omitempty"`
	// DigestMoved is set if the tag no longer stands for the digest that is beside it or in the lock.
	DigestMoved bool   `json:"digestMoved,omitempty"`
	Remark      string `json:"remark,omitempty"`
	// Error says why the registry gave no answer.
	Error string `json:"error,omitempty"`

	members []spec.Member
	// digests holds those of Newest and NewestMajor, if Image has its own in the lock.
	digests imagelock.Lock
}

// IsOutdated reports whether there is anything newer.
func (v ImageVersions) IsOutdated() bool { return v.Newest != "" || v.NewestMajor != "" }

// NotAsked is a part of an app that has a version, and is no image in croft.yaml.
type NotAsked struct {
	App string `json:"app"`
	// What is "chart", "manifests" or "local.go".
	What string `json:"what"`
}

// Outdated asks the registries about an app's images, or about every app's if app is empty. It changes nothing.
func (p Project) Outdated(ctx context.Context, app string) (VersionReport, error) {
	d, lock, err := p.openVersions()
	if err != nil {
		return VersionReport{}, err
	}
	return p.askRegistries(ctx, d.Spec, lock, app)
}

// openVersions reads croft.yaml, in which every version has to be chosen, and the lock.
func (p Project) openVersions() (*draft, imagelock.Lock, error) {
	d, err := p.openDraft()
	if err != nil {
		return nil, nil, err
	}
	if _, err := spec.Parse(d.Content, d.dir); err != nil {
		return nil, nil, err
	}
	lock, err := imagelock.Load(d.dir)
	return d, lock, err
}

func (p Project) askRegistries(
	ctx context.Context, s *spec.Spec, lock imagelock.Lock, only string,
) (VersionReport, error) {
	apps := slices.Sorted(maps.Keys(s.Apps))
	switch {
	case only == "":
	case slices.Contains(apps, only):
		apps = []string{only}
	case slices.Contains(platform.Names(), only):
		return VersionReport{}, fmt.Errorf("%s is a part of the platform, whose versions come with croft", only)
	default:
		return VersionReport{}, noSuchApp(s, only)
	}

	report := VersionReport{Images: []ImageVersions{}, NotAsked: []NotAsked{}}
	for _, name := range apps {
		report.Images = append(report.Images, imagesOf(name, s.Apps[name])...)
		report.NotAsked = append(report.NotAsked, notAskedOf(name, s.Apps[name])...)
	}
	var images []string
	for _, v := range report.Images {
		images = append(images, lock.Apply(v.Image))
	}
	logins := p.registryLogins(platform.Production(s).Site, images)
	answers := imageversion.Newer(ctx, images, logins, func(host string, wait time.Duration) {
		fmt.Fprintf(p.Frontend.Progress, "Waiting %s for the rate limit of %s\n",
			wait.Round(time.Second), prose.OneLine(host))
	})
	for i, image := range images {
		report.Images[i].take(answers[image])
	}
	return report, ctx.Err()
}

// imagesOf has one entry for all containers that share an image, so that they move together.
func imagesOf(name string, app spec.App) (images []ImageVersions) {
	for member := range app.Members() {
		if member.Image == "" {
			continue
		}
		i := slices.IndexFunc(images, func(v ImageVersions) bool { return v.Image == member.Image })
		if i < 0 {
			i, images = len(images), append(images, ImageVersions{App: name, Image: member.Image})
		}
		images[i].members = append(images[i].members, member)
		images[i].Containers = append(images[i].Containers, (&plan.Component{Name: name}).WorkloadName(member.Name))
	}
	return images
}

func notAskedOf(name string, app spec.App) (parts []NotAsked) {
	if app.Chart != nil {
		parts = append(parts, NotAsked{name, "chart"})
	}
	if app.Manifests != "" {
		parts = append(parts, NotAsked{name, "manifests"})
	}
	if slices.ContainsFunc(slices.Collect(app.Members()), hasLocalGo) {
		parts = append(parts, NotAsked{name, "local.go"})
	}
	return parts
}

func hasLocalGo(member spec.Member) bool { return member.Local != nil && member.Local.Go != "" }

// take fills in a registry's answer. Where the image's digest came from the lock, so will those of the newer ones.
func (v *ImageVersions) take(updates imageversion.Updates) {
	if updates.Err != nil {
		v.Error = prose.OneLine(updates.Err.Error())
		return
	}
	v.digests = imagelock.Lock{}
	spell := func(image string) string {
		name := imagename.Split(image)
		if digest := name.Digest; digest != "" && imagename.Split(v.Image).Digest == "" {
			name.Digest = ""
			v.digests[name.String()] = digest
		}
		return name.String()
	}
	v.Newest, v.NewestMajor = spell(updates.Compatible), spell(updates.Major)
	v.DigestMoved, v.Remark = updates.Moved, updates.Remark
}
