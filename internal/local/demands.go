package local

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
	"github.com/croft/croft/internal/programs/imagelock"
)

// Demands is what a served plan asks of its machine. croft serve --install turns it into system files.
//
// In each of /etc/subuid and /etc/subgid, the account gets the line ACCOUNT:[podman.FirstServerID]:[podman.ServerIDs],
// and a line ACCOUNT:ID:1 for each id of IDs. Lines with a single id lend nothing, so adding one, anywhere, shifts no
// other id. They stay until the server is uninstalled, since files in its volumes may have those owners. No container
// can have the account's own uid or gid, so those should be numbers that no image uses: not 999, say.
//
// The firewall has to:
//   - let only root and the account connect to, or answer from, [ServerPorts] on loopback;
//   - let only them, and each HostNetwork app's Users, reach that app's Subnet of [HostNetworkSubnets] and its Listens;
//   - let those apps call each other in their Subnets, and keep even the account from their Listens outside loopback;
//   - admit clients to each of Ports by its exposure, and drop what comes to one of them from a loopback address;
//   - and then be described in [FirewallFile].
type Demands struct {
	// IDs are the machine's users and groups that containers must have as themselves.
	IDs     podman.Kept
	Exports []Export
	// Paths lists the machine's folders, files and sockets that containers mount or backups read, without the Exports.
	// Any may be missing, or appear later.
	Paths []HostPath
	// Repository is the folder of the backups, if they go to one. It is among the Paths, and has to be the account's.
	// It may be on a disk that is not mounted, so its parents must not be made.
	Repository string
	// Devices lists the devices, and the folders of them.
	Devices []string
	// Ports lists the apps' published ports. The ingresses' are in the plan.
	Ports []PublishedPort
	// LowestPort is the lowest that anything of the server's binds on the machine, the ingresses included.
	LowestPort  int
	HostNetwork []HostNetworkApp
}

// ServerPorts are those of 127.0.0.1 on which a server's programs listen. A rehearsal's lie above.
var ServerPorts = podman.Range{First: 20000, Last: firstBackendPort - 1}

// HostNetworkSubnets is the part of loopback from which each app with the host's network gets a Subnet.
var HostNetworkSubnets = netip.MustParsePrefix("127.77.0.0/16")

// ExportsDir holds the mount points of NFS exports. It is outside every state, so that no purge descends into one.
const ExportsDir = "/mnt/croft"

// An Export is a folder of an NFS server.
type Export struct {
	// Source is SERVER:/PATH.
	Source     string
	MountPoint string
}

// A HostPath is something of the machine's that croft.yaml names.
type HostPath struct {
	Path string
	Kind plan.HostKind
	// Written is set if a container or a restore may write there.
	Written bool
}

// A PublishedPort is one at which clients outside the platform reach an app.
type PublishedPort struct {
	App string `json:"app"`
	plan.Socket
	// Exposure is Internal or Edge. At a shared address, an internal port is only for [plan.Ingress.Private].
	Exposure plan.Exposure `json:"exposure"`
	// Addresses lists the node's own at which it answers. An app with the host's network binds what it likes.
	Addresses     []netip.Addr `json:"addresses"`
	OnHostNetwork bool         `json:"onHostNetwork,omitempty"`
}

// A HostNetworkApp is an app of which a container has the machine's own network.
type HostNetworkApp struct {
	Name string `json:"name"`
	// Users lists the machine's uids that its containers can have. Only [State.Demands] knows them.
	Users []podman.Range `json:"users"`
	// Subnet is where the daemon offers it the ports that it may call, and no others. So the firewall needs no port
	// numbers, and no change when the app's calls do.
	Subnet netip.Prefix `json:"subnet"`
	// Listens lists its ports that are not published, which the ingress and its callers reach as the account.
	Listens []plan.Socket `json:"listens,omitempty"`
}

// DemandsOf returns what can be known from a served plan alone.
func DemandsOf(p *plan.Plan) Demands {
	d := Demands{LowestPort: ServerPorts.First, HostNetwork: hostNetworkApps(p)}
	if d.Repository = RepositoryFolder(p.Site); d.Repository != "" {
		d.addVolume(plan.Volume{Host: d.Repository}, true)
	}
	for _, folder := range p.Site.Folders {
		if folder.Backup {
			d.addVolume(folder.Owner().Volumes[0], true)
		}
	}
	for _, unit := range p.Units {
		for _, port := range unit.Ports {
			if port.Network == plan.Mesh || port.Network == plan.Public {
				d.LowestPort = min(d.LowestPort, port.Number)
			}
		}
		if unit.App {
			d.addApp(p, unit)
		}
	}
	slices.Sort(d.Devices)
	d.Devices = slices.Compact(d.Devices)
	slices.SortFunc(d.Paths, func(a, b HostPath) int { return cmp.Compare(a.Path, b.Path) })
	slices.SortFunc(d.Exports, func(a, b Export) int { return cmp.Compare(a.Source, b.Source) })
	return d
}

// Demands completes [DemandsOf] for an installed server, with the users of the images that have been pulled, and the
// ids that its apps have or are about to get. It changes nothing, and needs no state yet.
func (s State) Demands(p *plan.Plan, lock imagelock.Lock) (Demands, error) {
	d := DemandsOf(p)
	blocks, err := s.idBlocks()
	if err != nil {
		return d, err
	}
	imageUser := func(name string) podman.User {
		image, _ := s.imageStore(account{}).Find(lock.Apply(name)) // one that is not there yet asks for nothing
		return image.User
	}
	ids := podman.InstalledIDs(podman.User{})
	for _, unit := range p.Units {
		if !slices.ContainsFunc(unit.Workloads, func(w plan.Workload) bool { return isContainer(&w) }) {
			continue
		}
		block, holders, err := blocks.choose(ids, p.Graph, unit.Component)
		if err != nil {
			return d, fmt.Errorf("%s: %w", unit.Name, err)
		}
		blocks.give(block, holders)
		block.Kept = idsOfLinkedApps(p, unit, imageUser)
		d.IDs = d.IDs.With(block.Kept)
		for i, app := range d.HostNetwork {
			if app.Name == unit.Name {
				d.HostNetwork[i].Users = ids.UsersOf(block)
			}
		}
	}
	return d, nil
}

func (d *Demands) addApp(p *plan.Plan, unit plan.Unit) {
	d.IDs = d.IDs.With(idsToKeep(unit, func(string) podman.User { return podman.User{} }))
	for _, w := range unit.Workloads {
		for _, mount := range w.Mounts {
			volume, _ := unit.Volume(mount.Volume) // the plan has checked the name
			d.addVolume(volume, !mount.ReadOnly || volume.Backup)
		}
		for _, device := range w.Devices {
			d.Devices = append(d.Devices, device.Host)
		}
		if !w.HostNetwork {
			continue
		}
		for _, port := range unit.PortsOf(w.Name) {
			d.LowestPort = min(d.LowestPort, port.Number)
		}
		for _, call := range unit.Wiring[w.Name].Reaches {
			port, _ := p.Component(call.Component).Port(call.Port) // the plan has checked the name
			d.LowestPort = min(d.LowestPort, port.Number)
		}
	}
	for _, port := range unit.Ports {
		if port.IsPublished() {
			d.Ports = append(d.Ports, publishedPortOf(p.Site, unit.Name, port))
			d.LowestPort = min(d.LowestPort, port.Publish.Number)
		}
	}
}

func (d *Demands) addVolume(volume plan.Volume, written bool) {
	place := placeOnMachine(volume)
	i := slices.IndexFunc(d.Paths, func(other HostPath) bool { return other.Path == place })
	switch {
	case volume.NFS != "":
		if !slices.ContainsFunc(d.Exports, func(other Export) bool { return other.MountPoint == place }) {
			d.Exports = append(d.Exports, Export{volume.NFS, place})
		}
	case i >= 0:
		d.Paths[i].Written = d.Paths[i].Written || written
	case place != "":
		d.Paths = append(d.Paths, HostPath{place, volume.HostKind, written})
	}
}

// placeOnMachine returns the path at which a server finds a volume, or "" for one that is in its state.
func placeOnMachine(volume plan.Volume) string {
	if volume.NFS == "" {
		return cleanHost(volume)
	}
	// It depends on the export alone, so an edit never has an app find the files of the former one there.
	source := strings.TrimSuffix(volume.NFS, "/")
	isOdd := func(r rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", r) }
	name := strings.Join(strings.FieldsFunc(strings.ToLower(path.Base(source)), isOdd), "")
	return path.Join(ExportsDir, fmt.Sprintf("%.32s_%.4x", name, sha256.Sum256([]byte(source))))
}

func publishedPortOf(site plan.Site, app string, port plan.Port) PublishedPort {
	published := PublishedPort{
		App: app, Socket: port.PublishedSocket(), Exposure: port.Publish.Exposure,
		OnHostNetwork: port.Publish.OnHostNetwork,
	}
	node := site.IngressNode()
	texts := []plan.Text{node.Mesh}
	if published.Exposure == plan.Edge {
		texts = append(texts, node.EdgeAddress())
	}
	for _, text := range slices.Compact(texts) {
		if address, err := netip.ParseAddr(string(text)); err == nil { // a served site's addresses are literal
			published.Addresses = append(published.Addresses, address)
		}
	}
	return published
}

// hostNetworkApps needs the whole plan, so that an app which cannot run moves no other's subnet.
func hostNetworkApps(p *plan.Plan) (apps []HostNetworkApp) {
	for _, unit := range p.Units {
		onHost := slices.DeleteFunc(slices.Clone(unit.Workloads), func(w plan.Workload) bool { return !w.HostNetwork })
		if !unit.App || len(onHost) == 0 {
			continue
		}
		first := HostNetworkSubnets.Addr().As4()
		first[2] = byte(len(apps) + 1)
		app := HostNetworkApp{Name: unit.Name, Subnet: netip.PrefixFrom(netip.AddrFrom4(first), 24)}
		for _, w := range onHost {
			for _, port := range unit.PortsOf(w.Name) {
				isPublished := func(other plan.Port) bool { return other.IsSameAs(port) && other.IsPublished() }
				if !slices.ContainsFunc(unit.Ports, isPublished) {
					app.Listens = append(app.Listens, port.Socket())
				}
			}
		}
		apps = append(apps, app)
	}
	return apps
}
