package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

// largestIndex is source-controller's limit.
const largestIndex = 50 << 20

// An index is an HTTP repository's index.yaml. Parsing a large one takes longer than rendering a chart, so that waits
// until the hash shows that it has changed.
type index struct {
	hash    string
	entries func() (map[string][]listing, error)
}

// A listing is one version of a chart in an index.
type listing struct {
	Version string   `json:"version" yaml:"version"`
	URLs    []string `json:"urls"    yaml:"urls"`
	Digest  string   `json:"digest"  yaml:"digest"`
	Created string   `json:"created" yaml:"created"`
}

func (l listing) created() time.Time {
	moment, _ := time.Parse(time.RFC3339, l.Created) // one without a time counts as the oldest
	return moment
}

// plain spells an address without the parts that may be secret.
func plain(address *url.URL) string { return address.Scheme + "://" + address.Host + address.Path }

func (c *Client) index(ctx context.Context, repository *url.URL) (*index, error) {
	return c.indexes.do(repository.String(), func() (*index, error) {
		address := repository.JoinPath("index.yaml")
		text, err := c.get(ctx, address, largestIndex)
		if err != nil {
			return nil, err
		}
		return &index{hash: checksum(text), entries: sync.OnceValues(func() (map[string][]listing, error) {
			var file struct {
				Entries map[string][]listing `json:"entries" yaml:"entries"`
			}
			decode := yaml.Unmarshal
			if json.Valid(text) {
				decode = json.Unmarshal
			}
			// The parser's error would quote the answer, which may be any page that this machine can reach.
			if decode(text, &file) != nil || file.Entries == nil {
				return nil, fmt.Errorf("%s/index.yaml is not an index of charts", plain(repository))
			}
			return file.Entries, nil
		})}, nil
	})
}

func (c *Client) fromIndex(ctx context.Context, repository *url.URL, r request, last record) (record, error) {
	index, err := c.index(ctx, repository)
	if err != nil {
		return record{}, err
	}
	if index.hash == last.Origin {
		return last, nil
	}
	entries, err := index.entries()
	if err != nil {
		return record{}, err
	}
	if len(entries[r.chart]) == 0 {
		return record{}, absentError(fmt.Sprintf("%s has no chart named %q", plain(repository), r.chart))
	}
	// Of versions that differ only after the "+", Flux takes the newest.
	listings := slices.SortedStableFunc(slices.Values(entries[r.chart]), func(a, b listing) int {
		return b.created().Compare(a.created())
	})
	versions := make([]string, len(listings))
	for i, l := range listings {
		versions[i] = l.Version
	}
	i, err := r.choose(versions)
	if err != nil {
		return record{}, err
	}
	chosen := listings[i]
	found, err := c.archives.do(hashOf(r.url, r.chart, chosen.Version), func() (record, error) {
		exact := request{url: r.url, chart: r.chart, version: chosen.Version}
		if cached, isCached := c.load(c.pathOf(exact)); isCached {
			return cached, nil
		}
		return c.fromListing(ctx, repository, chosen)
	})
	found.Listed, found.Origin = chosen.Version, index.hash
	return found, err
}

func (c *Client) fromListing(ctx context.Context, repository *url.URL, l listing) (record, error) {
	if len(l.URLs) == 0 {
		return record{}, fmt.Errorf("%s lists no address for version %s", plain(repository), l.Version)
	}
	address, err := url.Parse(l.URLs[0])
	if err != nil {
		return record{}, fmt.Errorf("%s lists an address for version %s that is no URL", plain(repository), l.Version)
	}
	if !address.IsAbs() {
		folder := *repository
		folder.Path, folder.RawPath = folder.Path+"/", ""
		address = folder.ResolveReference(address)
		address.RawQuery = repository.RawQuery
	}
	if address.Scheme == "oci" {
		address.Path = strings.TrimSuffix(address.Path, ":"+asTag(l.Version))
		return c.fromRegistry(ctx, address, request{version: l.Version}, record{})
	}
	archive, err := c.get(ctx, address, largestArchive)
	if err != nil {
		return record{}, err
	}
	// Some repositories list no digest, or one of another kind.
	sum, listed := checksum(archive), strings.TrimPrefix(l.Digest, "sha256:")
	if len(listed) == len(sum) && !strings.EqualFold(listed, sum) {
		return record{}, fmt.Errorf("%s does not match its digest in the repository's index", plain(address))
	}
	return c.storeArchive(archive)
}

func (c *Client) storeArchive(archive []byte) (record, error) {
	chart, err := unpack(archive)
	if err != nil {
		return record{}, err
	}
	return c.store(chart)
}

// get sends no login but one that the address itself holds.
func (c *Client) get(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not a URL", plain(address))
	}
	client := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		next.Header.Del("Referer") // it would carry the query, which may hold a token
		if len(via) >= 10 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, explainFailure(address.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, explainStatus(plain(address), response.StatusCode)
	}
	return readAtMost(response.Body, limit, plain(address))
}
