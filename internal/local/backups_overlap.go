package local

import (
	"fmt"
	"slices"

	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/prose"
)

// CheckOverlaps reports, with the keys of croft.yaml, where a server's repository or its state is among files that a
// restore replaces, an app changes or a purge deletes.
func (s State) CheckOverlaps(p *plan.Plan, report func(at []string, message string)) {
	repository, atRepository := RepositoryFolder(p.Site), []string{"backup", "repository"}
	if foldersOverlap(repository, s.Dir) {
		report(atRepository, fmt.Sprintf("it overlaps the server's own folder, %s, which a purge deletes; "+
			"choose a folder outside that", prose.OneLine(s.Dir)))
	}
	for _, folder := range foldersThatChange(p) {
		name := prose.OneLine(folder.path)
		if foldersOverlap(repository, folder.path) {
			report(atRepository, fmt.Sprintf("it overlaps %s, %s; choose a folder outside that", name, folder.risk()))
		}
		if folder.isBackedUp && foldersOverlap(s.Dir, folder.path) {
			report(folder.at, fmt.Sprintf("%s overlaps the server's own folder, %s, which a restore would then "+
				"move aside; back up only folders outside that", name, prose.OneLine(s.Dir)))
		}
	}
}

// A changingFolder is one of the machine's that a restore or an app writes to.
type changingFolder struct {
	path string
	// at holds the keys of the shared folder or the app that has it.
	at         []string
	isBackedUp bool
}

func (f changingFolder) risk() string {
	if f.isBackedUp {
		return "which is backed up, so a restore would move the repository aside"
	}
	return "which the app " + f.at[1] + " may write to, so it could destroy the backups"
}

// foldersThatChange lists each path once, as backed up if it is.
func foldersThatChange(p *plan.Plan) (folders []changingFolder) {
	add := func(volume plan.Volume, at ...string) {
		folder := changingFolder{path: placeOnMachine(volume), at: at, isBackedUp: volume.Backup}
		switch i := slices.IndexFunc(folders, func(other changingFolder) bool { return other.path == folder.path }); {
		case i < 0:
			folders = append(folders, folder)
		case folder.isBackedUp && !folders[i].isBackedUp:
			folders[i] = folder
		}
	}
	for _, folder := range p.Site.Folders {
		if folder.Backup {
			add(folder.Owner().Volumes[0], "folders", folder.Name)
		}
	}
	for _, unit := range p.Units {
		for _, volume := range unit.Volumes {
			if unit.App && (volume.Backup || writesTo(unit, volume)) {
				add(volume, "apps", unit.Name)
			}
		}
	}
	return folders
}

func writesTo(unit plan.Unit, volume plan.Volume) bool {
	isWritable := func(mount plan.Mount) bool { return mount.Volume == volume.Name && !mount.ReadOnly }
	return slices.ContainsFunc(unit.Workloads, func(w plan.Workload) bool {
		return slices.ContainsFunc(w.Mounts, isWritable)
	})
}

// foldersOverlap also follows the links that this user can read. An empty path overlaps none.
func foldersOverlap(a, b string) bool {
	if a == "" || b == "" {
		return false
	}
	resolve := func(path string) string {
		if resolved, err := realPath(path); err == nil {
			return resolved
		}
		return path
	}
	return plan.PathsOverlap(a, b) || plan.PathsOverlap(resolve(a), resolve(b))
}
