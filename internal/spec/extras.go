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
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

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
	// Content is UTF-8 with plain line ends, except in an asset that is not UTF-8 text, which is as it was.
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
	extras = Extras{
		Dashboards: read("dashboards", ".json"),
		Alerts:     read("alerts", ".yaml", ".yml"),
		Widgets:    read("widgets", ".yml", ".yaml"),
		Assets:     read("assets"),
	}
	return extras, problems
}

// maxExtras bounds the files in one folder.
const maxExtras = 1000

// ignoredFile matches the files that are not a folder's content: hidden files, notes, editors' copies and what Windows
// leaves.
var ignoredFile = regexp.MustCompile(`(?i)^\.|\.md$|~$|^#.*#$|^(thumbs\.db|desktop\.ini)$|:zone\.identifier$`)

// readFolder reads the files with some extensions in a folder. With no extensions, it takes any file.
func readFolder(dir, folder string, extensions []string) (files []Extra, problems Problems) {
	if info, err := statInside(dir, folder); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	_ = fs.WalkDir(os.DirFS(dir), folder, func(name string, entry fs.DirEntry, err error) error { // it returns no error
		// macOS may spell an accent as two characters where git has one.
		file := Extra{Path: name, Name: norm.NFC.String(strings.TrimPrefix(name, folder+"/"))}
		var problem *Problem
		switch {
		case err != nil:
			problem = new(file.At(1, 1, "%s", unreadable(name, err)))
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || ignoredFile.MatchString(entry.Name()):
			return nil
		case len(files)+len(problems) == maxExtras:
			files = nil
			problems = Problems{file.At(1, 1, "%s/ holds more than the limit of %d files", folder, maxExtras)}
			return fs.SkipAll
		case extensions != nil && !slices.Contains(extensions, strings.ToLower(path.Ext(name))):
			problem = new(file.At(1, 1, "%s/ takes only %s files; rename this one, or move it away",
				folder, extensions[0]))
		default:
			problem = file.read(dir, extensions == nil)
		}
		if problem != nil {
			problems = append(problems, *problem)
		} else {
			files = append(files, file)
		}
		return nil
	})
	return files, problems
}

func (e *Extra) read(dir string, asset bool) (problem *Problem) {
	data, err := readInside(dir, e.Path)
	switch {
	case err != nil:
		return new(e.At(1, 1, "%s", unreadable(e.Path, err)))
	case !asset || len(data) > maxFileSize:
		e.Content, problem = toText(e.Path, data)
	case !assetName.MatchString(e.Path):
		return new(e.At(1, 1, "an asset's name is part of a URL; keep to letters, digits and . _ - + @"))
	case utf8.Valid(data) && !slices.Contains(data, 0):
		// git converts the line ends of an SVG or a style sheet, and every checkout has to give the same tree.
		e.Content = textfile.WithLF(string(data))
	default:
		e.Content = string(data)
	}
	return problem
}
