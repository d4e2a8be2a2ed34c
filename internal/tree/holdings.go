package tree

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/spec"
	"github.com/croft/croft/internal/tree/checkout"
)

// Holdings says where each component and each remote keeps data.
func (c Cluster) Holdings() []checkout.Holding {
	var holdings []checkout.Holding
	for _, unit := range c.Plan.Units {
		holding := checkout.Holding{Component: unit.Name, Node: unit.Node, Volumes: map[string]string{}}
		for _, volume := range unit.Volumes {
			mountPath := mountPath(unit, unit.Main(), volume.Name)
			switch {
			case volume.Size != "":
				holding.Volumes[volume.Name] = mountPath
			case volume.Host != "" && unit.App:
				holding.Volumes[volume.Name+" (a folder of the node)"] = mountPath
			case volume.Whole:
				// Together they can take the place of a volume on the node.
				holding.Volumes["(the roots of the remotes)"] = path.Dir(mountPath)
			case volume.Remote != "":
				// What has not been uploaded yet is on the node.
				holding.Volumes[volume.Name+" (on the remote "+volume.Remote+", and in a cache)"] = mountPath
			}
		}
		if unit.Package != nil {
			holding.Volumes["(any that its chart or manifests make)"] = "*"
		}
		if unit.Database != nil {
			holding.Database = unit.DatabaseName()
		}
		switch app := c.Spec.Apps[unit.Name]; {
		case app.Chart != nil:
			holding.Source = app.Chart.Name
		case app.Image != "":
			holding.Source = imageName(app.Image)
		default:
			holding.Source = app.Manifests
		}
		holdings = append(holdings, holding)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Spec.Remotes)) {
		holdings = append(holdings, remoteHolding(name, c.Spec.Remotes[name]))
	}
	return holdings
}

// remoteHolding has only digests, since a host or a bucket may be named after the domain. That of the keys covers the
// references to them, and no value.
func remoteHolding(name string, remote spec.Remote) checkout.Holding {
	digest := func(words ...string) string { return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%q", words))) }
	return checkout.Holding{
		Component: "remotes." + name,
		Source:    remote.Type + "-" + digest(remote.Place()...),
		Keys:      digest(string(remote.Password), string(remote.Salt)),
	}
}

// imageName leaves out the version, and the registry, whose name may hold the domain.
func imageName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if registry, rest, found := strings.Cut(image, "/"); found && strings.ContainsAny(registry, ".:") {
		image = rest
	}
	name, _, _ := strings.Cut(image, ":")
	return name
}
