package local

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/plan"
)

// dataLock lets one process at a time change the record of the data, which both up and the daemon do.
const dataLock = runDir + "/data.lock"

// A dataRecord lists the volumes and databases that have been made here, so that a missing one is not taken for one
// that was never made. Nothing in it says that data is lost: that is seen afresh each time, so whatever brings the data
// back, a restore or the user, ends the loss.
type dataRecord struct {
	holdings.Record
	// Server names the database server, and ServerMarker is the file in the state folder that it has once it is made.
	Server       string `json:"server"`
	ServerMarker string `json:"serverMarker"`
	// Pending names the components whose database has yet to be made, and the server if that has.
	Pending []string `json:"pending,omitempty"`
	// Running names the components that the last up ran.
	Running []string `json:"running,omitempty"`
	// Unapplied is set until the daemon has taken over the plan that the record describes.
	Unapplied bool `json:"unapplied,omitempty"`
	// Dumps holds the [holdings.Part.Dump] of volumes, by their folders. An older record names the apps in Dumping.
	Dumps   map[string]string `json:"dumps,omitempty"`
	Dumping []string          `json:"dumping,omitempty"`
	// FolderUsers names the apps that mount each shared folder, by its owner's name.
	FolderUsers map[string][]string `json:"folderUsers,omitempty"`
	// BackedUp and Expendable list the folders of such volumes.
	BackedUp   []string `json:"backedUp,omitempty"`
	Expendable []string `json:"expendable,omitempty"`
	// Disks says, for each folder of the machine that a server has used, where the disk that has it was mounted.
	Disks map[string]string `json:"disks,omitempty"`
	// Mappings says with which ids each of those that is written to has been used.
	Mappings placeMappings `json:"mappings,omitempty"`
	// StoppedByLoss is set if the last up found data to be lost. A dropped database cannot be seen while it is down.
	StoppedByLoss bool `json:"stoppedByLoss,omitempty"`
}

// dataRecord returns an empty record if there is none.
func (s State) dataRecord() (dataRecord, error) {
	var r dataRecord
	err := s.readJSON(dataFile, &r)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	return r, err
}

// updateDataRecord stores what change makes of the record, unless that fails or changes nothing.
func (s State) updateDataRecord(ctx context.Context, change func(*dataRecord) error) error {
	if err := makeFolder(s.path(runDir), 0o711); err != nil {
		return err
	}
	lock, err := s.lock(ctx, dataLock)
	if err != nil {
		return err
	}
	defer lock.Close()
	before, err := s.dataRecord()
	if err != nil {
		return err
	}
	r, err := s.dataRecord() // a copy that shares nothing with before
	if err != nil {
		return err
	}
	if err := change(&r); err != nil || reflect.DeepEqual(r, before) {
		return err
	}
	return s.writeJSON(dataFile, r)
}

// made returns the record without the databases that have yet to be made.
func (r dataRecord) made() holdings.Record {
	made := holdings.Record{Held: slices.Clone(r.Held), Removed: r.Removed}
	for i, l := range made.Held {
		if slices.Contains(r.Pending, l.Component) {
			made.Held[i].Database = ""
		}
	}
	return made
}

// NeverStarted names the apps that have yet to run here, as when an image cannot be pulled, and so have no data.
func (s State) NeverStarted(g *plan.Graph) (apps []string, err error) {
	record, err := s.dataRecord()
	if err != nil || len(record.Running) == 0 {
		return nil, err
	}
	for _, c := range g.Components() {
		hasData := slices.ContainsFunc(holdings.Of(record.made().All(), c.Name), holdings.Location.HasData)
		if c.App && !hasData && !slices.Contains(record.Running, c.Name) {
			apps = append(apps, c.Name)
		}
	}
	return apps, nil
}

// hasFolder reports whether a volume with that folder has been made.
func (r dataRecord) hasFolder(folder string) bool {
	return slices.ContainsFunc(r.All(), func(l holdings.Location) bool { return slices.Contains(foldersOf(l), folder) })
}

// folderOf returns the place of a component's volume, relative to the state folder.
func folderOf(component string, volume holdings.Volume) string {
	if folder, isFolder := plan.OwnedFolder(component); isFolder {
		return filepath.Join(foldersDir, folder)
	}
	if volume.Kind == holdings.OnRemote {
		return filepath.Join(remotesDir, volume.Place, component, volume.Name)
	}
	return filepath.Join(dataDir, component, volume.Name)
}

func foldersOf(l holdings.Location) (folders []string) {
	for _, key := range keysInState(l) {
		folders = append(folders, folderOf(l.Component, holdings.ParseVolume(key)))
	}
	return folders
}

// recordedVolume returns a volume as the record has it. One of the node's has a stand-in here, in the same place as a
// volume with a size. A scratch volume, a remote's root, a file and a socket are not recorded, and a shared folder has
// a location of its own.
func recordedVolume(volume plan.Volume) (recorded holdings.Volume, isKept bool) {
	recorded = holdings.Volume{Name: volume.Name}
	if volume.Remote != "" {
		recorded.Kind, recorded.Place = holdings.OnRemote, volume.Remote
	}
	return recorded, !volume.Scratch && !volume.Whole && volume.Folder == "" && volume.HostKind == ""
}

// dataLocations says what data croft.yaml gives each component, whether or not it is chosen, or can run here, and each
// shared folder. In the place of its mount, a volume has the node's path that it stands in for, if any.
func dataLocations(g *plan.Graph) (locations []holdings.Location) {
	for _, c := range g.Declared() {
		if c.Off {
			locations = append(locations, holdings.Location{Component: c.Name, Absent: true})
			continue
		}
		l := holdings.Location{Component: c.Name, App: c.App, Volumes: map[string]string{}}
		if c.Database != nil {
			l.Database = c.DatabaseName()
		}
		for _, volume := range c.Volumes {
			onlyReadsNode := volume.Host != "" && !c.App
			if place, isPlace := recordedPlace(g.Site, c, volume); isPlace {
				l.Volumes[place.Key()] = ""
			} else if recorded, isKept := recordedVolume(volume); isKept && !onlyReadsNode {
				l.Volumes[recorded.Key()] = cleanHost(volume)
			} else if volume.HostKind != "" {
				l.NoData = append(l.NoData, recorded)
			}
		}
		locations = append(locations, l)
	}
	for _, folder := range g.Site.Folders {
		locations = append(locations, folderLocation(g.Site, folder))
	}
	return locations
}

func cleanHost(volume plan.Volume) string {
	if volume.Host == "" {
		return ""
	}
	return path.Clean(volume.Host)
}
