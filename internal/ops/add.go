package ops

import (
	"cmp"
	"fmt"

	"github.com/croft/croft/internal/catalogue"
	"github.com/croft/croft/internal/spec"
)

// A CatalogueEntry is an app that [Project.Add] can write.
type CatalogueEntry = catalogue.Entry

// Catalogue lists the apps that [Project.Add] can write.
func Catalogue() ([]CatalogueEntry, error) { return catalogue.Entries() }

// AddOptions says which app to add, and how.
type AddOptions struct {
	// Entry is its name in the catalogue. Name, if it is set, is its name in croft.yaml.
	Entry, Name string
	// Print leaves croft.yaml as it is. The name may then be taken.
	Print bool
}

// An AddResult is an app from the catalogue.
type AddResult struct {
	// Text is the app's lines, as [spec.AddApp] takes them.
	Text string
	// Notes say how to sign in first, and whether the tests run its program.
	Notes string
	// Added is empty if it was only printed.
	Added AddedApp
	// IsNewFile is set if there was no croft.yaml.
	IsNewFile bool
}

// Add writes an app from the catalogue into croft.yaml, which it starts if there is none.
func (p Project) Add(options AddOptions) (AddResult, error) {
	d, err := p.draftOrStarter()
	if err != nil {
		return AddResult{}, err
	}
	entry, err := catalogue.Find(options.Entry)
	if err != nil {
		return AddResult{}, fmt.Errorf("%w; to list it, run: %s add", err, p.Croft)
	}
	name, err := spec.Normalize("app", cmp.Or(options.Name, entry.Name))
	if err != nil {
		return AddResult{}, UsageError("--name: " + err.Error())
	}
	text := entry.Text(name, firstAdministrator(d.Spec))
	if options.Print {
		return AddResult{Text: text}, nil
	}
	if err := d.addApp(name, text); err != nil {
		return AddResult{}, err
	}
	result := AddResult{Text: text, Notes: entry.Notes(name), Added: p.added(d.Spec, name), IsNewFile: d.isNew}
	return result, p.saveOrStart(d)
}

// firstAdministrator goes by the order of the file, which has at least one.
func firstAdministrator(s *spec.Spec) catalogue.Administrator {
	for _, name := range s.UserOrder {
		if user := s.Users[name]; user.In(spec.Administrators) {
			return catalogue.Administrator{Name: name, Email: user.Email}
		}
	}
	return catalogue.Administrator{}
}
