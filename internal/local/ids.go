package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// idBlocks holds the user and group ids of each app that has ever been meant to run as a container. An app keeps them
// when it leaves croft.yaml, as it keeps its volumes.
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

// checkNeverLent fails if a container has used one of the app's volumes. With new ids, the app would lose the owners of
// its files.
func (m *machine) checkNeverLent(unit plan.Unit) error {
	for _, volume := range unit.Volumes {
		folder := m.state.path(dataDir, unit.Name, volume.Name)
		info, err := os.Stat(folder)
		if err != nil {
			continue
		}
		lentByUser := os.Geteuid() != 0 && ownerOf(info) != os.Geteuid()
		if lentByUser || podman.LentByRoot(ownerOf(info)) {
			return fmt.Errorf("the owners of the files in %s are missing from %s; put back a copy of that file, "+
				"or rename the folder, run %s up, and restore the app from a backup",
				folder, m.state.path(idsFile), m.platform.Croft)
		}
	}
	return nil
}

// assignIDs gives each app with an image its block, even if the image cannot be had, so that a restore has owners to
// give.
func (m *machine) assignIDs() (err error) {
	if m.blocks, err = m.state.idBlocks(); err != nil || len(m.images) == 0 {
		return err
	}
	ids, idsErr := podman.FindIDs(m.account.user())
	if idsErr != nil || podman.Check(m.account.user()) != nil {
		return nil //nolint:nilerr // each image already has this as its error
	}
	m.blockErrors = map[string]error{}
	for _, unit := range m.wanted.Units {
		for _, w := range unit.Workloads {
			if isContainer(&w) && m.blockErrors[unit.Name] == nil {
				m.blockErrors[unit.Name] = m.assignBlock(ids, unit, w)
			}
		}
	}
	return m.state.writeJSON(idsFile, m.blocks)
}

func (m *machine) assignBlock(ids podman.IDs, unit plan.Unit, w plan.Workload) (err error) {
	block, assigned := m.blocks[unit.Name]
	if !assigned {
		if err := m.checkNeverLent(unit); err != nil {
			return err
		}
		if block, err = ids.NewBlock(slices.Collect(maps.Values(m.blocks))); err != nil {
			return err
		}
	}
	image := m.images[w.Program.Image]
	// The account's own ids are in the snapshots of an app that ran as a process.
	account := m.account.user()
	needed := slices.Concat([]int{account.UID, account.GID, image.User.UID, image.User.GID}, namedIDs(w), image.Owners)
	if err := errors.Join(ids.Covers(block), block.Include(needed...)); err != nil {
		return err
	}
	block.IncludeIfRoom(image.Accounts...)
	m.blocks[unit.Name] = block
	return nil
}

// idVariable matches the variables by which images are told whom to change to, such as PUID and USER_GID.
var idVariable = regexp.MustCompile(`(UID|GID|USER_ID|GROUP_ID)$`)

// namedIDs lists the ids that croft.yaml names for a workload.
func namedIDs(w plan.Workload) (ids []int) {
	if w.User != nil {
		ids = append(ids, int(*w.User))
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		if id, err := strconv.ParseUint(string(w.Env[name]), 10, 30); err == nil && idVariable.MatchString(name) {
			ids = append(ids, int(id))
		}
	}
	return ids
}
