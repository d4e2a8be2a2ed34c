package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// idBlocks holds the user and group ids of each app that has ever been meant to run as a container, and under its
// [folderKey] those of each shared folder. An app keeps them when it leaves croft.yaml, as it keeps its volumes.
type idBlocks map[string]podman.Block

func (s State) idBlocks() (idBlocks, error) {
	blocks := idBlocks{}
	content, err := os.ReadFile(s.path(idsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return blocks, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(content, &blocks); err != nil || blocks == nil {
		return nil, fmt.Errorf("%s is damaged, and only it says who owns the files in the containers' volumes; "+
			"put back a copy, or delete it, and croft says which volumes have to be restored", s.path(idsFile))
	}
	return blocks, nil
}

// findIDs returns those that this state's containers can have.
func (s State) findIDs(a account) (podman.IDs, error) {
	return podman.Settings{Account: a.user(), Server: s.Server}.IDs()
}

// checkNeverLent fails if a container has used a folder for which a key has no ids. With new ones, its files would lose
// their owners.
func (m *machine) checkNeverLent(key, folder string) error {
	info, err := os.Stat(folder)
	if _, assigned := m.blocks[key]; assigned || err != nil {
		return nil //nolint:nilerr // a folder that is not there has no owners to lose
	}
	lentByUser := os.Geteuid() != 0 && ownerOf(info) != os.Geteuid()
	if lentByUser || podman.LentByRoot(ownerOf(info)) {
		return fmt.Errorf("the owners of the files in %s are missing from %s; put back a copy of that file, "+
			"or rename the folder, run %s %s, and restore the app from a backup",
			folder, m.state.path(idsFile), m.platform.Croft, m.state.Command())
	}
	return nil
}

// assignIDs gives each app with an image its block, even if the image cannot be had, so that a restore has owners to
// give.
func (m *machine) assignIDs(ctx context.Context) (err error) {
	if m.blocks, err = m.state.idBlocks(); err != nil || len(m.images) == 0 {
		return err
	}
	ids, idsErr := m.state.findIDs(m.account)
	if idsErr != nil || podman.Check(m.account.user()) != nil {
		return nil //nolint:nilerr // each image already has this as its error
	}
	m.ids, m.firewall, m.blockErrors = ids, installedFirewall(m.account), map[string]error{}
	for _, unit := range m.wanted.Units {
		for _, w := range unit.Workloads {
			if isContainer(&w) && m.blockErrors[unit.Name] == nil {
				m.blockErrors[unit.Name] = m.assignBlock(ids, unit, w)
			}
		}
	}
	if err := m.checkOwners(ctx); err != nil {
		return err
	}
	return m.state.writeJSON(idsFile, m.blocks)
}

func (m *machine) assignBlock(ids podman.IDs, unit plan.Unit, w plan.Workload) error {
	for _, volume := range unit.Volumes {
		if err := m.checkNeverLent(unit.Name, m.state.path(dataDir, unit.Name, volume.Name)); err != nil {
			return err
		}
	}
	for _, name := range linkedFolders(m.wanted.Graph, unit.Component) {
		if err := m.checkNeverLent(folderKey(name), m.state.path(foldersDir, name)); err != nil {
			return err
		}
	}
	block, holders, err := m.blocks.choose(ids, m.wanted.Graph, unit.Component)
	if err != nil {
		return err
	}
	image := m.images[w.Program.Image]
	// The account's own ids are in the snapshots of an app that ran as a process.
	account := m.account.user()
	given := givenIDs(w, image.User)
	needed := []int{account.UID, account.GID, image.User.UID, image.User.GID}
	needed = slices.Concat(needed, given.Users, given.Groups, image.Owners)
	if err := errors.Join(ids.Covers(block), block.Include(needed...)); err != nil {
		return err
	}
	for _, holder := range holders {
		block.IncludeIfRoom(m.blocks[holder].Extra...)
	}
	block.IncludeIfRoom(image.Accounts...)
	if m.wanted.Site.Served {
		block.Kept, _ = ids.Keep(idsOfLinkedApps(m.wanted, unit, m.imageUser)) // each container says what it lacks
	}
	m.blocks.give(block, holders)
	return nil
}

// choose returns the block that an app is to have, and the keys of all that hold it with the app.
func (blocks idBlocks) choose(
	ids podman.IDs, g *plan.Graph, app *plan.Component,
) (block podman.Block, holders []string, err error) {
	folders := linkedFolders(g, app)
	holders = []string{app.Name}
	for _, name := range folders {
		holders = append(holders, folderKey(name))
	}
	block, found := blocks.find(app.Name, folders)
	if !found {
		block, err = ids.NewBlock(slices.Collect(maps.Values(blocks)))
	}
	return block, holders, err
}

// find returns the block that an app is to have, if there is one yet.
//
// A container has one mapping of ids for all its mounts, and only root of the machine could add another for a folder.
// So apps see the same owners in a shared folder only if they have the same block, which is then the folder's.
func (blocks idBlocks) find(app string, folders []string) (podman.Block, bool) {
	for _, name := range folders {
		if block, assigned := blocks[folderKey(name)]; assigned {
			return block, true
		}
	}
	if last, assigned := blocks[app]; assigned && len(folders) == 0 {
		for _, block := range withFormer(last) {
			if !blocks.isShared(block) {
				return block, true
			}
		}
	}
	return podman.Block{}, false
}

// isShared reports whether a block is, or has been, that of a shared folder.
func (blocks idBlocks) isShared(block podman.Block) bool {
	isSame := func(other podman.Block) bool { return other.First == block.First }
	for key, held := range blocks {
		if path.Dir(key) == foldersDir && slices.ContainsFunc(withFormer(held), isSame) {
			return true
		}
	}
	return false
}

// give makes a block that of the holders, and passes its higher ids on to all others who have it.
func (blocks idBlocks) give(block podman.Block, holders []string) {
	isSame := func(other podman.Block) bool { return other.First == block.First }
	for _, holder := range holders {
		block.Former = nil
		if last, assigned := blocks[holder]; assigned {
			block.Former = slices.DeleteFunc(withFormer(last), isSame)
		}
		blocks[holder] = block
	}
	for key, held := range blocks {
		if isSame(held) {
			held.Extra = slices.Clone(block.Extra)
			blocks[key] = held
		}
	}
}

// withFormer lists a block and its former ones, each without any of its own.
func withFormer(block podman.Block) []podman.Block {
	former := block.Former
	block.Former = nil
	return append([]podman.Block{block}, former...)
}

// containerIDs returns the block of the unit's containers, with each former one that their mounts may still be in. Any
// app's volume may have become a shared folder.
func (e *expander) containerIDs() podman.Block {
	block := e.blocks[e.unit.Name]
	block.Former = nil
	for _, key := range slices.Sorted(maps.Keys(e.blocks)) {
		if holder := e.blocks[key]; holder.First == block.First {
			block.Former = append(block.Former, holder.Former...)
		}
	}
	return block
}
