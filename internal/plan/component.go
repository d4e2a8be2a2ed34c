package plan

// A Definition is a component and how to build it for each target. A platform component and a user's app are both
// one of these.
type Definition struct {
	Component
	// Local and Cluster are usually the same function. One is nil where the component is absent.
	Local, Cluster Build
	// WhyNotLocal tells the user why an app has no Local.
	WhyNotLocal string

	// The rest are the component's own rules for croft.yaml. Each may be nil. One that is set is called even if the
	// component is absent or turned off.

	// CheckCluster reports the mistakes that matter only to a cluster, and CheckServer those that stop croft serve.
	CheckCluster, CheckServer func(Report)
	// Warn reports what is less safe than it looks, on either target.
	Warn func(*Graph, Report)
	// WarnLocal reports what croft up or croft serve leaves undone. The graph has its site.
	WarnLocal func(*Graph, Report)
	// Gaps reports the protection that a cluster lacks, such as data that no backup covers.
	Gaps func(*Graph, Report)
}

// Report takes a message about a place in croft.yaml, which is given as the keys that lead to it.
type Report func(at []string, message string)

// Build is the second pass: it makes a component's body from the whole graph.
type Build func(*Graph) (Body, error)

// A Component is what the first pass declares: what something offers and what it needs.
type Component struct {
	Name string
	// Title and Summary are for people.
	Title, Summary string
	// Namespace defaults to Name.
	Namespace string
	Node      string
	// EveryNode runs it on all nodes, and not only on Node.
	EveryNode bool
	// Alone forbids two instances at once, even while one replaces the other.
	Alone bool
	// App marks one of the user's apps.
	App bool
	// Optional lets the platform run without this component when its program cannot be had.
	Optional bool
	// Off marks a component that croft.yaml turns off. It stays in the graph so that errors can name it.
	Off bool
	// Watcher marks a component that records the health of the others. It starts after them and stops before
	// them, without depending on any, so that the platform's own start is not recorded as an outage.
	Watcher bool
	// Privileged marks a component whose chart runs pods that need the node itself.
	Privileged bool
	Role       Role
	// Ports begins with those of the main workload, whose first is the one that ((apps.NAME.url)) means.
	Ports []Port
	// Service is set when the Service for the main port is a chart's or an operator's, or cannot have the
	// component's name.
	Service *Service
	// ServiceWorkloads names its workloads that keep running beside the main one.
	ServiceWorkloads []string
	Route            *Route
	Volumes          []Volume
	// OnlyJobs marks an app in which nothing keeps running.
	OnlyJobs bool
	// Consistency has an entry for each workload that says how backups get a consistent copy of its data.
	Consistency []Consistency
	Secrets     []Secret
	Database    *Database
	Client      *OIDCClient
	// Issuer is set for the identity provider.
	Issuer *Issuer
	// Directory is set for an identity provider that bootstrap has to provision.
	Directory *Directory
	// Health is how the others can tell that this component works.
	Health *Endpoint
	// Metrics is where it serves Prometheus metrics.
	Metrics *Endpoint
	// Calls names the components that it calls without any reference saying so.
	Calls []string
	// Needs lists the roles whose components must be ready before it starts. Its database's server is implied.
	Needs     []Role
	Resources Resources
	// Version replaces the tag of its pinned programs' images in a cluster.
	Version string
	// Patches holds the user's changes to its objects in a cluster.
	Patches []Patch
}

// Linked reports whether c has a page that people want a link to.
func (c *Component) Linked() bool {
	return c.Route != nil && (c.App || c.Summary != "")
}

// A Service is a Kubernetes Service, and its port that leads to the main one.
type Service struct {
	Name string
	Port int
}

// An Endpoint is an HTTP path on one of a component's ports or, with no Path, just the port.
type Endpoint struct {
	Port, Path string
}

// A Volume is a folder of a component's data. A workload that uses it has a [Mount].
type Volume struct {
	Name string
	// At most one of Size, Remote, Host, NFS and Scratch is set. NFS is SERVER:/PATH.
	Size, Remote, Host, NFS string
	Scratch                 bool
	// HostKind says what is at Host.
	HostKind HostKind
	// Folder names the [SharedFolder] that Host or NFS comes from. The component does not own what is there.
	Folder string
	// Whole mounts a remote at its root, where otherwise the volume is a folder of its own there.
	Whole bool
	// Marker is set for the database server. It is a file in the volume without which the data counts as lost.
	Marker string
	// Owner is the uid of all that writes to it in a container. It is nil if that is not known, or is several.
	Owner *int64
	// Writers names the workloads of an app that keep running and may write to it.
	Writers []string
	Backup  bool
	// Exclude lists what a backup leaves out.
	Exclude []string
}

// HostKind is a kind of thing at a path of a node. The zero value is a folder.
type HostKind string

// The other kinds.
const (
	HostFile   HostKind = "file"
	HostSocket HostKind = "socket"
)

// An Issuer holds the paths of an identity provider's endpoints, for a client that does not discover them.
type Issuer struct {
	Authorize, Token, UserInfo, Keys string
}

// An OIDCClient is a component's registration with the identity provider.
type OIDCClient struct {
	// Callbacks holds paths on the component's own route, and whole URLs.
	Callbacks []string
	// WithoutPKCE marks a client that cannot use PKCE. Only a rehearsal admits one.
	WithoutPKCE bool
}
