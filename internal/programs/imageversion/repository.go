package imageversion

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/prose"
)

// The largest repositories have some tens of thousands of tags, and some registries send only 100 to a page.
const (
	mostPages = 1000
	mostTags  = 500_000
)

// These are stricter than the library, which would put ".." in a URL. A tag from a registry ends up in croft.yaml.
var (
	repositoryForm = regexp.MustCompile(`^([A-Za-z0-9.-]+(:[0-9]+)?/)?[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*$`)
	tagForm        = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	digestForm     = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// A repository is one image's tags in a registry, which has let the caller in.
type repository struct {
	name name.Repository
	// registry is the host as people write it.
	registry string
	login    imagelock.Login
	loggedIn bool
	puller   *remote.Puller
}

// openRepository signs in once for all later requests. Nothing is tried again but what a rate limit has refused.
func openRepository(
	ctx context.Context, image imagename.Name, login imagelock.Login, base http.RoundTripper,
) (*repository, error) {
	if !repositoryForm.MatchString(image.Repository) || !tagForm.MatchString(image.Tag) {
		return nil, fmt.Errorf("%.200q is not the name of an image", image.String())
	}
	r := &repository{registry: image.Registry(), login: login}
	var options []name.Option
	if imagelock.IsLoopback(r.registry) {
		options = append(options, name.Insecure)
	}
	var err error
	if r.name, err = name.NewRepository(image.Repository, options...); err != nil {
		return nil, err
	}
	authenticator, err := login.Authenticator(ctx, r.name)
	if err != nil {
		return nil, err
	}
	r.loggedIn = authenticator != authn.Anonymous
	// Given a transport that has signed in, the library adds no retries of its own.
	scopes := []string{r.name.Scope(transport.PullScope)}
	signedIn, err := transport.NewWithContext(ctx, r.name.Registry, authenticator, base, scopes)
	if err != nil {
		return nil, r.explain(err, "")
	}
	r.puller, err = remote.NewPuller(remote.WithTransport(signedIn))
	return r, err
}

// tags follows the registry's pages to their end. It fails sooner than return a part of the list.
func (r *repository) tags(ctx context.Context) ([]string, error) {
	lister, err := r.puller.Lister(ctx, r.name)
	if err != nil {
		return nil, r.explain(err, "")
	}
	var tags, links []string
	for lister.HasNext() {
		page, err := lister.Next(ctx)
		if err != nil {
			return nil, r.explain(err, "")
		}
		for _, tag := range page.Tags {
			if tagForm.MatchString(tag) {
				tags = append(tags, tag)
			}
		}
		isTooLong := len(links) >= mostPages || len(tags) > mostTags
		if isTooLong || slices.Contains(links, page.Next) {
			return nil, fmt.Errorf("%s's list of the tags of %s does not end", r.registry, r.name.RepositoryStr())
		}
		links = append(links, page.Next)
	}
	return tags, nil
}

// digest returns that of what a tag names, which for an image of several architectures is the index.
func (r *repository) digest(ctx context.Context, tag string) (string, error) {
	// Docker Hub does not count a HEAD as a pull, but not every registry answers one in full.
	descriptor, err := r.puller.Head(ctx, r.name.Tag(tag))
	if err != nil && !isFinal(err) {
		var manifest *remote.Descriptor
		if manifest, err = r.puller.Get(ctx, r.name.Tag(tag)); err == nil {
			descriptor = &manifest.Descriptor
		}
	}
	if err != nil {
		return "", r.explain(err, tag)
	}
	if digest := descriptor.Digest.String(); digestForm.MatchString(digest) {
		return digest, nil
	}
	return "", fmt.Errorf("%s gave the tag %q a digest that is not SHA-256", r.registry, tag)
}

// isFinal reports whether a GET would only fail as a HEAD has.
func isFinal(err error) bool {
	_, isLimited := errors.AsType[rateLimitError](err)
	return isLimited || slices.Contains([]int{http.StatusUnauthorized, http.StatusNotFound}, statusOf(err))
}

// statusOf returns 0 for an error that is not a registry's answer.
func statusOf(err error) int {
	if answer, ok := errors.AsType[*transport.Error](err); ok {
		return answer.StatusCode
	}
	return 0
}

// explain gives the cause of a failed request, and the way out. The tag is empty if the request was not for one. It
// quotes no answer's body, which could hold the login.
func (r *repository) explain(err error, tag string) error {
	if explained := r.login.ExplainRefusal(err, r.name); explained != nil {
		return explained
	}
	path, status := r.name.RepositoryStr(), statusOf(err)
	logIn := fmt.Sprintf("docker login %s, or podman login %[1]s", r.registry)
	isRefused := status == http.StatusUnauthorized || status == http.StatusForbidden
	limit, isLimited := errors.AsType[rateLimitError](err)
	failure, isUnreachable := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return context.Canceled
	case isLimited && r.loggedIn:
		return fmt.Errorf("you have reached the rate limit of %s; %w", r.registry, limit)
	case isLimited:
		return fmt.Errorf("you have reached the rate limit of %s; %w, or get a higher one with %s",
			r.registry, limit, logIn)
	case isRefused && r.loggedIn:
		return fmt.Errorf("%s refused your login for %s; check the name, and renew the login with %s",
			r.registry, path, logIn)
	case isRefused:
		return fmt.Errorf("%s refused to show %s without a login; check the name, and if it is private, run %s",
			r.registry, path, logIn)
	case status == http.StatusNotFound && tag != "":
		return fmt.Errorf("%s has no image named %s with the tag %q; check both", r.registry, path, tag)
	case status == http.StatusNotFound:
		return fmt.Errorf("%s has no image named %s; check the name", r.registry, path)
	case status != 0:
		return fmt.Errorf("%s answered %d %s; try again later", r.registry, status, http.StatusText(status))
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer in time", r.registry)
	case isUnreachable:
		return fmt.Errorf("cannot reach %s: %w", r.registry, failure.Err)
	}
	return fmt.Errorf("ask %s: %.300s", r.registry, prose.OneLine(err.Error()))
}
