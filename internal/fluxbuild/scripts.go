package fluxbuild

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// scriptExtensions are those of the files that may install Flux. A Makefile and a justfile have none.
var scriptExtensions = []string{
	"", ".sh", ".bash", ".zsh", ".ps1", ".py", ".yaml", ".yml", ".gotmpl", ".j2", ".tf", ".hcl", ".just", ".mk",
	".toml", ".nix",
}

// scriptLimit is how much of a script is read.
const scriptLimit = 256 << 10

// A Script is a shell script, a playbook, a Terraform file or the like, which may do what Flux does not.
type Script struct{ File, Text string }

// Scripts reads the scripts among the files that no build has read. Once the clusters are built, ask package
// installers, which keeps them.
func (r *Repository) Scripts() []Script {
	var scripts []Script
	read := r.filesRead()
	for _, file := range r.files {
		if read[file] || !slices.Contains(scriptExtensions, path.Ext(file)) {
			continue
		}
		text := r.Head(file, scriptLimit)
		if isManifest := IsYAML(file) && strings.Contains("\n"+text, "\napiVersion:"); !isManifest {
			scripts = append(scripts, Script{file, text})
		}
	}
	return scripts
}

// isStartedByScript reports whether a script gives a folder as a path, or applies it.
func (r *Repository) isStartedByScript(folder string) bool {
	starts := regexp.MustCompile(`(?i)(?:path|apply)\b.*\b` + regexp.QuoteMeta(folder) + `(?:[^\w-]|$)`)
	return slices.ContainsFunc(r.Scripts(), func(s Script) bool { return starts.MatchString(s.Text) })
}

// isNamedOutsideBuilds reports whether a script, a helmfile or the like names a file or its folder, and so may apply
// it. With prose, a page of instructions counts too.
func (r *Repository) isNamedOutsideBuilds(file string, prose bool) bool {
	folder, name := path.Split(file)
	read := r.filesRead()
	return slices.ContainsFunc(r.files, func(other string) bool {
		extension := path.Ext(other)
		isScript := slices.Contains(scriptExtensions, extension) || prose && extension == ".md"
		if !isScript || read[other] || other == file || strings.HasPrefix(path.Base(other), "kustomization.") {
			return false
		}
		text := r.read(other).content
		if !strings.Contains(text, name) && !strings.Contains(text, path.Base(folder)) ||
			IsYAML(other) && strings.Contains(text, "kustomize.toolkit.fluxcd.io/v") {
			return false
		}
		return slices.ContainsFunc(strings.FieldsFunc(text, endsPath), func(word string) bool {
			word = strings.TrimSuffix(word, "/")
			if path.Join(path.Dir(other), word) == file {
				return true
			}
			// What stands before the path is often a variable.
			end := "/" + strings.TrimLeft(word, "./")
			if strings.HasPrefix(word, "$") {
				_, rest, _ := strings.Cut(word, "/")
				end = "/" + rest
			}
			namesFolder := strings.Count(end, "/") > 1 && strings.HasSuffix("/"+folder, end+"/") &&
				!read[path.Join(folder, "kustomization.yaml")]
			return strings.HasSuffix("/"+file, end) || namesFolder
		})
	})
}

func endsPath(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`=,;:()[]{}<>|", r) }
