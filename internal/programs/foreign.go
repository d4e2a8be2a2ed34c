package programs

import (
	"context"
	"io/fs"

	"github.com/croft/croft/internal/plan"
)

// ObtainFrom is Obtain for programs that croft does not ship, pinned in the folder pins/ of files.
func (c Cache) ObtainFrom(
	ctx context.Context, files fs.FS, wanted []plan.Program, progress func(Event),
) (map[plan.Program]Result, error) {
	pins, err := loadCatalog(files)
	if err != nil {
		return nil, err
	}
	return c.obtain(ctx, pins, wanted, progress), nil
}
