package plan

import (
	"cmp"
	"slices"
)

// A Site is where a platform stands: what a target has to know besides the components.
type Site struct {
	// Domain and Internal make the hostnames: NAME.Domain on the edge, and NAME.Internal.Domain inside. Each is
	// literal, or is one reference to a supplied secret. In a rehearsal both are literal.
	Domain, Internal Text
	// Nodes is sorted by name.
	Nodes []Node
	Mesh  MeshNetwork
	// Ingress says how clients reach the ingresses. It is zero in a rehearsal, where each has a port of loopback.
	Ingress Ingress
	// PrivateCA is set if the platform's certificates come from an authority of its own, which callers have to be
	// told to trust.
	PrivateCA bool
	// Authority is what issues a cluster's certificates.
	Authority CertificateAuthority
	// Git is nil if the site names no repository for a cluster to follow.
	Git *Git
	// Remotes is sorted by name.
	Remotes []Remote
	// Folders is sorted by name.
	Folders []SharedFolder
	// Registries is sorted by host.
	Registries []Registry
	// Timezone is the IANA name of the zone of every schedule. Empty means UTC.
	Timezone string
	// Backup is nil if the site names no repository for its snapshots, as in a rehearsal.
	Backup *BackupRepository
	// Receivers says where alerts are sent. It is zero in a rehearsal.
	Receivers Receivers
	// Locales holds the locale of each database that is known to exist, by the database's name. It is "" for one that
	// was made with none. A target that can ask its server leaves this empty.
	Locales map[string]string
	// Retention says how many snapshots the backups keep.
	Retention Retention
	// Rehearsal marks a platform that runs on loopback and has nothing of production, as under croft up.
	Rehearsal bool
	// Served marks a platform that croft serve runs, for real, on its only node. Its domain and addresses are literal.
	Served bool
}

// A Node is one machine. Each of its addresses is literal, or is one reference to a supplied secret.
type Node struct {
	Name string
	// Mesh is its address on the private network between the nodes. With NoMesh it is the [Node.EdgeAddress].
	Mesh Text
	// NoMesh marks a sole node that has no such network, so that Mesh may be an address on the internet.
	NoMesh bool
	// Public is its address on the internet, if it has one, and Bind the local address that NAT forwards that to.
	Public, Bind Text
	// Server marks the node that runs the cluster's control plane, and Ingress the one that runs both ingresses.
	Server, Ingress bool
}

// EdgeAddress returns the node's own address at which connections from the internet arrive.
func (n Node) EdgeAddress() Text { return cmp.Or(n.Bind, n.Public, n.Mesh) }

// MeshNetwork is the private network between the nodes. Either field may be unknown.
type MeshNetwork struct {
	// Interface is its network interface on every node.
	Interface string
	// Port is its own port, which a firewall has to leave open.
	Port int
}

// Git is the repository that a cluster follows.
type Git struct {
	URL, Branch string
	// Token is empty, or is one reference to the supplied secret that can read the repository.
	Token Text
}

// A Remote is encrypted storage outside the platform, on which volumes can lie.
type Remote struct {
	Name, Type string
	// LocationSettings holds the settings that say where its files are.
	LocationSettings []string
	// Password and Salt refer to the secrets that its files are encrypted with. They are empty if croft makes those.
	Password, Salt Text
}

// A SharedFolder is a folder outside the platform that several apps may mount. Its files keep their ids.
type SharedFolder struct {
	Name string
	// Exactly one of Host, a path of Node, and NFS, which is SERVER:/PATH, is set.
	Host, NFS string
	// Node has the Host folder, or mounts the NFS one to back it up.
	Node   string
	Backup bool
	// Exclude lists what a backup leaves out.
	Exclude []string
}

// A Registry is the login for the images whose names start with a host.
type Registry struct {
	Host           string
	User, Password Text
}

// Retention is how many snapshots of each age are kept.
type Retention struct {
	Daily, Weekly, Monthly int
}

// ServerNode returns the node that runs the cluster's control plane.
func (s Site) ServerNode() Node { return s.findNode(func(n Node) bool { return n.Server }) }

// IngressNode returns the node that runs both ingresses.
func (s Site) IngressNode() Node { return s.findNode(func(n Node) bool { return n.Ingress }) }

func (s Site) findNode(matches func(Node) bool) Node {
	if i := slices.IndexFunc(s.Nodes, matches); i >= 0 {
		return s.Nodes[i]
	}
	return Node{}
}
