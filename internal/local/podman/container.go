package podman

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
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
	// IDs are the container's share of the machine's user and group ids.
	IDs Block
	// User is whom the program starts as, and who is given the volumes.
	User User
	// Unprivileged takes away all capabilities, and any way to gain them.
	Unprivileged bool
	// SetUser runs the program as User, where otherwise the image decides.
	SetUser bool
	Mounts  []Mount
	Files   []File
	Ports   []Port
	// Forwards are the only ports on the machine's loopback that the container reaches.
	Forwards []Forward
	// LoopbackNames resolve to 127.0.0.1 inside the container.
	LoopbackNames []string
}

// A User is a user id and a group id, as a container sees them.
type User struct {
	UID, GID int
}

// A Mount shows a folder of the machine's at a path in the container.
type Mount struct {
	Folder, Path string
	ReadOnly     bool
}

// A File is shown in the container, read-only. It is never written to a disk.
type File struct {
	Path    string
	Content []byte
}

// A Port is a TCP port of the container that can be reached from the machine's loopback.
type Port struct {
	Inside int
	// Platform is for the ingress and the probes, which the container sees as 127.0.0.1.
	Platform int
	// Callers, if set, is for other apps, which the container sees as [CallerAddress].
	Callers int
}

// A Forward makes a TCP port on the machine's loopback appear on the container's loopback.
type Forward struct {
	Inside, Outside int
	// AsCaller connects from [LocalCallerAddress], so that a program on the machine can tell the container from the
	// ingress.
	AsCaller bool
}

// The addresses from which one app's calls reach another. The ingress connects from neither.
const (
	CallerAddress      = "169.254.3.1"
	LocalCallerAddress = "127.0.0.2"
)

// Step returns a container like c that runs one command to completion, and that nothing can connect to.
func (c Container) Step(command []string) Container {
	c.Entrypoint, c.Args, c.Ports = command, nil, nil
	return c
}

// The engine keeps these for each running container, in a folder in memory.
const (
	variablesFile = "variables"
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
		"--network", "pasta:" + strings.Join(c.pastaOptions(), ","),
		"--env-file", filepath.Join(folder, variablesFile),
		// A cluster does none of these either.
		"--no-healthcheck", "--image-volume", "ignore", "--passwd=false", "--systemd", "false",
	}
	_, passed := c.variables()
	for _, variable := range passed {
		name, _, _ := strings.Cut(variable, "=")
		args = append(args, "--env", name)
	}
	for _, span := range c.IDs.spans() {
		mapping := fmt.Sprintf("%d:%d:%d", span.Inside, span.Outside, span.Count)
		args = append(args, "--uidmap", mapping, "--gidmap", mapping)
	}
	if c.SetUser {
		args = append(args, "--user", fmt.Sprintf("%d:%d", c.User.UID, c.User.GID))
	}
	if c.Unprivileged {
		args = append(args, "--cap-drop", "all", "--security-opt", "no-new-privileges")
	}
	// The ingress arrives on loopback, where a program that listens at its hostname would otherwise not be.
	args = append(args, "--add-host", c.Name+":0.0.0.0")
	if _, err := os.Stat("/proc/sys/net/ipv6"); err == nil {
		// pasta would accept a call to ::1 and then find nothing on the machine, so that curl never tried 127.0.0.1.
		args = append(args, "--sysctl", "net.ipv6.conf.lo.disable_ipv6=1")
	}
	for _, name := range c.LoopbackNames {
		args = append(args, "--add-host", name+":127.0.0.1")
	}
	mounts := slices.Clone(c.Mounts)
	for i, file := range c.Files {
		mounts = append(mounts, Mount{Folder: c.filePath(i), Path: file.Path, ReadOnly: true})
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

// option returns the value of Podman's --mount, which is one record of comma-separated values.
func (m Mount) option() string {
	fields := []string{"type=bind", "source=" + m.Folder, "target=" + m.Path, "ro=" + strconv.FormatBool(m.ReadOnly)}
	var record strings.Builder
	_ = csv.NewWriter(&record).WriteAll([][]string{fields}) // a Builder takes every write
	return strings.TrimSuffix(record.String(), "\n")
}

func (c Container) pastaOptions() []string {
	options := []string{
		"--pid", filepath.Join(c.folder(), pastaPID),
		// Podman would give the container an address that leads to all of the machine's ports.
		"--map-guest-addr", "none",
		"--host-lo-to-ns-lo",
	}
	for _, port := range c.Ports {
		options = append(options, "-t", fmt.Sprintf("127.0.0.1/%d:%d", port.Platform, port.Inside))
	}
	for _, forward := range c.Forwards {
		options = append(options, "-T", fmt.Sprintf("%d:%d", forward.Inside, forward.Outside))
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
