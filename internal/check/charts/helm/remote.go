package helm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// A request is a Source that is not a folder, spelled in one way.
type request struct{ url, chart, version, digest, filter string }

// An absentError is a host's answer that there is no such chart, for which the cache must not stand in.
type absentError string

func (e absentError) Error() string { return string(e) }

// ErrNoVersion is the answer of a repository that lists a chart's versions, and none that fits.
const ErrNoVersion = absentError("the repository has no version of the chart")

func (c *Client) fetchRemote(ctx context.Context, source Source) (*Chart, error) {
	r := request{
		url: strings.TrimRight(source.URL, "/"), chart: source.Chart,
		version: strings.TrimSpace(source.Version), digest: source.Digest, filter: source.SemverFilter,
	}
	if strings.HasPrefix(r.url, "oci://") {
		r = r.forRegistry()
	}
	return c.charts.do(r, func() (*Chart, error) {
		ctx, cancel := context.WithTimeout(ctx, c.limits.fetch)
		defer cancel()
		return c.obtain(ctx, r)
	})
}

func (c *Client) pathOf(r request) string {
	return c.recordPath(hashOf(r.url, r.chart), hashOf(r.version, r.digest, r.filter))
}

func (c *Client) obtain(ctx context.Context, r request) (*Chart, error) {
	last, isCached := c.load(c.pathOf(r))
	isExact := r.digest != "" || parseVersion(r.version) != nil
	if isCached && isExact {
		return last.chart(), nil
	}
	found, err := c.download(ctx, r, last)
	if err == nil {
		return found.chart(), c.remember(r, found, last)
	}
	if _, isAbsent := errors.AsType[absentError](err); isAbsent || isExact {
		return nil, err
	}
	if !isCached {
		if last, isCached = c.bestCached(r); !isCached {
			return nil, err
		}
	}
	chart := last.chart()
	chart.Stale = true
	return chart, nil
}

// download returns last if the repository's answer is still the one that led to it.
func (c *Client) download(ctx context.Context, r request, last record) (record, error) {
	address, err := url.Parse(r.url)
	// A slash in a password ends the host early, and would bring the rest of the password into messages.
	if err != nil || address.Host == "" || strings.Contains(address.Path+address.Fragment, "@") {
		return record{}, errors.New("the repository's address is not a URL")
	}
	switch address.Scheme {
	case "oci":
		return c.fromRegistry(ctx, address, r, last)
	case "http", "https":
		return c.fromIndex(ctx, address, r, last)
	}
	return record{}, fmt.Errorf("charts cannot be fetched from %s://", address.Scheme)
}

// remember records what a request led to, and that the exact version leads there too.
func (c *Client) remember(r request, found, last record) error {
	if found == last {
		return nil
	}
	if exact := (request{url: r.url, chart: r.chart, version: found.Listed}); exact != r && found.Listed != "" {
		if err := found.save(c.pathOf(exact)); err != nil {
			return err
		}
	}
	return found.save(c.pathOf(r))
}

func (c *Client) bestCached(r request) (record, bool) {
	records := c.loadGroup(c.pathOf(r))
	var versions []string
	for _, cached := range records {
		versions = append(versions, cached.Listed)
	}
	i, err := r.choose(versions)
	if err != nil {
		return record{}, false
	}
	return records[i], true
}

// parseVersion returns nil for what Flux does not take for a version: it needs all three numbers.
func parseVersion(text string) *semver.Version {
	version, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	if err != nil {
		return nil
	}
	return version
}

// choose returns the index of the version that Flux would take: the very one, or else the first of the highest in the
// range. A range admits pre-releases only if it names one.
func (r request) choose(versions []string) (int, error) {
	wanted := r.version
	if wanted == "" {
		wanted = "*"
	}
	if i := slices.Index(versions, wanted); i >= 0 {
		return i, nil
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, absentError(fmt.Sprintf("%q is neither a version nor a range", wanted))
	}
	filter, err := regexp.Compile(r.filter)
	if err != nil {
		return 0, absentError("the semverFilter is not a regular expression: " + err.Error())
	}
	var highest *semver.Version
	var chosen int
	for i, text := range versions {
		version := parseVersion(text)
		fits := version != nil && constraint.Check(version) && filter.MatchString(asTag(text))
		if fits && (highest == nil || version.GreaterThan(highest)) {
			highest, chosen = version, i
		}
	}
	if highest == nil {
		return 0, fmt.Errorf("%w that matches %.100q", ErrNoVersion, wanted)
	}
	return chosen, nil
}
