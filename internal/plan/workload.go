package plan

import (
	"maps"
	"regexp"
	"slices"
	"time"
)

// A Workload is one program of a component: one that keeps running, or a job.
type Workload struct {
	// Name is empty for the main workload, which goes by its component's name.
	Name string
	// Schedule is set for a job. It is a line of cron, in the site's time zone. No two runs of a job overlap.
	Schedule string
	// Timeout ends a job's run that takes longer. Zero means never.
	Timeout time.Duration
	Program Program
	// Command replaces the program's own entry point.
	Command []Text
	Args    []Text
	Env     map[string]Text
	Files   []File
	// Dir is the working directory. Empty leaves it to the image or the target.
	Dir Text
	// Mounts lists the volumes of the component that this workload can use.
	Mounts []Mount
	// Init runs before every start.
	Init []Step
	// Setup runs once the program answers, and the workload is ready only afterwards. When nothing else has changed,
	// a changed Setup runs again without a restart.
	Setup []Step
	// Ready replaces the component's Health as the test of readiness.
	Ready *Probe
	// Start is how long the program may take to become ready. Zero leaves it to the target.
	Start time.Duration
	// Stop asks the program to finish, and Abort ends it at once. The defaults are TERM and KILL.
	Stop, Abort Signal
	// CallsRoutes marks a workload that opens the platform's routes by hostname, and so must be able to resolve
	// those names and trust their certificates.
	CallsRoutes bool
	// User is the uid in a container. Nil leaves it to the image.
	User *int64
	// Group is the gid that goes with User. Nil means the same number.
	Group *int64
	// ExtraGroups lists more gids, as the node knows them.
	ExtraGroups []int64
	// Capabilities lists what a container gets besides the usual ones, without the prefix CAP_.
	Capabilities []string
	Devices      []Device
	// HostNetwork gives an app's container the network of its node, on all of whose addresses it may listen.
	HostNetwork bool
	// Shm is the size of a container's /dev/shm, in Kubernetes' notation. Empty leaves it to the target.
	Shm string
	// Resources is what a workload with a name may use. The main one has its component's.
	Resources Resources
	// Rules is what it may do with the Kubernetes API, in every namespace.
	Rules []Rule
	// SeesProcesses lets it see all of its node's processes.
	SeesProcesses bool
	// OwnVariables marks files with a ${NAME} syntax of their own, which nothing else may substitute. They can hold
	// no reference to the domain, an address or a secret.
	OwnVariables bool
}

// IsJob reports whether w runs to completion on a schedule.
func (w *Workload) IsJob() bool { return w.Schedule != "" }

// A Device is a device of the node, or a folder of them, and the path at which a container sees it.
type Device struct {
	Host, Path string
}

var deviceFolders = regexp.MustCompile(`^/dev/(` +
	`accel|bsg|bus|cpu|disk|dma_heap|dri|dvb|hugepages|infiniband|input|mapper|net|nvidia-caps|` +
	`serial|snd|usb|v4l|vfio|bus/usb(/[0-9]+)?|cpu/[0-9]+|dvb/adapter[0-9]+|[^/]+/by-[a-z]+)$`)

// IsFolder reports whether Host is one of the folders that Linux and udev make in /dev. No target can look at the node.
func (d Device) IsFolder() bool { return deviceFolders.MatchString(d.Host) }

// A Mount gives a workload one of its component's volumes.
type Mount struct {
	// Volume is the name of the volume.
	Volume string
	// Path is where a container sees the volume. A process sees it wherever the target keeps it, and needs no path.
	Path     string
	ReadOnly bool
}

// A Rule allows verbs on resources of one API group.
type Rule struct {
	Group            string
	Resources, Verbs []string
}

// A Step is a command that runs to completion, with its workload's environment.
type Step struct {
	Command []Text
	Stdin   Text
}

// A Probe passes when its endpoint answers and then its command, if any, succeeds.
type Probe struct {
	Endpoint
	Command []Text
}

// Signal is a signal's name, such as SIGINT.
type Signal string

// FileNames lists the names of the workload's files.
func (w *Workload) FileNames() []string {
	var names []string
	for _, file := range w.Files {
		names = append(names, file.Name)
	}
	return names
}

// Mount returns the workload's mount of the volume with a name.
func (w *Workload) Mount(volume string) (Mount, bool) {
	i := slices.IndexFunc(w.Mounts, func(m Mount) bool { return m.Volume == volume })
	if i < 0 {
		return Mount{}, false
	}
	return w.Mounts[i], true
}

func (w *Workload) texts() []Text {
	texts := slices.Concat(w.Command, w.Args, []Text{w.Dir})
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		texts = append(texts, w.Env[name])
	}
	for _, file := range w.Files {
		texts = append(texts, file.Content)
	}
	for _, step := range slices.Concat(w.Init, w.Setup) {
		texts = append(append(texts, step.Command...), step.Stdin)
	}
	if w.Ready != nil {
		texts = append(texts, w.Ready.Command...)
	}
	return texts
}

// WorkloadName is how people and targets name one of c's workloads: "wiki" for the main one, and "wiki.db" for
// another. No component's name has a dot, so the name is unique in the platform.
func (c *Component) WorkloadName(workload string) string {
	if workload == "" {
		return c.Name
	}
	return c.Name + "." + workload
}
