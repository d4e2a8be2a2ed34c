package checkout

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/croft/croft/internal/textfile"
)

// A SecretEntry is one key of a sealed file's Secret.
type SecretEntry struct {
	Key string
	// Secrets names those whose values it holds.
	Secrets []string
	// IsFile is set if it is a text of several lines, which may hold other secrets from one render to the next.
	IsFile bool
}

// RecordedSecrets lists the secrets that earlier renders have used. It is empty if the record is missing, or was
// written by a croft that listed none.
func (c *Comparison) RecordedSecrets() []string { return c.last.secrets }

// RecordedLocations lists the components that the last render had, and their data.
func (c *Comparison) RecordedLocations() []DataLocation { return c.last.locations }

// SecretsIn lists the secrets that the record in dir names, or none if it cannot be read.
func SecretsIn(dir string) []string {
	text, _ := textfile.Load(filepath.Join(dir, RecordName), maxFileSize)
	r, _ := decodeRecord([]byte(text))
	return r.secrets
}

// Entries lists the keys of the Secret that the render seals at a path.
func (c *Comparison) Entries(path string) []SecretEntry { return c.files[path].Entries }

// RecordSecrets adds to the names that the render records. None is ever dropped, since an app may come back.
func (c *Comparison) RecordSecrets(names []string) {
	c.next.secrets = sortedNames(c.next.secrets, names)
}

// sortedNames joins lists, and drops the repeats.
func sortedNames(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func encodeSecrets(out *bytes.Buffer, names []string) {
	if len(names) > 0 {
		out.WriteString("secrets:\n")
	}
	for _, name := range names {
		fmt.Fprintf(out, "  - %q\n", name)
	}
}
