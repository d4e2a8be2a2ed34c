package imagelock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"
)

const (
	concurrentLookups = 8
	lookupTimeout     = time.Minute
)

// A Change is one difference between two locks. From is "" for an image that is new, and To for one that is dropped.
type Change struct {
	Image, From, To string
}

// Resolve returns the lock for exactly these images, less those that name a digest themselves, and how it differs
// from l, in order of image. Registries are asked for what l lacks, or with update for everything, with the image's
// entry in logins, or else with Docker's or Podman's credentials. If any image fails, the error names each one that
// did, and l is returned as it was.
func (l Lock) Resolve(
	ctx context.Context, images []string, logins map[string]Login, update bool,
) (Lock, []Change, error) {
	images = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(images))), hasDigest)
	digests, failures := make([]string, len(images)), make([]error, len(images))
	var group errgroup.Group
	group.SetLimit(concurrentLookups)
	for i, image := range images {
		digests[i] = l[image]
		if digests[i] != "" && !update {
			continue
		}
		group.Go(func() (err error) {
			if digests[i], err = lookUp(ctx, image, logins[image]); err != nil {
				failures[i] = fmt.Errorf("resolve %s: %w", image, err)
			}
			return err
		})
	}
	if group.Wait() != nil {
		return l, nil, errors.Join(failures...)
	}
	resolved := Lock{}
	for i, image := range images {
		resolved[image] = digests[i]
	}
	return resolved, changes(l, resolved), nil
}

// lookUp returns the digest of what a tag names. For an image of several architectures that is the index, so that
// every node can run it.
func lookUp(ctx context.Context, image string, login Login) (string, error) {
	tag, err := name.NewTag(image)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	authenticator, err := login.Authenticator(ctx, tag.Context())
	if err != nil {
		return "", err
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuth(authenticator)}
	if login.IsSet() {
		options = append(options, remote.WithTransport(EncryptedOnly{remote.DefaultTransport}))
	}
	// Docker Hub does not count a HEAD as a pull. But not every registry answers one, and only a GET says why it
	// failed.
	if head, err := remote.Head(tag, options...); err == nil {
		return head.Digest.String(), nil
	}
	manifest, err := remote.Get(tag, options...)
	if err != nil {
		return "", cmp.Or(login.ExplainRefusal(err, tag.Context()), err)
	}
	return manifest.Digest.String(), nil
}

func changes(before, after Lock) []Change {
	both := Lock{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	var found []Change
	for _, image := range slices.Sorted(maps.Keys(both)) {
		if before[image] != after[image] {
			found = append(found, Change{image, before[image], after[image]})
		}
	}
	return found
}
