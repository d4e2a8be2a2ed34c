package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

const (
	chartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// olderChartLayer is what helm pushed before 3.7.
	olderChartLayer = "application/tar+gzip"
	mostTagPages    = 200
)

// These are stricter than the library, which would put ".." in a URL.
var (
	pathForm = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(/[a-z0-9][a-z0-9._-]*)+$`) })
	tagForm  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.-]{0,127}$`) })
)

// A tag cannot hold a "+", and a version cannot hold a "_", so helm writes one for the other.
func asTag(version string) string { return strings.ReplaceAll(version, "+", "_") }
func asVersion(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// forRegistry spells a request in the same way for a HelmRepository and an OCIRepository.
func (r request) forRegistry() request {
	if r.chart == "" {
		r.version = cmp.Or(r.version, "latest")
	} else {
		r.url, r.chart, r.version = r.url+"/"+r.chart, "", cmp.Or(r.version, "*")
	}
	tag, digest, _ := strings.Cut(r.version, "@")
	r.version, r.digest = asVersion(tag), cmp.Or(r.digest, digest)
	return r
}

// A registryChart is the versions of one chart in a registry, which has let the caller in.
type registryChart struct {
	name   name.Repository
	puller *remote.Puller
}

func (c *Client) fromRegistry(ctx context.Context, address *url.URL, r request, last record) (record, error) {
	chart, err := c.openRegistry(ctx, address)
	if err != nil {
		return record{}, explainRegistry(address, err)
	}
	manifest, listed, err := chart.resolve(ctx, r)
	if err != nil {
		return record{}, explainRegistry(address, err)
	}
	origin := manifest.Digest.String()
	if origin == last.Origin && listed == last.Listed {
		return last, nil
	}
	found, err := c.archives.do(hashOf(plain(address), origin), func() (record, error) {
		archive, err := chart.archive(ctx, manifest)
		if err != nil {
			return record{}, explainRegistry(address, err)
		}
		return c.storeArchive(archive)
	})
	found.Listed, found.Origin = listed, origin
	return found, err
}

func (c *Client) openRegistry(ctx context.Context, address *url.URL) (registryChart, error) {
	var options []name.Option
	if isLoopback(address) {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(address.Host, options...)
	if err != nil || !pathForm().MatchString(address.Path) {
		return registryChart{}, absentError(plain(address) + " is not the name of a chart in a registry")
	}
	chart := registryChart{name: registry.Repo(address.Path[1:])}
	login := authn.Anonymous
	if c.Logins != nil {
		// Most charts are public, so a credential helper that fails is no reason to stop.
		if own, err := authn.Resolve(ctx, c.Logins, chart.name); err == nil {
			login = own
		}
	}
	// Given a transport that has signed in, the library adds no retries of its own.
	scopes := []string{chart.name.Scope(transport.PullScope)}
	signedIn, err := transport.NewWithContext(ctx, registry, login, encryptedOnly{c.transport}, scopes)
	if err != nil {
		return registryChart{}, cmp.Or(c.transport.failure(registry.Scheme(), registry.RegistryStr()), err)
	}
	chart.puller, err = remote.NewPuller(remote.WithTransport(signedIn))
	return chart, err
}

// resolve returns the manifest that a request leads to, and the version or tag under which it is listed.
func (c registryChart) resolve(ctx context.Context, r request) (*remote.Descriptor, string, error) {
	if r.digest != "" {
		if _, err := v1.NewHash(r.digest); err != nil {
			return nil, "", absentError(fmt.Sprintf("%q is not a digest", r.digest))
		}
		manifest, err := c.puller.Get(ctx, c.name.Digest(r.digest))
		return manifest, "", err
	}
	_, notRange := semver.NewConstraint(r.version)
	if parseVersion(r.version) != nil || notRange != nil {
		manifest, err := c.manifest(ctx, r.version)
		// As a range, 1.2.3 also matches the tag v1.2.3.
		if notRange != nil || statusOf(err) != http.StatusNotFound {
			return manifest, r.version, err
		}
	}
	versions, err := c.versions(ctx)
	if err != nil {
		return nil, "", err
	}
	i, err := r.choose(versions)
	if err != nil {
		return nil, "", err
	}
	manifest, err := c.manifest(ctx, versions[i])
	return manifest, versions[i], err
}

func (c registryChart) manifest(ctx context.Context, version string) (*remote.Descriptor, error) {
	if !tagForm().MatchString(asTag(version)) {
		return nil, absentError(fmt.Sprintf("%q is neither a tag nor a range", version))
	}
	return c.puller.Get(ctx, c.name.Tag(asTag(version)))
}

func (c registryChart) versions(ctx context.Context) ([]string, error) {
	lister, err := c.puller.Lister(ctx, c.name)
	if err != nil {
		return nil, err
	}
	var versions []string
	for pages := 0; lister.HasNext(); pages++ {
		if pages == mostTagPages {
			return nil, errors.New("its list of tags does not end")
		}
		page, err := lister.Next(ctx)
		if err != nil {
			return nil, err
		}
		for _, tag := range page.Tags {
			versions = append(versions, asVersion(tag))
		}
	}
	return versions, nil
}

// archive downloads the layer that is marked as a chart, or else the first. The library checks its digest.
func (c registryChart) archive(ctx context.Context, descriptor *remote.Descriptor) ([]byte, error) {
	manifest, err := v1.ParseManifest(bytes.NewReader(descriptor.Manifest))
	if err != nil || len(manifest.Layers) == 0 {
		return nil, errors.New("its manifest lists no chart")
	}
	i := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool {
		return layer.MediaType == chartLayer || layer.MediaType == olderChartLayer
	})
	layer, err := c.puller.Layer(ctx, c.name.Digest(manifest.Layers[max(i, 0)].Digest.String()))
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return readAtMost(content, largestArchive, "the chart")
}

// statusOf returns 0 for an error that is not a registry's answer.
func statusOf(err error) int {
	if answer, isAnswer := errors.AsType[*transport.Error](err); isAnswer {
		return answer.StatusCode
	}
	return 0
}

// explainRegistry quotes nothing of a refusal, which could hold the login.
func explainRegistry(address *url.URL, err error) error {
	if _, isAbsent := errors.AsType[absentError](err); isAbsent {
		return err
	}
	switch status := statusOf(err); status {
	case 0:
		return explainFailure(address.Host, err)
	case http.StatusNotFound:
		return absentError(plain(address) + " does not exist, or not in that version")
	default:
		return explainStatus(plain(address), status)
	}
}

// encryptedOnly refuses plain HTTP beyond this machine. The library would fall back on it for any private address, and
// send the user's login.
type encryptedOnly struct{ next http.RoundTripper }

func (t encryptedOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !isLoopback(request.URL) {
		return nil, errors.New("only a registry on loopback may speak plain HTTP")
	}
	return t.next.RoundTrip(request)
}

func isLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname()) // a name is no loopback address
	return address.Hostname() == "localhost" || ip.IsLoopback()
}
