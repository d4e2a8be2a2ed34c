package checkout

import (
	"syscall"

	"github.com/croft/croft/internal/holdings"
)

// RecordedData lists the data that the record in dir knows of, whether it has an owner or not. A record that cannot be
// read lists none, since [Compare] says what is wrong with it.
func RecordedData(dir string) []holdings.Location {
	f, err := openFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return nil
	}
	defer f.close()
	last, _, _ := readRecord(f)
	return last.holdings().All()
}
