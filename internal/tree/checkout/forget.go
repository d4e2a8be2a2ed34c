package checkout

import (
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/holdings"
)

// Holdings returns what the record in dir knows of the data.
func Holdings(dir string) (holdings.Record, error) {
	f, err := openFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return holdings.Record{}, err
	}
	defer f.close()
	last, _, err := readRecord(f)
	return last.holdings(), err
}

// Forget takes data that has no owner out of the record in dir, and changes nothing else.
func Forget(dir string, locations []DataLocation) error {
	f, err := openFolder(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer f.close()
	last, _, err := readRecord(f)
	if err != nil {
		return err
	}
	last.removed = last.holdings().Forget(locations).Removed
	err = renameio.WriteFile(filepath.Join(dir, RecordName), last.encode(), 0o644, renameio.WithTempDir(dir))
	if err != nil {
		return fmt.Errorf("write %s: %w", RecordName, err)
	}
	return nil
}
