package local

import (
	"context"
	"os"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// placeOf returns where a volume is on a server's machine, or "" if it is in the state.
func (b *Backups) placeOf(volume plan.Volume) string {
	return placeOf(plan.Site{Served: b.state.Server}, volume)
}

// checkFolder keeps an empty mount point from being backed up, or restored to, in place of its disk.
func (s State) checkFolder(ctx context.Context, place string) error {
	found, err := podman.Inspect(ctx, place)
	if err != nil {
		return err
	}
	return s.checkPlace(ctx, place, "", found)
}

// blockOfPlace returns the ids under which a place has the owners that its apps see. One that no app has ever had is
// seen as the machine has it, which for an ordinary user takes a user namespace all the same.
func (b *Backups) blockOfPlace(c *plan.Component) *podman.Block {
	if block := b.blockOf(c); block != nil || os.Geteuid() == 0 {
		return block
	}
	return &podman.Block{}
}

// MountCommand is the hidden command that calls [podman.ExecWithMount] with a folder, a path and a command. mount(8)
// would not do: it refuses a user who has root's powers and not root's id.
const MountCommand = "internal-mount"

// withMounted returns a command that runs another with a folder mounted at a path. Nothing else sees that mount, so
// nothing that deletes the path can reach the folder.
func withMounted(folder, path string, command []string) ([]string, error) {
	self, err := os.Executable()
	return append([]string{self, MountCommand, folder, path, "/usr/bin/env"}, command...), err
}
