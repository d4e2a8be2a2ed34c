package checkout

import (
	"syscall"

	"github.com/croft/croft/internal/holdings"
)

// RecordedData lists the data that the record in dir knows of, on either side of the merge and with an owner or
// without. A record that cannot be read lists none, since [Merge.Compare] says what is wrong with it.
func (m Merge) RecordedData(dir string) []holdings.Location {
	f, err := openFolder(dir, syscall.LOCK_SH)
	if err != nil {
		return nil
	}
	defer f.close()
	last, _, _ := readMergedRecord(f, m)
	return m.Earlier.recall(last).holdings().All()
}
