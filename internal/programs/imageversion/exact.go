package imageversion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/programs/imagelock"
)

// Someone waits for an exact tag, and can do without it.
const (
	exactDigestTimeout = 8 * time.Second
	exactSearchTimeout = 15 * time.Second
	exactLongestWait   = 2 * time.Second
)

// Exact returns a name that will go on standing for what an image's name does now. That is the most exact tag of the
// same flavour and digest, if a few requests find one, and otherwise the image's own tag with its digest. A name that
// does not float is returned as it is.
func Exact(ctx context.Context, image string, login imagelock.Login) (string, error) {
	if !Floats(image) {
		return image, nil
	}
	name := imagename.Split(image)
	name.Tag = cmp.Or(name.Tag, "latest")

	digestCtx, cancel := context.WithTimeout(ctx, exactDigestTimeout)
	defer cancel()
	r, err := openRepository(digestCtx, name, login, newBackoff(exactLongestWait, nil))
	if err != nil {
		return "", err
	}
	digest, err := r.digest(digestCtx, name.Tag)
	if err != nil {
		return "", err
	}

	searchCtx, cancel := context.WithTimeout(ctx, exactSearchTimeout)
	defer cancel()
	if tag, found := r.findExactTag(searchCtx, name, digest); found {
		name.Tag = tag
	} else {
		name.Digest = digest
	}
	return name.String(), ctx.Err()
}

// findExactTag takes any failure for there being no such tag, since the digest will do.
func (r *repository) findExactTag(ctx context.Context, name imagename.Name, digest string) (string, bool) {
	tags, err := r.tags(ctx)
	if err != nil {
		return "", false
	}
	for _, tag := range likeliest(exactVersions(name, tags)) {
		if other, err := r.digest(ctx, tag); err == nil && other == digest {
			return tag, true
		}
	}
	return "", false
}

// channels are the words in a tag that say which release it follows, and nothing of its flavour.
var channels = []string{"latest", "stable", "release", "mainline", "lts", "current", "main", "master", "production"}

// flavourOf returns the words that tell images of one release apart, in any order.
func flavourOf(words []string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(words)), func(word string) bool {
		word = strings.ToLower(strings.TrimSuffix(word, "."))
		return word == "v" || isBuild(word) || slices.Contains(channels, word)
	})
}

func (v version) flavour() []string { return flavourOf(slices.Concat(words(v.prefix), v.suffix)) }

// exactVersions returns the releases that a floating tag could stand for, the newest first.
func exactVersions(name imagename.Name, tags []string) []version {
	flavour := flavourOf(words(name.Tag))
	partial, isPartial := parse(name.Base(), name.Tag)
	if isPartial {
		flavour = partial.flavour()
	}
	versions := slices.DeleteFunc(parseAll(name.Base(), tags), func(v version) bool {
		isInSeries := slices.Equal(v.numbers[:min(len(v.numbers), len(partial.numbers))], partial.numbers)
		isExactRelease := !v.isPreRelease() && !Floats(name.Base()+":"+v.tag)
		return !isInSeries || !isExactRelease || !slices.Equal(v.flavour(), flavour)
	})
	// A lone number is more often a nightly build's date than a release.
	dotted := func(v version) int { return min(len(v.numbers), 2) }
	slices.SortFunc(versions, func(a, b version) int {
		return cmp.Or(dotted(b)-dotted(a), compare(b, a), len(a.tag)-len(b.tag), strings.Compare(a.tag, b.tag))
	})
	return versions
}

// likeliest picks at most a dozen tags to ask about: the newest few, and for a tag such as stable or lts that stays
// behind, the newest of the last few minor and major versions.
func likeliest(versions []version) (tags []string) {
	pick := func(most int, series func(version) string) {
		heads := slices.CompactFunc(slices.Clone(versions), func(a, b version) bool { return series(a) == series(b) })
		for _, v := range heads[:min(most, len(heads))] {
			if !slices.Contains(tags, v.tag) {
				tags = append(tags, v.tag)
			}
		}
	}
	pick(3, func(v version) string { return v.tag })
	pick(5, func(v version) string { return fmt.Sprint(v.numbers[:min(2, len(v.numbers))]) })
	pick(6, func(v version) string { return fmt.Sprint(v.major()) })
	return tags
}
