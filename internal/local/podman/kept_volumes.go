package podman

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// An app's own volumes have the same mapping as its folders of the machine. So when an id comes to be kept, or is no
// longer, its files there have to get another owner on the machine in order to keep the one that the app sees.

// KeptFile returns the file beside a volume that has the block with which it was last mounted, if that kept any id.
func KeptFile(volume string) string {
	return filepath.Join(filepath.Dir(volume), "."+filepath.Base(volume)+".kept")
}

// LastKept returns the ids that were kept when a volume was last mounted, if any ever were.
func LastKept(volume string) (kept Kept, isKnown bool) {
	last := readKeptFile(volume)
	return last.Kept, last.First != 0
}

// readKeptFile returns the zero block for a file that is missing or damaged.
func readKeptFile(volume string) (last Block) {
	content, _ := os.ReadFile(KeptFile(volume))
	_ = json.Unmarshal(content, &last)
	return last
}

// engineUser translates one of the container's users.
func (b Block) engineUser(user User) User {
	return User{b.engineIDKeeping(user.UID, b.Kept.Users), b.engineIDKeeping(user.GID, b.Kept.Groups)}
}

// engineIDKeeping returns the block's root for an id that it has no room for.
func (b Block) engineIDKeeping(id int, kept []int) int {
	if slices.Contains(kept, id) {
		return keptBase + id
	}
	if lent, included := b.engineID(id); included {
		return lent
	}
	return b.First
}

// present returns the engine's id that now stands for what another did, whether that was lent or kept, in this block
// or a former one. It returns any other id as it is.
func (b Block) present(engineID int, kept []int) int {
	if engineID > keptBase {
		return b.engineIDKeeping(engineID-keptBase, kept)
	}
	if id, held := b.containerID(b.fromFormer(engineID)); held {
		return b.engineIDKeeping(id, kept)
	}
	return engineID
}
