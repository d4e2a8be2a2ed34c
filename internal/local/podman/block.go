package podman

import (
	"fmt"
	"slices"
)

// A Block is a share of the ids that the engine lends: that of one app, or of the apps that share folders. It serves
// for both users and groups.
//
// The owners of an app's files depend on it, so it never moves, and Extra only grows.
type Block struct {
	// First is the engine's id for the container's root.
	First int `json:"first"`
	// Direct is how many of the container's ids, from 0 up, follow one another from there.
	Direct int `json:"direct"`
	// Extra lists the container's higher ids, which follow those.
	Extra []int `json:"extra,omitempty"`
	// Former lists the blocks that its holder had before. A volume whose files are still in one of those is moved to
	// this one when it is next mounted, and a container sees the same owners as before.
	Former []Block `json:"former,omitempty"`
	// Kept lists the container's ids that are the machine's own, in place of those of the block.
	Kept Kept `json:"kept,omitzero"`
}

// An account usually has just 65,536 subordinate ids, which is what one container is usually given. So that each app
// can still have ids of its own, it then gets a narrow block: the low ids, and the few others that it is seen to use.
const (
	wideBlock   = 65536
	narrowBlock = 2001
	extraIDs    = 47
	// enoughForWide is how many ids have to be free for a new block to be wide.
	enoughForWide = 8 * wideBlock
)

// commonIDs are nonroot and nobody, which images use without owning a file.
var commonIDs = []int{65532, 65533, 65534}

// NewBlock returns a block that overlaps none of those that are taken.
func (ids IDs) NewBlock(taken []Block) (Block, error) {
	block := Block{First: 1, Direct: wideBlock}
	for _, other := range taken {
		block.First = max(block.First, other.end())
		for _, former := range other.Former {
			block.First = max(block.First, former.end())
		}
	}
	if free := ids.count() + 1 - block.First; free < enoughForWide {
		block.Direct = narrowBlock
	}
	if err := ids.Covers(block); err != nil {
		return Block{}, err
	}
	return block, block.Include(commonIDs...)
}

// Covers fails if the block needs ids that this user may not lend.
func (ids IDs) Covers(block Block) error {
	if block.end() > ids.count()+1 {
		return fmt.Errorf("your range in /etc/subuid and /etc/subgid has no ids left for it; "+
			"run croft down, and add more with: %s", addRangeCommand())
	}
	return nil
}

// Include makes room for ids of the container, and fails if there is none left.
func (b *Block) Include(ids ...int) error {
	for _, id := range ids {
		if _, included := b.engineID(id); included || id >= rootID {
			continue
		}
		if len(b.Extra) == extraIDs {
			return fmt.Errorf("it uses the id %d, and has room for only %d ids above %d", id, extraIDs, b.Direct-1)
		}
		b.Extra = append(b.Extra, id)
	}
	return nil
}

// IncludeIfRoom is Include for ids that may never be used. It leaves half the room for those that will be.
func (b *Block) IncludeIfRoom(ids ...int) {
	for _, id := range ids {
		if len(b.Extra) < extraIDs/2 {
			_ = b.Include(id) // there is room
		}
	}
}

func (b Block) end() int { return b.First + b.Direct + extraIDs }

func (b Block) holds(engineID int) bool { return b.First <= engineID && engineID < b.end() }

// engineID translates one of the container's ids.
func (b Block) engineID(id int) (int, bool) {
	if id < b.Direct {
		return b.First + id, true
	}
	i := slices.Index(b.Extra, id)
	return b.First + b.Direct + i, i >= 0
}

// containerID is the reverse of engineID.
func (b Block) containerID(engineID int) (int, bool) {
	switch id := engineID - b.First; {
	case id < 0 || id >= b.Direct+len(b.Extra):
		return 0, false
	case id < b.Direct:
		return id, true
	default:
		return b.Extra[id-b.Direct], true
	}
}

// fromFormer returns the id in b that stands for the same as an id in one of its former blocks. It returns any other
// id as it is, and b's root for one that b has no room for.
func (b Block) fromFormer(engineID int) int {
	for _, former := range b.Former {
		id, held := former.containerID(engineID)
		if moved, included := b.engineID(id); held && included {
			return moved
		} else if held {
			return b.First
		}
	}
	return engineID
}

// spans maps the container's ids to those of the block.
func (b Block) spans() []span {
	spans := []span{{0, b.First, b.Direct}}
	for i, id := range b.Extra {
		spans = append(spans, span{id, b.First + b.Direct + i, 1})
	}
	return spans
}
