package podman

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/croft/croft/internal/plan"
)

// A Container is everything needed to run an image.
type Container struct {
	Name string
	// Image is the id of an image in the store.
	Image string
	// Entrypoint replaces the image's own, and its default arguments too. Args replaces only the arguments.
	Entrypoint, Args []string
	// Env holds NAME=VALUE pairs.
	Env []string
	// Dir is the working directory. Empty leaves it to the image.
	Dir string
	// IDs are the container's share of the machine's user and group ids.
	IDs Block
	// User is whom the program starts as.
	User User
	// Unprivileged takes away the usual capabilities, and any way to gain them.
	Unprivileged bool
	// SetUser runs the program as User, where otherwise the image decides.
	SetUser bool
	// Groups lists more groups that the program is in.
	Groups []int
	// Capabilities lists more that it gets, whoever its user is, without the prefix CAP_.
	Capabilities []string
	// Shm is the size of /dev/shm in bytes. Zero leaves it to Podman.
	Shm     int64
	Devices []plan.Device
	Mounts  []Mount
	Files   []File
	Ports   []Port
	// Forwards are the only ports on the machine's loopback that the container reaches.
	Forwards []Forward
	// LoopbackNames resolve to 127.0.0.1 inside the container.
	LoopbackNames []string
	// Network is the one that it shares with the rest of its app. [Client.Rewire] changes it without a restart.
	Network Network

	// The rest is for a server.

	// Address is the container's own. With one, it has a way out whatever network the machine had when it started.
	Address   netip.Addr    `json:",omitzero"`
	Published []Publication `json:",omitempty"`
	// RelayPorts are those of the machine's loopback that the engine may listen on for Forwards. Zero means any.
	RelayPorts Range `json:",omitzero"`
	// HostNetwork gives it the machine's network, and so no Ports, Forwards or Network.
	HostNetwork bool   `json:",omitempty"`
	Hosts       []Host `json:",omitempty"`
}

// FixedAtStart returns c without what can change while it runs.
func (c Container) FixedAtStart() Container {
	c.Network, c.IDs.Former, c.Mounts = Network{}, nil, slices.Clone(c.Mounts)
	for i := range c.Mounts {
		c.Mounts[i].Users = nil
	}
	return c
}

// A Network joins the containers of one app, and nothing else. Each has an address of its own there.
type Network struct {
	Name string
	// Peers lists what has names there. With none, a container does not join.
	Peers []Peer
}

// A Peer is a program that the containers on a [Network] reach by name, on its own ports.
type Peer struct {
	// Name is that of its container, if it has one, and Hostnames are what resolves to it.
	Name      string
	Hostnames []string
	// Forwards is set for a process on the machine. They make its ports appear at the peer's address.
	Forwards []Forward
}

// A User is a user id and a group id, as a container sees them.
type User struct {
	UID, GID int
}

// A Mount shows a folder of the machine's at a path in the container. It may also show a file or a socket, whose owner
// is then left as it is.
type Mount struct {
	Folder, Path string
	ReadOnly     bool
	// Users lists whom the containers that write there start as. The first is given a new volume. With none, the
	// container's own user is.
	Users []User
	// KeepsOwners marks a folder that others than the app's containers write to. Only its top is ever given away.
	KeepsOwners bool
	// Revision changes when another folder has taken the place of Folder. A running container would keep the old one.
	Revision int
	// UnlessInImage leaves the mount out if the image has something at Path.
	UnlessInImage bool
	// OnMachine marks what is the user's and not croft's, and Kind says what that is. Its owners are left alone.
	OnMachine bool          `json:",omitempty"`
	Kind      plan.HostKind `json:",omitempty"`
}

// A File is shown in the container, read-only. It is never written to a disk.
type File struct {
	Path    string
	Content []byte
}

// A Port is a port of the container that can be reached from the machine's loopback.
type Port struct {
	Protocol plan.Protocol
	Inside   int
	// Platform is for the ingress and the probes, which the container sees as 127.0.0.1.
	Platform int
	// Callers, if set, is for other apps, which the container sees as [CallerAddress].
	Callers int
}

// A Forward makes a port on the machine's loopback appear on the container's loopback.
type Forward struct {
	Protocol        plan.Protocol
	Inside, Outside int
	// AsCaller connects from [LocalCallerAddress], so that a program on the machine can tell the container from the
	// ingress.
	AsCaller bool
	// Host, with AsCaller, is another address of the machine at which Outside is.
	Host netip.Addr `json:",omitzero"`
}

// The addresses from which one app's calls reach another. The ingress connects from neither.
const (
	CallerAddress      = "169.254.3.1"
	LocalCallerAddress = "127.0.0.2"
)

const loopback = "127.0.0.1"

// ResolverFile names the name servers, on the machine and in a container.
const ResolverFile = "/etc/resolv.conf"

// Step returns a container like c that runs one command to completion, and that nothing can connect to.
func (c Container) Step(command []string) Container {
	c.Entrypoint, c.Args, c.Ports, c.Published = command, nil, nil, nil
	return c
}

// The engine keeps these for each running container, in a folder in memory.
const (
	variablesFile = "variables"
	hostsFile     = "hosts"
	programPID    = "program.pid"
	pastaPID      = "pasta.pid"
)

// home is the engine's own folder. It lies in a file system that the engine mounts over /dev/shm, which every machine
// has. What is there never reaches a disk, and has paths that the files in settings/ can spell out.
const home = "/dev/shm/croft"

func (c Container) folder() string { return filepath.Join(home, "containers", c.Name) }

func (c Container) filePath(index int) string {
	return filepath.Join(c.folder(), "file-"+strconv.Itoa(index))
}

// arguments returns Podman's arguments for starting c. They hold no variable's value and no file's content.
func (c Container) arguments(options []string) []string {
	folder := c.folder()
	args := []string{
		"run", "--name", c.Name, "--hostname", c.Name, "--pull", "never",
		"--pidfile", filepath.Join(folder, programPID),
		"--env-file", filepath.Join(folder, variablesFile),
		// The engine writes /etc/hosts itself, so that it can change it later.
		"--no-hosts",
		// A cluster does none of these either.
		"--no-healthcheck", "--image-volume", "ignore", "--passwd=false", "--systemd", "false",
	}
	_, passed := c.variables()
	for _, variable := range passed {
		name, _, _ := strings.Cut(variable, "=")
		args = append(args, "--env", name)
	}
	for _, s := range c.IDs.spansKeeping(c.IDs.Kept.Users) {
		args = append(args, "--uidmap", fmt.Sprintf("%d:%d:%d", s.Inside, s.Outside, s.Count))
	}
	for _, s := range c.IDs.spansKeeping(c.IDs.Kept.Groups) {
		args = append(args, "--gidmap", fmt.Sprintf("%d:%d:%d", s.Inside, s.Outside, s.Count))
	}
	args = append(args, c.privilegeOptions()...)
	if c.Dir != "" {
		args = append(args, "--workdir", c.Dir)
	}
	if c.Shm != 0 {
		args = append(args, "--shm-size", strconv.FormatInt(c.Shm, 10))
	}
	args = append(args, c.networkOptions()...)
	mounts := slices.Clone(c.Mounts)
	for i, file := range c.Files {
		mounts = append(mounts, Mount{Folder: c.filePath(i), Path: file.Path, ReadOnly: true})
	}
	if !slices.ContainsFunc(mounts, func(m Mount) bool { return m.Path == "/etc/hosts" }) {
		mounts = append(mounts, Mount{Folder: filepath.Join(folder, hostsFile), Path: "/etc/hosts"})
	}
	for _, mount := range mounts {
		args = append(args, "--mount", mount.option())
	}
	if len(c.Entrypoint) > 0 {
		entrypoint, _ := json.Marshal(c.Entrypoint) // strings always encode
		args = append(args, "--entrypoint", string(entrypoint))
	}
	return slices.Concat(args, options, []string{"--", c.Image}, c.Args)
}

// privilegeOptions returns the arguments that say who the program is, and what it may do.
func (c Container) privilegeOptions() (args []string) {
	if c.SetUser {
		args = append(args, "--user", fmt.Sprintf("%d:%d", c.User.UID, c.User.GID))
	}
	for _, group := range c.Groups {
		args = append(args, "--group-add", strconv.Itoa(group))
	}
	if c.Unprivileged {
		args = append(args, "--cap-drop", "all", "--security-opt", "no-new-privileges")
	}
	// For a user other than root, Podman makes these ambient.
	for _, capability := range c.Capabilities {
		args = append(args, "--cap-add", capability)
	}
	for _, device := range c.Devices {
		args = append(args, "--device", device.Host+":"+device.Path)
	}
	return args
}

// option returns the value of Podman's --mount, which is one record of comma-separated values.
func (m Mount) option() string {
	fields := []string{"type=bind", "source=" + m.Folder, "target=" + m.Path, "ro=" + strconv.FormatBool(m.ReadOnly)}
	var record strings.Builder
	_ = csv.NewWriter(&record).WriteAll([][]string{fields}) // a Builder takes every write
	return strings.TrimSuffix(record.String(), "\n")
}

// networkOptions returns the arguments that give the container its network.
func (c Container) networkOptions() []string {
	if c.HostNetwork {
		return []string{"--network", "host", "--dns", "none"} // the engine gives it the machine's resolv.conf
	}
	args := []string{"--network", "pasta:" + strings.Join(c.pastaOptions(), ",")}
	if _, err := os.Stat("/proc/sys/net/ipv6"); err == nil {
		// pasta would accept a call to ::1 and then find nothing on the machine, so that curl never tried 127.0.0.1.
		args = append(args, "--sysctl", "net.ipv6.conf.lo.disable_ipv6=1")
	}
	return args
}

// inward holds pasta's options for a port that leads into the container.
var inward = map[plan.Protocol]string{plan.TCP: "-t", plan.UDP: "-u"}

func (c Container) pastaOptions() []string {
	options := []string{
		"--pid", filepath.Join(c.folder(), pastaPID),
		// Podman would give the container an address that leads to all of the machine's ports.
		"--map-guest-addr", "none",
		"--host-lo-to-ns-lo",
	}
	options = append(options, c.outsideOptions()...)
	for _, port := range c.Ports {
		options = append(options, inward[port.Protocol], fmt.Sprintf("127.0.0.1/%d:%d", port.Platform, port.Inside))
	}
	outward := map[plan.Protocol]string{plan.TCP: "-T", plan.UDP: "-U"}
	for _, forward := range c.Forwards {
		options = append(options, outward[forward.Protocol], fmt.Sprintf("%d:%d", forward.Inside, forward.Outside))
	}
	return options
}

// longestLine is less than Podman reads as one line of a file of variables.
const longestLine = 60_000

// variables splits the environment in two. Podman reads most of it from a file, since variables such as HOME and
// LD_PRELOAD would act on Podman itself. A value that does not fit on one line has to be in Podman's own environment.
func (c Container) variables() (lines, passed []string) {
	for _, variable := range c.Env {
		if strings.ContainsAny(variable, "\r\n") || len(variable) > longestLine {
			passed = append(passed, variable)
		} else {
			lines = append(lines, variable)
		}
	}
	return lines, passed
}
