package repo

import (
	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/ops/history"
	"github.com/croft/croft/internal/tree/checkout"
)

// Holdings returns what is known of the data of the cluster that is rendered into dir.
func Holdings(dir string) (holdings.Record, error) {
	return checkout.Holdings(dir, earlierRecords(history.Open(dir)))
}

// Forget takes data that has no owner out of the record in dir, for good.
func Forget(dir string, locations []holdings.Location) error {
	return checkout.Forget(dir, earlierRecords(history.Open(dir)), locations)
}

func earlierRecords(h history.History) checkout.Earlier {
	return checkout.ReadEarlier(textsOf(h.Recent(checkout.RecordName)))
}
