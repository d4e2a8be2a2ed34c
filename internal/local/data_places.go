package local

import (
	"maps"
	"path"
	"slices"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/plan"
)

// A server records its places as a cluster does, so an edit that would part an app from one is refused. But none is
// ever lost, or erased: its containers wait for one that is not there.

// recordedPlace returns how a server's record has a volume that is a folder outside the state.
func recordedPlace(site plan.Site, c *plan.Component, volume plan.Volume) (recorded holdings.Volume, isPlace bool) {
	recorded = holdings.Volume{Name: volume.Name, Kind: holdings.OnHost, Place: cleanHost(volume)}
	if volume.Folder != "" && !c.IsFolderOwner() {
		recorded.Kind, recorded.Place = holdings.Shared, volume.Folder
	} else if volume.NFS != "" {
		recorded.Kind, recorded.Place = holdings.OnExport, path.Clean(volume.NFS)
	}
	return recorded, placeOf(site, volume) != "" && volume.HostKind == "" && (c.App || c.IsFolderOwner())
}

// keysInState lists those of a location's volumes that are in the state folder.
func keysInState(l holdings.Location) []string {
	return slices.DeleteFunc(l.VolumeKeys(), func(key string) bool {
		kind := holdings.ParseVolume(key).Kind
		return kind != holdings.Own && kind != holdings.OnRemote
	})
}

// dropUnseenPlaces takes out of a location the places that have never been there, such as a mistyped one.
func (m *machine) dropUnseenPlaces(l *holdings.Location, r dataRecord) {
	c := m.wanted.DataOwner(l.Component)
	if c == nil {
		return
	}
	for _, volume := range c.Volumes {
		recorded, isPlace := recordedPlace(m.wanted.Site, c, volume)
		place := placeOnMachine(volume)
		found, answers := m.places[place]
		_, wasSeen := r.Disks[place]
		if isThere := answers && whyAbsent(place, "", found, "") == nil; isPlace && !wasSeen && !isThere {
			delete(l.Volumes, recorded.Key())
		}
	}
}

// disksInUse returns those of a record's disks that croft.yaml still has a folder on.
func (m *machine) disksInUse(r dataRecord) map[string]string {
	disks, places := maps.Clone(r.Disks), m.allPlaces()
	maps.DeleteFunc(disks, func(place, _ string) bool { return !slices.Contains(places, place) })
	return disks
}
