package programs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const licensesFile = "LICENSES.txt"

var (
	licenseName = regexp.MustCompile(`(?i)^((un)?licen[cs]es?|copying|copyright|notice|patents|ofl)([-._].*)?$`)
	// gnuTitle heads the GPL, the LGPL and the AGPL. Other licences name them too, but not in capitals.
	gnuTitle = regexp.MustCompile(`GNU (AFFERO |LESSER |LIBRARY )?GENERAL PUBLIC LICENSE`)
)

// A licenseText is several licences in one file, each under a heading.
type licenseText struct {
	bytes.Buffer
}

func (t *licenseText) add(heading, file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	rule := strings.Repeat("=", 80)
	fmt.Fprintf(t, "%s\n%s\n%[1]s\n\n%[3]s\n\n", rule, heading, bytes.TrimRight(text, "\r\n"))
	return nil
}

// A compiledModule is a module, or the standard library, of which a program holds some part.
type compiledModule struct {
	Path, Version, Dir string

	// folders are those of its compiled packages and embedded files, and those above them.
	folders map[string]bool
}

func (m compiledModule) String() string { return strings.TrimSuffix(m.Path+"@"+m.Version, "@") }

// A goCommand runs go in a module, and returns its output.
type goCommand func(args ...string) (string, error)

// compiledModules lists what goes into a main package, in order of path.
func compiledModules(run goCommand, pkg string) ([]compiledModule, error) {
	toolchain, err := run("env", "GOVERSION", "GOROOT")
	if err != nil {
		return nil, err
	}
	version, root, _ := strings.Cut(strings.TrimSpace(toolchain), "\n")
	listing, err := run("list", "-mod=readonly", "-deps", "-json=Dir,EmbedFiles,Module", pkg)
	if err != nil {
		return nil, err
	}
	byPath := map[string]compiledModule{}
	for decoder := json.NewDecoder(strings.NewReader(listing)); decoder.More(); {
		var listed struct {
			Dir        string
			EmbedFiles []string
			Module     *compiledModule
		}
		if err := decoder.Decode(&listed); err != nil {
			return nil, fmt.Errorf("read the list of packages: %w", err)
		}
		if listed.Module == nil {
			listed.Module = &compiledModule{Path: "go", Version: strings.TrimPrefix(version, "go"), Dir: root}
		}
		m, seen := byPath[listed.Module.Path]
		if !seen {
			m = *listed.Module
			m.folders = map[string]bool{}
			byPath[m.Path] = m
		}
		m.addFolder(listed.Dir)
		for _, file := range listed.EmbedFiles {
			m.addFolder(filepath.Join(listed.Dir, filepath.Dir(file)))
		}
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b compiledModule) int {
		return strings.Compare(a.Path, b.Path)
	}), nil
}

func (m compiledModule) addFolder(dir string) {
	for ; strings.HasPrefix(dir, m.Dir); dir = filepath.Dir(dir) {
		m.folders[dir] = true
	}
}

// licenseFiles returns the paths, within the module, of the licences and notices that apply to what is compiled.
func (m compiledModule) licenseFiles() ([]string, error) {
	var files []string
	for folder := range m.folders {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if !licenseName.MatchString(e.Name()) {
				continue
			}
			err := filepath.WalkDir(filepath.Join(folder, e.Name()), func(name string, d os.DirEntry, err error) error {
				if err == nil && d.Type().IsRegular() && filepath.Ext(name) != ".go" {
					files = append(files, strings.TrimPrefix(name, m.Dir+string(filepath.Separator)))
				}
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// collectLicenses returns the licences of the modules, and whether one of them demands that the program's source go
// with the program. A module without a licence may not be passed on at all.
func collectLicenses(modules []compiledModule) (licenses []byte, demandsSource bool, err error) {
	var text licenseText
	for _, m := range modules {
		files, err := m.licenseFiles()
		if err != nil {
			return nil, false, err
		}
		if len(files) == 0 {
			return nil, false, fmt.Errorf("%s has no licence file, so nothing permits distributing it", m)
		}
		for _, file := range files {
			start := text.Len()
			if err := text.add(m.String()+": "+file, filepath.Join(m.Dir, file)); err != nil {
				return nil, false, err
			}
			// A module that offers the GPL as one choice among others keeps its text in a folder.
			isModulesOwn := filepath.Dir(file) == "."
			demandsSource = demandsSource || isModulesOwn && gnuTitle.Match(text.Bytes()[start:])
		}
	}
	return text.Bytes(), demandsSource, nil
}
