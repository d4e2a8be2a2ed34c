package spec

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// Extras is the user's files in the folders beside croft.yaml, each list by path. They keep the syntax of the program
// that reads them, so it is for that program's component to judge them.
type Extras struct {
	Dashboards, Alerts, Widgets, Assets []Extra
}

// An Extra is one of those files.
type Extra struct {
	// Path is relative to the platform's folder, and Name to the file's own top folder.
	Path, Name string
	// Content is UTF-8 with plain line ends, except in an asset, which is as it was.
	Content string
}

// At returns a mistake at a line and a column.
func (e Extra) At(line, column int, format string, args ...any) Problem {
	return Problem{File: e.Path, Line: line, Column: column, Message: fmt.Sprintf(format, args...)}
}

// AtOffset returns a mistake at a byte of the content.
func (e Extra) AtOffset(offset int, format string, args ...any) Problem {
	line, column := textfile.Advance(0, 0, e.Content[:min(max(offset, 0), len(e.Content))])
	return e.At(line+1, column+1, format, args...)
}

// YAML parses the content as one document, with aliases expanded. It returns nil if there is a problem.
func (e Extra) YAML() (*yaml.Node, Problems) {
	l := newLedger()
	root := parseYAML(l, splitLines(e.Content), "content, or to be removed")
	if root != nil {
		root = expand(l, root)
	}
	problems, _ := errors.AsType[Problems](l.err())
	for i := range problems {
		problems[i].File = e.Path
	}
	if problems != nil {
		return nil, problems
	}
	return root, nil
}

// assetName is what can be both a ConfigMap's path and part of a URL.
var assetName = regexp.MustCompile(`^[A-Za-z0-9_./@+-]+$`)

func readExtras(dir string) (extras Extras, problems Problems) {
	read := func(folder string, extensions ...string) []Extra {
		files, found := readFolder(dir, folder, extensions)
		problems = append(problems, found...)
		return files
	}
	extras = Extras{read("dashboards", ".json"), read("alerts", ".yaml", ".yml"), read("widgets", ".yml", ".yaml"), read("assets")}
	return extras, problems
}

// readFolder passes over hidden files, notes and editors' copies. With no extensions, it takes any file as it is.
func readFolder(dir, folder string, extensions []string) (files []Extra, problems Problems) {
	if info, err := statInside(dir, folder); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	_ = fs.WalkDir(os.DirFS(dir), folder, func(name string, entry fs.DirEntry, err error) error { // it returns no error
		file := Extra{Path: name, Name: strings.TrimPrefix(name, folder+"/")}
		extension, hidden := strings.ToLower(path.Ext(name)), strings.HasPrefix(path.Base(name), ".")
		var data []byte
		switch {
		case err != nil:
		case entry.IsDir() && hidden:
			return fs.SkipDir
		case entry.IsDir() || hidden || extension == ".md" || strings.HasSuffix(name, "~"):
			return nil
		case extensions != nil && !slices.Contains(extensions, extension):
			problems = append(problems, file.At(1, 1, "%s/ takes only %s files; rename this one, or move it away", folder, extensions[0]))
			return nil
		default:
			data, err = readInside(dir, name)
		}
		text, problem := string(data), (*Problem)(nil)
		switch {
		case err != nil:
			problem = new(file.At(1, 1, "%s", unreadable(name, err)))
		case extensions != nil || len(data) > maxFileSize:
			text, problem = toText(name, data)
		case !assetName.MatchString(name):
			problem = new(file.At(1, 1, "an asset's name is part of a URL; keep to letters, digits and . _ - + @"))
		}
		if file.Content = text; problem != nil {
			problems = append(problems, *problem)
		} else {
			files = append(files, file)
		}
		return nil
	})
	return files, problems
}
