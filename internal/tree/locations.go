package tree

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"

	"github.com/croft/croft/internal/imagename"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/tree/checkout"
)

// DataLocations says where each component and each remote has data.
func (c Cluster) DataLocations() []checkout.DataLocation {
	var locations []checkout.DataLocation
	for _, unit := range c.Plan.Units {
		locations = append(locations, unitLocation(unit))
	}
	for _, remote := range c.Plan.Site.Remotes {
		locations = append(locations, remoteLocation(remote))
	}
	return locations
}

func unitLocation(unit plan.Unit) checkout.DataLocation {
	volumes := map[string]string{}
	for _, volume := range unit.Volumes {
		mounted := firstMountPath(unit, volume.Name)
		switch {
		case volume.Size != "":
			volumes[volume.Name] = mounted
		case volume.Host != "" && unit.App:
			volumes[volume.Name+" (a folder of the node)"] = mounted
		case volume.Whole:
			// Together they can take the place of a volume on the node.
			volumes["(the roots of the remotes)"] = path.Dir(mounted)
		case volume.Remote != "":
			// What has not been uploaded yet is on the node.
			volumes[volume.Name+" (on the remote "+volume.Remote+", and in a cache)"] = mounted
		}
	}
	location := checkout.DataLocation{Component: unit.Name, Node: unit.Node, Volumes: volumes}
	if unit.Database != nil {
		location.Database = unit.DatabaseName()
	}
	if unit.Package != nil {
		volumes["(any that its chart or manifests make)"] = "*"
		location.Source = cmp.Or(unit.Package.Chart, unit.Package.Manifests)
	} else if w := unit.Main(); w != nil {
		// This leaves out the version, and the registry, whose name may hold the domain.
		location.Source = imagename.Split(w.Program.Image).Path()
	}
	return location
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
func remoteLocation(remote plan.Remote) checkout.DataLocation {
	digest := func(words ...string) string { return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", words))) }
	return checkout.DataLocation{
		Component: "remotes." + remote.Name,
		Source:    remote.Type + "-" + digest(remote.LocationSettings...),
		Keys:      digest(string(remote.Password), string(remote.Salt)),
	}
}
