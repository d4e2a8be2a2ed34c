package spec

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/croft/croft/internal/textfile"
)

// currentVersion is the newest version of the format that this croft reads.
const currentVersion = 1

// Load reads the croft.yaml in dir, and its [Extras]. The error is [os.ErrNotExist] only when that file itself is
// absent; mistakes are [Problems].
func Load(dir string, checks ...Check) (*Spec, error) {
	file, err := os.Open(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := textfile.Read(file, maxFileSize)
	if err != nil {
		return nil, err
	}
	s, err := Parse(data, dir, checks...)
	extras, problems := readExtras(dir)
	if len(problems) > 0 {
		earlier, _ := errors.AsType[Problems](err)
		return nil, append(earlier, problems...)
	}
	if err == nil {
		s.Extras = extras
	}
	return s, err
}

// Parse reads the content of a croft.yaml, and from dir the files that it names. Any error is [Problems].
func Parse(data []byte, dir string, checks ...Check) (*Spec, error) {
	return parseWith(data, dir, refuseUnchosenTags, checks)
}

// ParseDraft is [Parse] for a file that is being edited, whose images may still have [UnchosenTag].
func ParseDraft(data []byte, dir string, checks ...Check) (*Spec, error) {
	return parseWith(data, dir, func(*ledger, *Spec) {}, checks)
}

func parseWith(data []byte, dir string, judgeTags func(*ledger, *Spec), checks []Check) (*Spec, error) {
	text, problem := toText(FileName, data)
	if problem != nil {
		return nil, Problems{*problem}
	}
	l := newLedger()
	lines := splitLines(text)
	root := parseYAML(l, lines, "version, domain, nodes and users")
	if root == nil {
		return nil, l.err()
	}
	if root.Kind != yaml.MappingNode {
		l.report(placeOf(root), nil, `expected keys and values, such as "version: 1", not %s`, kindOf(root))
		return nil, l.err()
	}
	if problem := newerVersion(root); problem != nil {
		return nil, Problems{*problem}
	}
	root = expand(l, root)
	if root == nil {
		return nil, l.err()
	}

	s := new(Spec)
	d := decoder{ledger: l, lines: lines}
	d.decode(specShape(), root, nil, reflect.ValueOf(s).Elem())
	judgeTags(l, s)
	v := validator{ledger: l, spec: s, dir: dir}
	v.platform()
	runChecks(l, s, checks)
	if err := l.err(); err != nil {
		return nil, err
	}
	return s, nil
}

// newerVersion refuses a file for a later croft, whose other keys this one cannot judge.
func newerVersion(root *yaml.Node) *Problem {
	for key, value := range pairs(root) {
		version, err := strconv.Atoi(value.Value)
		if key.Value == "version" && err == nil && version > currentVersion {
			message := fmt.Sprintf("this file is version %d, and this croft reads only version %d; upgrade croft",
				version, currentVersion)
			return new(placeOf(key).problem(Path{"version"}, message))
		}
	}
	return nil
}

// splitLines takes a lone carriage return for a line end, as YAML does.
func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n")
}
