package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads to a value in the file, by keys and by list indexes in decimal.
type Path []string

var (
	listIndex = regexp.MustCompile(`^[0-9]+$`)
	plainKey  = regexp.MustCompile(`^[!-~]+$`)
)

// String returns the path in the form apps.links.args[2].
func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		if i > 0 && listIndex.MatchString(step) {
			out.WriteString("[" + step + "]")
			continue
		}
		if i > 0 {
			out.WriteByte('.')
		}
		if !plainKey.MatchString(step) {
			step = strconv.Quote(step)
		}
		out.WriteString(step)
	}
	return out.String()
}

// CutMember takes a path inside an app apart into the name of a service or a job, and the path inside that. The name
// is empty for one of the app's own keys.
func (p Path) CutMember() (member string, inside Path) {
	if len(p) > 2 && (p[0] == "services" || p[0] == "jobs") {
		return p[1], p[2:]
	}
	return "", p
}

func (p Path) with(keys ...string) Path { return slices.Concat(p, keys) }

func (p Path) item(i int) Path { return p.with(strconv.Itoa(i)) }

// id identifies p in a map. String cannot, since a key may hold a dot.
func (p Path) id() string { return fmt.Sprintf("%q", []string(p)) }

// A Problem is one mistake, in croft.yaml or in a file that it names.
type Problem struct {
	// File is relative to the platform's folder.
	File         string
	Line, Column int
	// Path is empty for a mistake in the file as a whole.
	Path    Path
	Message string
}

func (p Problem) String() string {
	where := fmt.Sprintf("%s:%d:%d: ", p.File, p.Line, p.Column)
	if len(p.Path) > 0 {
		where += p.Path.String() + ": "
	}
	return where + p.Message
}

// Problems is every mistake that was found, in order of position, with those in croft.yaml itself first.
type Problems []Problem //nolint:errname // a list, named for what it holds

// Error returns one line for each problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}
