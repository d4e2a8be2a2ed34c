package fluxbuild

import (
	"path"
	"slices"
	"strings"
)

// packedTop returns the folder of the checkout that is the top of the source of a cluster whose root is not in git.
// An OCI artifact or a bucket may be packed from any folder. If the cluster's Kustomizations use only such sources, and
// the top of the checkout has none of their paths, it is the folder above the cluster's that has the most of them.
func (r *Repository) packedTop(folder string) string {
	if !strings.Contains(folder, "/") {
		return "."
	}
	var paths []string
	for _, file := range r.files {
		if !within(file, folder) || !IsYAML(file) {
			continue
		}
		text := r.read(file).content
		if !strings.Contains(text, "kustomize.toolkit.fluxcd.io/v") ||
			strings.Contains(text, "kind: CustomResourceDefinition") {
			continue
		}
		for _, e := range r.entriesIn(file) {
			if !isPacked(sourceOf(e.root)) {
				return "."
			}
			if name := cleanPath(e.path); name != "." {
				paths = append(paths, name)
			}
		}
	}
	found := func(top string) (count int) {
		for _, name := range paths {
			if slices.Contains(r.folders, path.Join(top, name)) {
				count++
			}
		}
		return count
	}
	if found(".") > 0 {
		return "."
	}
	best, most := ".", 0
	for top := path.Dir(folder); top != "."; top = path.Dir(top) {
		if count := found(top); count > most {
			best, most = top, count
		}
	}
	return best
}
