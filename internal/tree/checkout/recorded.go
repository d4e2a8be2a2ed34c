package checkout

import "github.com/croft/croft/internal/holdings"

// RecordedData lists the data that the record in dir knows of, whether it has an owner or not. A record that cannot be
// read lists none, since [Compare] says what is wrong with it.
func RecordedData(dir string) []holdings.Location {
	last, _ := Holdings(dir)
	return last.All()
}
