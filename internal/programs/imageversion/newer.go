package imageversion

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/programs/imagelock"
)

const (
	concurrentRepositories = 8
	repositoryTimeout      = 5 * time.Minute
	signInTimeout          = 90 * time.Second
	longestWait            = time.Minute
)

// Updates says what a registry has that is newer than an image. Compatible and Major are whole names, spelled as the
// image's is, and with a digest if that has one. Each is empty if there is no such image.
type Updates struct {
	// Compatible is the newest of the same major version. It has the image's own tag if only the digest is new.
	Compatible string
	// Major is the newest of a later major version. A tag with no version that has moved counts as one, as it may be.
	Major string
	// Moved is set if the image has a digest, and its tag now stands for another.
	Moved bool
	// Remark says what else a person should know, such as why nothing can be compared.
	Remark string
	Err    error
}

// Newer asks about each image, with its entry in logins or else with the user's own. A failure is in the result of
// the images that it concerns. It calls waiting when it starts to wait out a rate limit.
func Newer(
	ctx context.Context, images []string, logins map[string]imagelock.Login, waiting func(string, time.Duration),
) map[string]Updates {
	byRepository, answers := map[string][]string{}, map[string]*Updates{}
	for _, image := range slices.Compact(slices.Sorted(slices.Values(images))) {
		answers[image] = new(Updates)
		if name := imagename.Split(image); name.Tag != "" {
			byRepository[name.Repository] = append(byRepository[name.Repository], image)
		} else {
			answers[image].Remark = "it has no tag to compare; write one before the digest"
		}
	}
	base := newBackoff(longestWait, waiting)
	var group errgroup.Group
	group.SetLimit(concurrentRepositories)
	for _, images := range byRepository {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, repositoryTimeout)
			defer cancel()
			r, tags, err := listRepository(ctx, imagename.Split(images[0]), logins[images[0]], base)
			for _, image := range images {
				if answers[image].Err = err; err == nil {
					*answers[image] = r.updates(ctx, imagename.Split(image), tags)
				}
			}
			return nil
		})
	}
	_ = group.Wait() // the failures are in the answers
	all := map[string]Updates{}
	for image, updates := range answers {
		all[image] = *updates
	}
	return all
}

func listRepository(
	ctx context.Context, image imagename.Name, login imagelock.Login, base *backoff,
) (*repository, []string, error) {
	signInCtx, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	r, err := openRepository(signInCtx, image, login, base)
	if err != nil {
		return nil, nil, err
	}
	tags, err := r.tags(ctx)
	return r, tags, err
}

func (r *repository) updates(ctx context.Context, image imagename.Name, tags []string) Updates {
	var updates Updates
	// spell gives the image another tag, and that tag's digest if it had one.
	spell := func(tag string) string {
		if tag == "" || updates.Err != nil {
			return ""
		}
		other := imagename.Name{Repository: image.Repository, Tag: tag}
		if image.Digest != "" {
			other.Digest, updates.Err = r.digest(ctx, tag)
		}
		return other.String()
	}

	current, hasVersion := parse(image.Base(), image.Tag)
	if hasVersion {
		newer := current.newerAmong(parseAll(image.Base(), tags))
		updates.Compatible, updates.Major = spell(newer.compatible), spell(newer.major)
		if Floats(image.String()) {
			updates.Remark = "its tag moves, so the release that runs is not known; write an exact one"
		}
		if newer.onOtherBase != "" {
			updates.Remark = newer.onOtherBase + " is newer, but is built on another base, which is yours to change"
		}
	} else {
		updates.Remark = "its tag names no version to compare"
	}

	if !slices.Contains(tags, image.Tag) {
		updates.Remark = "the registry does not list its tag"
	} else if present := spell(image.Tag); present != image.String() {
		updates.Moved = true
		if hasVersion {
			updates.Compatible = cmp.Or(updates.Compatible, present)
		} else {
			updates.Major, updates.Remark = present, "its tag names no version, so it may have moved to any"
		}
	}
	if updates.Err != nil {
		return Updates{Err: updates.Err}
	}
	return updates
}

// newerTags holds the tags that follow one. Each is empty if there is none.
type newerTags struct {
	compatible, major string
	// onOtherBase is a compatible release that is newer still, but is no longer built on the tag's alpine3.20.
	onOtherBase string
}

func (v version) newerAmong(versions []version) newerTags {
	var compatible, major, onAnyBase []version
	for _, other := range versions {
		if !v.isFollowedBy(other) {
			continue
		}
		isCompatible, isSameFlavour := slices.Equal(v.major(), other.major()), slices.Equal(v.suffix, other.suffix)
		switch {
		case isSameFlavour && isCompatible:
			compatible = append(compatible, other)
		case isSameFlavour:
			major = append(major, other)
		case isCompatible && v.suffixOnAnyBase() == other.suffixOnAnyBase():
			onAnyBase = append(onAnyBase, other)
		}
	}
	newer := newerTags{compatible: newest(compatible).tag, major: newest(major).tag}
	reachable := newest(append(compatible, v))
	if other := newest(onAnyBase); slices.Compare(other.numbers, reachable.numbers) > 0 {
		newer.onOtherBase = other.tag
	}
	return newer
}

// isFollowedBy reports whether another version is a later one of the same shape. It does not look at the suffix.
func (v version) isFollowedBy(other version) bool {
	// PostgreSQL's 17rc1 is followed by 17.0.
	isAsPrecise := other.precision() == v.precision() || v.isPreRelease() && other.precision() > v.precision()
	// Repositories also hold dates and the numbers of builds, which are far beyond any next major version.
	isInReach := other.numbers[0]/2 <= v.numbers[0]+10 && (other.year() == 0) == (v.year() == 0)
	isAsStable := !other.isPreRelease() || v.isPreRelease() && other.stage[0] >= v.stage[0]
	isSameShape := other.prefix == v.prefix && isAsPrecise
	return isSameShape && isInReach && isAsStable && compare(other, v) > 0
}

// newest prefers any release to a pre-release, so that nobody stays on those for good. It is zero for no versions.
func newest(versions []version) version {
	if releases := slices.DeleteFunc(slices.Clone(versions), version.isPreRelease); len(releases) > 0 {
		versions = releases
	}
	if len(versions) == 0 {
		return version{}
	}
	return slices.MaxFunc(versions, func(a, b version) int {
		return cmp.Or(compare(a, b), strings.Compare(a.tag, b.tag))
	})
}

var (
	numberedBase = regexp.MustCompile(`\b(alpine|ubu|ubuntu|ubi|debian-)[0-9.]+`)
	namedBase    = regexp.MustCompile(`\b(stretch|buster|bullseye|bookworm|trixie|forky|bionic|focal|jammy|noble)\b`)
)

// suffixOnAnyBase leaves out which release of a distribution the image is built on.
func (v version) suffixOnAnyBase() string {
	return namedBase.ReplaceAllString(numberedBase.ReplaceAllString(strings.Join(v.suffix, "-"), "$1#"), "debian#")
}
