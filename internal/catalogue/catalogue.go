// Package catalogue holds the apps that croft add writes. Each is a file in entries/, with the text that croft.yaml
// gets: comments, and one app under the file's name.
//
// The comments above the app say how to sign in first, and whether the tests run its program. Three words stand for
// what only the user's platform knows, and are replaced once, as the text is written:
//
//	APP-NAME       the app's name, in a comment
//	"ADMIN-NAME"   the user name of the first administrator, as a whole value
//	"ADMIN-EMAIL"  their address, as a whole value
package catalogue

import (
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/suggest"
)

//go:embed entries/*.yaml
var files embed.FS

// testedMark starts a line of an entry whose program the tests run. e2e/images fails unless it runs exactly those.
const testedMark = "\n# croft's tests run "

// An Entry is one app of the catalogue.
type Entry struct {
	Name, Description string
	// Tested is set if the tests run the app's program with these settings, from an image that they pack themselves.
	Tested bool

	// comments is the text above the app's name, and keys the text below it.
	comments, keys string
}

// An Administrator is the user whose account an app makes before it first listens.
type Administrator struct{ Name, Email string }

// Entries returns the catalogue, by name.
func Entries() ([]Entry, error) {
	paths, err := fs.Glob(files, "entries/*.yaml")
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, path := range paths {
		entry, err := read(path)
		if err != nil {
			return nil, fmt.Errorf("read the catalogue's %s: %w", path, err)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func read(path string) (Entry, error) {
	content, err := files.ReadFile(path)
	if err != nil {
		return Entry{}, err
	}
	var apps map[string]struct{ Description string }
	if err := yaml.Unmarshal(content, &apps); err != nil {
		return Entry{}, err
	}
	name := strings.TrimSuffix(strings.TrimPrefix(path, "entries/"), ".yaml")
	comments, keys, found := strings.Cut(string(content), "\n"+name+":\n")
	if !found || len(apps) != 1 {
		return Entry{}, fmt.Errorf("expected comments, and then one app named %s", name)
	}
	return Entry{
		Name: name, Description: apps[name].Description, Tested: strings.Contains(comments, testedMark),
		comments: comments, keys: keys,
	}, nil
}

// Find returns the entry with a name.
func Find(name string) (Entry, error) {
	entries, err := Entries()
	if err != nil {
		return Entry{}, err
	}
	var names []string
	for _, entry := range entries {
		if entry.Name == name {
			return entry, nil
		}
		names = append(names, entry.Name)
	}
	return Entry{}, fmt.Errorf("the catalogue has no app named %q%s", name, suggest.Hint(name, names))
}

// Text returns the entry as an app with a name. That and the administrator have to be valid in croft.yaml.
func (e Entry) Text(name string, admin Administrator) string {
	return strings.NewReplacer(
		"APP-NAME", name,
		`"ADMIN-NAME"`, strconv.Quote(admin.Name),
		`"ADMIN-EMAIL"`, strconv.Quote(admin.Email),
	).Replace(e.comments + "\n" + key(name) + ":\n" + e.keys)
}

// Notes returns the comments above the app as plain text, for an app with a name.
func (e Entry) Notes(name string) string {
	var notes strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(e.comments, "APP-NAME", name) + "\n") {
		notes.WriteString(strings.TrimPrefix(strings.TrimPrefix(line, "#"), " "))
	}
	return notes.String()
}

// key quotes the one name that YAML would read as no key at all.
func key(name string) string {
	if name == "null" {
		return strconv.Quote(name)
	}
	return name
}
