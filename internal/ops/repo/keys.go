package repo

import (
	"bytes"
	"slices"
	"strings"

	"github.com/croft/croft/internal/secrets/sopsfile"
	"github.com/croft/croft/internal/tree"
	"github.com/croft/croft/internal/tree/checkout"
)

// Keys returns the files in dir that say who can open the secrets, apart from the tree.
func Keys(dir string) sopsfile.Folder { return sopsfile.Folder{Dir: dir, IsGenerated: isGenerated} }

// isGenerated goes by the path too, since a user's own Secret may have begun as a copy of a generated one.
func isGenerated(path string, content []byte) bool {
	top, _, _ := strings.Cut(path, "/")
	return slices.Contains(tree.Folders(), top) && bytes.Contains(content, []byte(strings.TrimSpace(checkout.Header)))
}
