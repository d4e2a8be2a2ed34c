package images

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/croft/croft/internal/programs/imagelock"
	"github.com/croft/croft/internal/prose"
)

// thisMachine is the only platform whose images can run here.
var thisMachine = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// A source is an image in a registry, for this machine.
type source struct {
	reference name.Reference
	// given is what croft.yaml has for the registry. Without that, the login may be the user's own.
	given    imagelock.Login
	loggedIn bool
	// digest is of what the name stands for, which may be an index of images for several platforms.
	digest   v1.Hash
	image    v1.Image
	manifest *v1.Manifest
	config   *v1.ConfigFile
}

// openSource reads all but an image's layers.
func openSource(ctx context.Context, image string, given imagelock.Login) (*source, error) {
	reference, err := name.ParseReference(image)
	if err != nil {
		return nil, err
	}
	if imagelock.IsLoopback(reference.Context().RegistryStr()) {
		reference, _ = name.ParseReference(image, name.Insecure) // it has just been parsed
	}
	login, err := given.Authenticator(ctx, reference.Context())
	if err != nil {
		return nil, err
	}
	s := &source{reference: reference, given: given, loggedIn: login != authn.Anonymous}
	if err := s.read(ctx, login); err != nil {
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *source) read(ctx context.Context, login authn.Authenticator) error {
	top, err := remote.Get(s.reference, remote.WithContext(ctx), remote.WithAuth(login),
		remote.WithTransport(imagelock.EncryptedOnly{RoundTripper: remote.DefaultTransport}),
		remote.WithPlatform(thisMachine))
	if err != nil {
		return err
	}
	s.digest = top.Digest
	if top.MediaType.IsIndex() {
		if err := checkIndex(top); err != nil {
			return err
		}
	}
	if s.image, err = top.Image(); err != nil {
		return err
	}
	if s.manifest, err = s.image.Manifest(); err != nil {
		return err
	}
	if !s.manifest.Config.MediaType.IsConfig() {
		return fmt.Errorf("it is not a container image, but of the type %s", s.manifest.Config.MediaType)
	}
	if s.config, err = s.image.ConfigFile(); err != nil {
		return err
	}
	return checkPlatforms([]*v1.Platform{s.config.Platform()})
}

func checkIndex(top *remote.Descriptor) error {
	index, err := top.ImageIndex()
	if err != nil {
		return err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return err
	}
	var platforms []*v1.Platform
	for _, image := range manifest.Manifests {
		platforms = append(platforms, image.Platform)
	}
	return checkPlatforms(platforms)
}

// checkPlatforms fails unless one of the platforms is this machine's. An image that names none is tried.
func checkPlatforms(platforms []*v1.Platform) error {
	var others []string
	for _, platform := range platforms {
		if platform == nil || platform.Satisfies(thisMachine) {
			return nil
		}
		// Signatures and the like are listed as images for unknown/unknown.
		if platform.OS != "unknown" && !slices.Contains(others, platform.String()) {
			others = append(others, platform.String())
		}
	}
	if len(others) == 0 {
		return errors.New("it holds no image")
	}
	return fmt.Errorf("it is built for %s, and this machine's architecture is %s; choose a tag or an image for that",
		prose.List(others), thisMachine)
}

// explain turns a registry's refusal into its cause and the way out.
func (s *source) explain(err error) error {
	if explained := s.given.ExplainRefusal(err, s.reference.Context()); explained != nil {
		return explained
	}
	registry, repository := s.reference.Context().RegistryStr(), s.reference.Context().RepositoryStr()
	if registry == name.DefaultRegistry {
		registry = "docker.io"
	}
	refusal, refused := errors.AsType[*transport.Error](err)
	if !refused {
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			return fmt.Errorf("cannot reach %s: %w", registry, failure.Err)
		}
		return err
	}
	logIn := fmt.Sprintf("docker login %s, or podman login %[1]s", registry)
	_, byDigest := s.reference.(name.Digest)
	switch status := refusal.StatusCode; {
	case status == http.StatusTooManyRequests || hasCode(refusal, transport.TooManyRequestsErrorCode):
		if s.loggedIn {
			return fmt.Errorf("you have reached the rate limit of %s; wait, and try again", registry)
		}
		return fmt.Errorf("you have reached the rate limit of %s; wait, or get a higher one with %s", registry, logIn)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		if s.loggedIn {
			return fmt.Errorf("%s refused your login for %s; check the name, and renew the login with %s",
				registry, repository, logIn)
		}
		return fmt.Errorf("%s refused to send %s without a login; check the name, and if it is private, run %s",
			registry, repository, logIn)
	case hasCode(refusal, transport.NameUnknownErrorCode):
		return fmt.Errorf("%s has no image named %s; check the name", registry, repository)
	case status != http.StatusNotFound || s.image != nil:
		return err
	case byDigest:
		return fmt.Errorf("%s has no image with that digest; if it is from %s, renew it with: croft pin --update",
			registry, imagelock.FileName)
	}
	return fmt.Errorf("%s/%s has no tag %q, or does not exist; check the tag and the name",
		registry, repository, s.reference.Identifier())
}

func hasCode(refusal *transport.Error, code transport.ErrorCode) bool {
	return slices.ContainsFunc(refusal.Errors, func(d transport.Diagnostic) bool { return d.Code == code })
}
