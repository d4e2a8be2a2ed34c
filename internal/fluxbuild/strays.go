package fluxbuild

import (
	"fmt"
	"slices"
	"strings"
)

// mostStrays is the most files that are reported one by one.
const mostStrays = 3

// foldStrays makes one problem of many files that are no manifests and that only Flux's scan of spec.path takes in,
// since the path is then at fault. files has the file of each problem.
func (b *build) foldStrays(problems []Problem, files []string) []Problem {
	scanned := map[string]bool{}
	for _, in := range b.included {
		if in.layer.via == nil && b.artifact.layer(in.layer.folder) == nil {
			scanned[in.name] = true
		}
	}
	var strays []string
	var rest []Problem
	ofFiles := false
	for i, problem := range problems {
		if scanned[files[i]] {
			strays, ofFiles = append(strays, b.artifact.files[files[i]]), ofFiles || problem.ofFiles
		} else {
			rest = append(rest, problem)
		}
	}
	if len(strays) <= mostStrays {
		return problems
	}
	return slices.Insert(rest, 0, Problem{
		Kind: BuildFailed,
		At:   inSpec.Get("path"),
		Message: fmt.Sprintf("Flux scans this path, and %d files in it cannot be read as manifests, such as %s",
			len(strays), strings.Join(strays[:mostStrays], ", ")),
		Fix:     "Name a folder of manifests, list them in a kustomization.yaml, or hide the rest with .sourceignore.",
		ofFiles: ofFiles,
	})
}
