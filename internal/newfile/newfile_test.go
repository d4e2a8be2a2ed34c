package newfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestPrivateFileIsWrittenOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys", "key.txt")
	if err := Write(path, []byte("first"), Private); err != nil {
		t.Fatal(err)
	}
	if err := Write(path, []byte("second"), Private); !errors.Is(err, fs.ErrExist) {
		t.Errorf("writing it again ends with %v", err)
	}
	if content, err := os.ReadFile(path); err != nil || string(content) != "first" {
		t.Errorf("it holds %q, with error %v", content, err)
	}
	for path, want := range map[string]fs.FileMode{path: 0o600, filepath.Dir(path): 0o700} {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", path, info.Mode(), want)
		}
	}
}
