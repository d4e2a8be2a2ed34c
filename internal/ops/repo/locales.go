package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/plan"
)

// databaseFiles match the manifests of the tenants' databases, the platform's and the apps'.
var databaseFiles = []string{"*/*/database/database-*.yaml", "nodes/*/*/database/database-*.yaml"}

// Locales returns the locale of each database that the folder has been rendered with, as [plan.Site] has them. The
// record decides. The tree answers for what that lacks, as when it was deleted or came from one side of a merge.
func Locales(dir string) map[string]string {
	locales, folder := map[string]string{}, os.DirFS(dir)
	for _, pattern := range databaseFiles {
		paths, _ := fs.Glob(folder, pattern) // the patterns are well formed
		for _, path := range paths {
			var manifest struct {
				Spec struct {
					Name   string `yaml:"name"`
					Locale string `yaml:"localeCType"`
				} `yaml:"spec"`
			}
			// A render reports a file that is damaged.
			content, err := fs.ReadFile(folder, path)
			if err == nil && yaml.Unmarshal(content, &manifest) == nil {
				locales[manifest.Spec.Name] = manifest.Spec.Locale
			}
		}
	}
	// Data that has an owner comes first, and has the last word.
	for _, location := range slices.Backward(recordedData(dir)) {
		if location.Database != "" {
			locales[location.Database] = location.Locale
		}
	}
	return locales
}

func recordedData(dir string) []holdings.Location {
	return recordMerge(history.Open(dir)).RecordedData(dir)
}

// checkLocales refuses another locale for a database that exists, unless its app is among those accepted.
func (r Repository) checkLocales(accepted []string) error {
	var refusals []error
	var changing []string
	for _, c := range r.Plan.Components() {
		if c.Database == nil || !r.Plan.ChangesLocale(c) {
			continue
		}
		changing = append(changing, c.Name)
		if !slices.Contains(accepted, c.Name) {
			made := cmp.Or(r.Plan.Site.Locales[c.DatabaseName()], plan.ServerLocale)
			refusals = append(refusals, fmt.Errorf("apps.%[1]s.database.locale: the database has the locale %[2]s, "+
				"and no edit makes that %[3]s. Remove the key, or convert the database as in docs/database.md in "+
				"croft's manual. Once it is converted, or if the cluster never made it, render with --new-locale %[1]s",
				c.Name, made, c.Database.Locale))
		}
	}
	for _, name := range accepted {
		if !slices.Contains(changing, name) {
			refusals = append(refusals,
				fmt.Errorf("--new-locale: this edit changes no database.locale of %q; render without it", name))
		}
	}
	if len(refusals) > 0 {
		return fmt.Errorf("nothing was written: %w", errors.Join(refusals...))
	}
	return nil
}
