package checkout

import "github.com/croft/croft/internal/holdings"

// A DataLocation says what data one component or remote has, and where.
type DataLocation = holdings.Location

func (r record) holdings() holdings.Record {
	return holdings.Record{Held: r.locations, Removed: r.removed}
}

// Stranded returns the data that the render would leave behind.
func (c *Comparison) Stranded() []holdings.Stranding { return c.review.Strandings }
