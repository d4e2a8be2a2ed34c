package spec

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Inputs reads croft.yaml and every file that s was loaded from besides, by their paths in dir. A folder with only
// these loads as dir does.
func (s *Spec) Inputs(dir string) (map[string][]byte, error) {
	var names []string
	for _, app := range s.Apps {
		for member := range app.Members() {
			for _, file := range member.Files {
				if file.From != "" {
					names = append(names, path.Clean(file.From))
				}
			}
		}
	}
	for _, extra := range slices.Concat(s.Extras.Dashboards, s.Extras.Alerts, s.Extras.Widgets, s.Extras.Assets) {
		names = append(names, extra.Path)
	}
	own, err := os.ReadFile(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	inputs := map[string][]byte{FileName: own}
	for _, name := range names {
		if inputs[name], err = readInside(dir, name); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	return inputs, nil
}
