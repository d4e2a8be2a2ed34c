package tree

import (
	"strings"

	"github.com/croft/croft/internal/tree/checkout"
)

// Holdings says where each component keeps data.
func (c Cluster) Holdings() []checkout.Holding {
	var holdings []checkout.Holding
	for _, unit := range c.Plan.Units {
		holding := checkout.Holding{Component: unit.Name, Node: unit.Node, Volumes: map[string]string{}}
		for _, volume := range unit.Volumes {
			switch {
			case volume.Size != "":
				holding.Volumes[volume.Name] = volume.Path
			case volume.Host != "" && unit.App:
				holding.Volumes[volume.Name+" (a folder of the node)"] = volume.Path
			}
		}
		if unit.App && unit.Workload == nil {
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
	return holdings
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
