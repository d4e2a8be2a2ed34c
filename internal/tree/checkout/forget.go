package checkout

import (
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/croft/croft/internal/holdings"
)

// Holdings returns what the record in dir, and its earlier versions, know of the data.
func Holdings(dir string, earlier Earlier) (holdings.Record, error) {
	f, err := openFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return holdings.Record{}, err
	}
	defer f.close()
	last, _, err := readRecord(f)
	return earlier.recall(last).holdings(), err
}

// Forget takes data that has no owner out of the record in dir, and changes nothing else.
func Forget(dir string, earlier Earlier, locations []DataLocation) error {
	f, err := openFolder(dir, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer f.close()
	last, _, err := readRecord(f)
	if err != nil {
		return err
	}
	last = earlier.recall(last)
	last.forget(locations)
	err = renameio.WriteFile(filepath.Join(dir, RecordName), last.encode(), 0o644, renameio.WithTempDir(dir))
	if err != nil {
		return fmt.Errorf("write %s: %w", RecordName, err)
	}
	return nil
}
