package tree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/croft/croft/internal/holdings"
	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
)

// BackupsLocation is the name under which the record has the place of the backups.
const BackupsLocation = "backup.repository"

// DataLocations says where each component, remote and shared folder has data.
func (c Cluster) DataLocations() []holdings.Location {
	var locations []holdings.Location
	for _, unit := range c.Plan.Units {
		location := unitLocation(unit)
		if unit.Database != nil {
			location.Locale = c.Plan.DatabaseLocale(unit.Component)
		}
		locations = append(locations, location)
	}
	for _, component := range c.Plan.Declared() {
		if !c.Plan.Has(component.Name) {
			absent := holdings.Location{Component: component.Name, App: component.App, Absent: true}
			locations = append(locations, absent)
		}
	}
	for _, remote := range c.Plan.Site.Remotes {
		locations = append(locations, remoteLocation(remote))
	}
	for _, folder := range c.Plan.Site.Folders {
		locations = append(locations, folderLocation(folder))
	}
	if backups := c.Plan.Site.Backup; backups != nil {
		locations = append(locations, holdings.Location{Component: BackupsLocation, Source: digest(backups.Place())})
	}
	return holdings.MarkKeys(locations, c.Plan)
}

// digest stands in the record for what must not be there in the clear, such as a host that is named after the domain.
func digest(words ...string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", words)))
}

func unitLocation(unit plan.Unit) holdings.Location {
	volumes := map[string]string{}
	var noData []holdings.Volume
	for _, volume := range unit.Volumes {
		mounted := firstMountPath(unit, volume.Name)
		switch {
		case volume.Size != "":
			volumes[volume.Name] = mounted
		case volume.Folder != "":
			volumes[holdings.Volume{Name: volume.Name, Kind: holdings.Shared, Place: volume.Folder}.Key()] = mounted
		case volume.HostKind != "":
			noData = append(noData, onHost(volume.Name, volume.Host))
		case volume.Host != "" && unit.App:
			volumes[onHost(volume.Name, volume.Host).Key()] = mounted
		case volume.Whole:
			// Together they can take the place of a volume on the node.
			volumes[holdings.Volume{Kind: holdings.RemoteRoots}.Key()] = path.Dir(mounted)
		case volume.Remote != "":
			// What has not been uploaded yet is on the node.
			volumes[holdings.Volume{Name: volume.Name, Kind: holdings.OnRemote, Place: volume.Remote}.Key()] = mounted
		}
	}
	location := holdings.Location{
		Component: unit.Name, Node: unit.Node, Volumes: volumes, App: unit.App, NoData: noData,
	}
	if unit.Database != nil {
		location.Database = unit.DatabaseName()
	}
	if unit.Package != nil {
		volumes[holdings.Volume{Kind: holdings.Packaged}.Key()] = "*"
		location.Source = cmp.Or(unit.Package.Chart, unit.Package.Manifests)
	} else if w := unit.Main(); w != nil {
		// This leaves out the version, and the registry, whose name may hold the domain.
		location.Source = imagename.Split(w.Program.Image).Path()
	}
	return location
}

func onHost(name, folder string) holdings.Volume {
	return holdings.Volume{Name: name, Kind: holdings.OnHost, Place: path.Clean(folder)}
}

// folderLocation gives an export no node, since the one that backs it up has none of its files.
func folderLocation(folder plan.SharedFolder) holdings.Location {
	node, place := folder.Node, onHost(folder.Name, folder.Host)
	if folder.NFS != "" {
		node, place = "", holdings.Volume{Name: folder.Name, Kind: holdings.OnExport, Place: path.Clean(folder.NFS)}
	}
	return holdings.Location{
		Component: plan.FolderOwnerName(folder.Name), Node: node, Volumes: map[string]string{place.Key(): ""},
	}
}

// firstMountPath returns where a volume is in the first of the unit's workloads that mounts it, or else in its package.
func firstMountPath(unit plan.Unit, volume string) string {
	for _, w := range unit.Workloads {
		if mount, ok := w.Mount(volume); ok {
			return mount.Path
		}
	}
	return mountPath(unit, nil, volume)
}

// remoteLocation has only digests, since a host or a bucket may be named after the domain. That of the keys covers the
// references to them, and no value.
func remoteLocation(remote plan.Remote) holdings.Location {
	return holdings.Location{
		Component: "remotes." + remote.Name,
		Source:    remote.Type + "-" + digest(remote.LocationSettings...),
		Keys:      digest(string(remote.Password), string(remote.Salt)),
	}
}
