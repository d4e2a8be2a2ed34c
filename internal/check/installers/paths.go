package installers

import (
	"path"
	"slices"
	"strings"
)

// A pathIndex finds the files and folders of a checkout.
type pathIndex struct {
	// folders holds the files that lie directly in each folder.
	folders map[string][]string
	// byBase holds every file and folder, by the last part of its path.
	byBase map[string][]string
}

func indexPaths(files []string) *pathIndex {
	index := &pathIndex{folders: map[string][]string{}, byBase: map[string][]string{}}
	seen := map[string]bool{}
	for _, file := range files {
		index.folders[path.Dir(file)] = append(index.folders[path.Dir(file)], file)
		for name := file; name != "." && !seen[name]; name = path.Dir(name) {
			seen[name] = true
			index.byBase[path.Base(name)] = append(index.byBase[path.Base(name)], name)
		}
	}
	return index
}

func (x *pathIndex) has(name string) bool { return slices.Contains(x.byBase[path.Base(name)], name) }

// resolve returns what a word may mean in a file of some folder. Of a path with variables or wildcards, only the last
// run of plain parts is known.
func (x *pathIndex) resolve(folder, word string) []string {
	isVariable := func(part string) bool { return part == "" || strings.ContainsAny(part, "${}*%") }
	parts := strings.Split(word, "/")
	for len(parts) > 0 && isVariable(parts[len(parts)-1]) {
		parts = parts[:len(parts)-1]
	}
	start := len(parts)
	for start > 0 && !isVariable(parts[start-1]) {
		start--
	}
	known := path.Join(parts[start:]...)
	if known == "" {
		return nil
	}
	for _, name := range []string{path.Join(folder, known), known} {
		if x.has(name) {
			return []string{name}
		}
	}
	for strings.HasPrefix(known, "../") {
		known = known[len("../"):]
	}
	return slices.DeleteFunc(slices.Clone(x.byBase[path.Base(known)]), func(name string) bool {
		return !strings.HasSuffix("/"+name, "/"+known)
	})
}

// beforePath are the words after which even a bare name is a path.
var beforePath = strings.Fields("-f -k --filename --kustomize build kustomize cd")

// followPaths takes the evidence from the files and folders that a line of an installer names. It returns the line
// without their paths, since what they are called says nothing. isOperand is set if the line is known to be what a
// command installs.
func (s *scan) followPaths(f *file, line string, isOperand bool) string {
	fields := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\"'=,;()[]<>|", r) })
	// A chart's name, such as traefik/traefik, may be a folder's too.
	namesChart := containsAny(strings.ToLower(line), []string{"helm ", "chart"})
	rest := line
	for i, word := range fields {
		isPath := strings.ContainsAny(word, "/.") || i > 0 && slices.Contains(beforePath, fields[i-1])
		if !isPath || strings.Contains(word, "://") {
			continue
		}
		found := s.paths().resolve(path.Dir(f.name), word)
		wasVague := s.vague
		s.vague = wasVague || len(found) > 1 && !isOperand && !isAct(line)
		for _, name := range found {
			s.follow(name, len(found) == 1, slices.Contains(fields, "-R") || slices.Contains(fields, "--recursive"))
		}
		s.vague = wasVague
		if len(found) > 0 && !namesChart {
			rest = strings.Replace(rest, word, " ", 1)
		}
	}
	return rest
}

// follow takes the evidence from a file, or from the manifests in a folder.
func (s *scan) follow(name string, singledOut, recursive bool) {
	if slices.Contains(s.paths().folders[path.Dir(name)], name) {
		s.apply(name, singledOut)
		return
	}
	files := slices.Clone(s.paths().folders[name])
	if recursive {
		for folder, below := range s.paths().folders {
			if strings.HasPrefix(folder, name+"/") {
				files = append(files, below...)
			}
		}
	}
	for _, file := range files {
		// A chart's Chart.yaml has an apiVersion too, and names its dependencies.
		isApplied := func(d document) bool { return d.apiVersion != "" || d.isKustomization() }
		if slices.ContainsFunc(s.file(file).documents, isApplied) {
			s.apply(file, false)
		}
	}
}

// followEntries takes the evidence from what a kustomization lists.
func (s *scan) followEntries(f *file, d document) {
	for _, line := range d.lines() {
		for entry := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(` "',[]`, r) }) {
			if name := path.Join(path.Dir(f.name), entry); s.paths().has(name) {
				s.follow(name, false, false)
			}
		}
	}
}
