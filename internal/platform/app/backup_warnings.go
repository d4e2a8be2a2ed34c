package app

import (
	"maps"
	"regexp"
	"slices"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/spec"
)

// notDatabaseFiles matches where databases' images keep their settings, first scripts, sockets, logs and dumps.
var notDatabaseFiles = regexp.MustCompile(`^/(etc|docker-entrypoint[^/]*|(var/)?(run|log|tmp)|backups?|dumps?)(/|$)`)

// ofLiveDatabase finds a database server whose files backups read one by one while it writes to them.
func (w warner) ofLiveDatabase(app spec.App, m spec.Member) {
	program := imagename.Split(m.Image).Base()
	isStopped := m.Backup.Stop || app.Backup.Stop && m.Backup.Dump == nil
	if m.Job != nil || isStopped || !imagename.Split(m.Image).IsDatabase() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(m.Volumes)) {
		volume, at := m.Volumes[name], slices.Concat(m.At, spec.Path{"volumes", name})
		switch {
		case !volume.BackedUp() || volume.ReadOnly || notDatabaseFiles.MatchString(volume.Path):
		case m.Backup.Dump == nil:
			w.warn(at, "is copied while %s writes to it, so it may come back corrupt; "+
				"set backup: false on it, and give apps.%s.%s a dump and a load command",
				program, w.name, append(m.At, "backup"))
		case volume.Backup.Exclude == nil:
			w.warn(at, "is copied while %s writes to it, and a restore starts on that copy before it loads the dump; "+
				"set backup: false on it", program)
		}
	}
}

// ofBackedUpFolders finds a host volume through which the app's own restore would change a shared folder.
func (w warner) ofBackedUpFolders(s *spec.Spec, app spec.App) {
	volumes := app.AllVolumes()
	for _, name := range slices.Sorted(maps.Keys(volumes)) {
		for _, folderName := range slices.Sorted(maps.Keys(s.Folders)) {
			volume, folder := volumes[name], s.Folders[folderName]
			if volume.BackedUp() && folder.Node == app.Node && plan.PathsOverlap(volume.Host, folder.Host) {
				w.report(spec.Path{"apps", w.name}, "the volume "+name+" of "+w.name+" has files of the folder "+
					folderName+", so restoring the app replaces them under every other app; "+
					"back them up with folders."+folderName+".backup instead")
			}
		}
	}
}
