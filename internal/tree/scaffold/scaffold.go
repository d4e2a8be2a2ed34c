// Package scaffold holds the files that croft init writes once beside croft.yaml. After that they are the user's.
package scaffold

import _ "embed"

var (
	//go:embed gitattributes
	gitattributes string
	//go:embed gitignore
	gitignore string
	//go:embed workflow.yaml
	workflow string
	//go:embed renovate.json
	renovate string
)

// Workflow is the path of the CI workflow, which checks a cluster's tree.
const Workflow = ".github/workflows/croft.yaml"

// A File is a file to write. Its path is relative to the repository, with slashes, and its folder may not exist yet.
type File struct {
	Path    string
	Content []byte
}

// Files returns the files in order of path.
func Files() []File {
	return []File{
		{".gitattributes", []byte(gitattributes)},
		{Workflow, []byte(workflow)},
		{".gitignore", []byte(gitignore)},
		{"renovate.json", []byte(renovate)},
	}
}
