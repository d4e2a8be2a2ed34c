package checkout

import (
	"errors"
	"io/fs"
	"path"
)

// Each attempt to write has a folder of its own under stagingDir. The claim in it has the form of a record, and lists
// the files that the attempt puts in place or removes. Claims stay until an attempt succeeds, so any number of renders
// may be killed in a row.
const (
	stagingDir = ".croft-render"
	claimName  = "claim"
)

// honourClaims adds to owned what killed renders have put in place, and reports whether there were any.
func honourClaims(f *folder, owned map[string]entry) (interrupted bool, err error) {
	exists, obstacle, err := f.lookAtDir(stagingDir)
	if obstacle != "" {
		return false, errors.New(obstacle)
	}
	if !exists {
		return false, err
	}
	attempts, err := fs.ReadDir(f.root.FS(), stagingDir)
	if err != nil {
		return false, err
	}
	for _, attempt := range attempts {
		text, err := f.look(path.Join(stagingDir, attempt.Name(), claimName))
		if err != nil {
			return false, err
		}
		claim, err := decodeRecord(text.content)
		if err != nil {
			continue // killed before the claim was whole, and so before any change
		}
		for name, claimed := range claim.files {
			there, err := f.look(name)
			if err != nil {
				return false, err
			}
			// A claim on a file that is not there still matters: its folder may be left empty.
			if there.hash == claimed.Hash || there.isVacant() {
				owned[name] = claimed
			}
		}
	}
	return true, nil
}
