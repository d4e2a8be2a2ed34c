package local

import (
	"cmp"
	"slices"

	"github.com/croft/croft/internal/plan"
)

// Keeping returns the demands of a server that passes from a former config to that of d, and may yet stay with the
// former. Where both have a use for one port or one app's name, d decides, since its apps have to become ready.
func (d Demands) Keeping(former Demands) Demands {
	both := d
	both.LowestPort = min(d.LowestPort, former.LowestPort)
	both.Exports = slices.Concat(d.Exports, slices.DeleteFunc(slices.Clone(former.Exports), func(export Export) bool {
		return slices.Contains(d.Exports, export)
	}))

	both.Paths = slices.Clone(d.Paths)
	for _, path := range former.Paths {
		both.addVolume(plan.Volume{Host: path.Path, HostKind: path.Kind}, path.Written)
	}
	slices.SortFunc(both.Paths, func(a, b HostPath) int { return cmp.Compare(a.Path, b.Path) })

	both.Ports = slices.Concat(d.Ports, slices.DeleteFunc(slices.Clone(former.Ports), func(port PublishedPort) bool {
		return d.usesPort(port.Socket)
	}))
	both.HostNetwork = slices.Clone(d.HostNetwork)
	for _, app := range former.HostNetwork {
		if !slices.ContainsFunc(d.HostNetwork, func(other HostNetworkApp) bool { return other.Name == app.Name }) {
			app.Listens = slices.DeleteFunc(slices.Clone(app.Listens), d.usesPort)
			both.HostNetwork = append(both.HostNetwork, app)
		}
	}
	return both
}

// usesPort reports whether an app publishes a port of the machine, or listens on it with the host's network.
func (d Demands) usesPort(socket plan.Socket) bool {
	isSame := func(other plan.Socket) bool { return other.String() == socket.String() }
	return slices.ContainsFunc(d.Ports, func(port PublishedPort) bool { return isSame(port.Socket) }) ||
		slices.ContainsFunc(d.HostNetwork, func(app HostNetworkApp) bool {
			return slices.ContainsFunc(app.Listens, isSame)
		})
}
