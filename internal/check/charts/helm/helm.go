// Package helm obtains charts as Flux's source-controller does, and renders them with the helm command. It knows
// nothing of clusters.
//
// A chart goes through these steps:
//
//  1. look up: an exact version that is in the cache needs nothing more.
//  2. resolve: a repository's index, or a registry's tags, turn a range into a version.
//  3. read: the archive is downloaded, or the folder is read and its dependencies are added.
//  4. store: the files are packed again, without any schema that would have helm use the network or the disk.
//  5. render: helm template runs on that archive, with nothing of the user's.
//
// Sources and charts are a stranger's. No name from either becomes a path or an option: the cache names its files by
// hashes, and no archive is unpacked onto the disk.
package helm

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"golang.org/x/sync/semaphore"

	"github.com/croft/croft/internal/prose"
)

// A Source says where a chart is: in an HTTP repository, in a registry, or in a folder.
type Source struct {
	// URL starts with http://, https:// or oci://.
	URL string
	// Chart is the chart's name in a HelmRepository. It is empty for an OCIRepository, whose URL names the chart.
	Chart string
	// Version is a version, a range or a registry's tag. Without one, a HelmRepository gives its latest release, and
	// an OCIRepository the tag "latest".
	Version string
	// Digest is that of a registry's manifest, and takes precedence over Version.
	Digest string
	// SemverFilter is a regular expression for the tags among which a range chooses.
	SemverFilter string

	// Files, if set, holds the chart in the folder Path, or else at its top, and the fields above are not used. Its
	// file:// dependencies and values files may be anywhere in Files.
	Files fs.FS
	Path  string
}

// A Chart is in the cache, ready to be rendered.
type Chart struct {
	// Name and Version are those in its Chart.yaml.
	Name, Version string
	// Stale is set if the repository did not answer, and the cache chose the version.
	Stale bool
	// SchemaLeftOut is set if a values schema in it refers to other files or does not compile, and so is not applied.
	SchemaLeftOut bool

	// archive is the SHA-256 that names its file in the cache.
	archive string
	// checkout is the source's Files, if it has any.
	checkout fs.FS
}

// A Client serves one check: it asks for each index and chart once, and remembers which hosts do not answer. Any
// number of goroutines may use it, and any number of processes may share its cache.
type Client struct {
	// Program is the path of the helm command.
	Program string
	// Cache is the folder for charts.
	Cache string
	// Logins, which may be nil, has the user's own login for a registry.
	Logins authn.Keychain

	// limits is set before the first use only by tests.
	limits limits

	setUp     sync.Once
	transport *politeTransport
	helms     *semaphore.Weighted
	charts    memo[request, *Chart]
	indexes   memo[string, *index]
	archives  memo[string, record]
}

type limits struct {
	// silence is how long a host may send nothing, and the longest wait for its rate limit.
	silence time.Duration
	// fetch and render are for the whole of one chart.
	fetch, render time.Duration
	// output is in bytes.
	output int
}

var usualLimits = limits{silence: 20 * time.Second, fetch: 5 * time.Minute, render: time.Minute, output: 64 << 20}

func (c *Client) prepare() {
	c.setUp.Do(func() {
		if c.limits == (limits{}) {
			c.limits = usualLimits
		}
		c.transport = newPoliteTransport(c.limits.silence)
		c.helms = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	})
}

// Fetch puts a chart into the cache. An error means that it cannot be had, and says why in one line for people.
func (c *Client) Fetch(ctx context.Context, source Source) (*Chart, error) {
	c.prepare()
	fetch := c.fetchRemote
	if source.Files != nil {
		fetch = c.fetchLocal
	}
	chart, err := fetch(ctx, source)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, ErrNoVersion):
		return nil, err
	case err != nil:
		return nil, errors.New(tidy(err.Error()))
	}
	return chart, nil
}

// tidy makes a short line of a stranger's text.
func tidy(text string) string {
	const longest = 500
	line := []rune(prose.OneLine(text))
	if len(line) > longest {
		return string(line[:longest]) + "..."
	}
	return string(line)
}

// A memo runs a function once for each key, and gives all who ask its result.
type memo[K comparable, V any] struct{ results sync.Map }

func (m *memo[K, V]) do(key K, work func() (V, error)) (V, error) {
	once, _ := m.results.LoadOrStore(key, sync.OnceValues(work))
	return once.(func() (V, error))()
}
