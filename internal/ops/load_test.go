package ops

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestALoadNamesAFileThatIsMissing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dump.sql")
	_, _, err := LoadOptions{Paths: []string{path}}.sortPaths()
	if err == nil || !strings.HasPrefix(err.Error(), path+" does not exist") {
		t.Errorf("got %v", err)
	}
}
