package helm

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// layout is the cache's one subfolder. It has to change whenever store would make something else of the same chart.
const layout = "v1"

// A record says which archive a request led to. It holds no address, since one may have a password in it.
type record struct {
	Archive       string `json:"archive"`
	Size          int64  `json:"size"`
	Name          string `json:"name"`
	Version       string `json:"version"`
	SchemaLeftOut bool   `json:"schemaLeftOut,omitempty"`
	// Listed is what the repository calls this version.
	Listed string `json:"listed,omitempty"`
	// Origin is the hash of the index or the manifest that led here. While that is the same, so is the chart.
	Origin string `json:"origin,omitempty"`
}

func (r record) chart() *Chart {
	return &Chart{Name: r.Name, Version: r.Version, SchemaLeftOut: r.SchemaLeftOut, archive: r.Archive}
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func hashOf(words ...string) string { return checksum(fmt.Appendf(nil, "%q", words)) }

func (c *Client) archivePath(sum string) string {
	return filepath.Join(c.Cache, layout, "archives", filepath.Base(sum)+".tgz")
}

// recordPath takes two hashes. The records of one chart's versions share a group.
func (c *Client) recordPath(group, key string) string {
	return filepath.Join(c.Cache, layout, "records", group, key+".json")
}

// load returns a record, unless it or its archive is missing or cut short.
func (c *Client) load(path string) (record, bool) {
	var r record
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &r) != nil {
		return record{}, false
	}
	info, err := os.Stat(c.archivePath(r.Archive))
	if err != nil || info.Size() != r.Size {
		return record{}, false
	}
	return r, true
}

// loadGroup returns the records beside one.
func (c *Client) loadGroup(path string) []record {
	entries, _ := os.ReadDir(filepath.Dir(path)) // without the folder there are none
	var records []record
	for _, entry := range entries {
		if r, found := c.load(filepath.Join(filepath.Dir(path), entry.Name())); found {
			records = append(records, r)
		}
	}
	return records
}

func (r record) save(path string) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return writeWhole(path, text)
}

// store packs a chart into the cache.
func (c *Client) store(chart files) (record, error) {
	about, err := chart.metadata("Chart.yaml")
	if err != nil {
		return record{}, err
	}
	r := record{Name: about.Name, Version: about.Version, SchemaLeftOut: chart.dropUnsafeSchemas()}
	archive, err := chart.pack()
	if err != nil {
		return record{}, err
	}
	r.Archive, r.Size = checksum(archive), int64(len(archive))
	return r, writeWhole(c.archivePath(r.Archive), archive)
}

// storeOnce stores what build returns, unless this or an earlier check has done so for the same hash.
func (c *Client) storeOnce(hash string, build func() (files, error)) (record, error) {
	return c.archives.do(hash, func() (record, error) {
		path := c.recordPath("made", hash)
		if r, found := c.load(path); found {
			return r, nil
		}
		chart, err := build()
		if err != nil {
			return record{}, err
		}
		r, err := c.store(chart)
		if err != nil {
			return record{}, err
		}
		return r, r.save(path)
	})
}

func (c *Client) open(chart *Chart) (files, error) {
	archive, err := os.ReadFile(c.archivePath(chart.archive))
	if err != nil {
		return nil, fmt.Errorf("read the cache of charts: %w", err)
	}
	return unpack(archive)
}

// writeWhole lets no other process see part of a file, and no other user see it at all: a chart may be private.
func writeWhole(path string, data []byte) error {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("write to the cache of charts: %w", err)
	}
	return nil
}
