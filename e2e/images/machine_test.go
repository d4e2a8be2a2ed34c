//go:build linux && (full || release)

package images

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/procfs"
)

const (
	// ordinaryID is the user and group id of the ordinary user.
	ordinaryID = 4100
	// usualRange is the subordinate range that useradd gives a new user.
	usualRange = "robin:300000:65536\n"
)

// A machine is what croft finds around it: a user, a PATH, the account files and /dev/net/tun. It is a mount
// namespace, so the real machine is not edited, and tests with different machines run at once.
type machine struct {
	tb  testing.TB
	dir string
	uid int
	// holder is the process that keeps the namespace, for as long as its input is open.
	holder      *exec.Cmd
	holderInput io.Closer
}

// rootsMachine has none of what an ordinary user needs: no newuidmap, no range, and a /dev/net/tun for root alone.
func rootsMachine(tb testing.TB) *machine {
	tb.Helper()
	return newMachine(tb, 0, "600")
}

// usersMachine is an ordinary user's, as a distribution sets it up.
func usersMachine(tb testing.TB) *machine {
	tb.Helper()
	m := newMachine(tb, ordinaryID, "666")
	m.setRange(usualRange)
	m.installUIDMap()
	return m
}

func newMachine(tb testing.TB, uid int, tunMode string) *machine {
	tb.Helper()
	dir, err := supplies.Workspace.NewFolder()
	must(tb, err)
	m := &machine{tb: tb, dir: dir, uid: uid}
	m.linkPrograms()
	m.makeHome()
	m.write("passwd", "root:x:0:0::"+m.home()+":/bin/sh\n"+
		fmt.Sprintf("robin:x:%d:%[1]d::%s:/bin/sh\n", ordinaryID, m.home())+
		"nobody:x:65534:65534::/nonexistent:/bin/false\n")
	m.write("group", fmt.Sprintf("root:x:0:\nrobin:x:%d:\nnogroup:x:65534:\n", ordinaryID))
	m.setRange("")

	m.holder = exec.Command("unshare", "--mount", "sh", "testdata/scripts/machine.sh", dir, tunMode)
	m.holder.Stderr = os.Stderr
	m.holderInput, err = m.holder.StdinPipe()
	must(tb, err)
	output, err := m.holder.StdoutPipe()
	must(tb, err)
	must(tb, m.holder.Start())
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		tb.Fatalf("set up a machine: %v", m.holder.Wait())
	}
	return m
}

// close ends the namespace.
func (m *machine) close() {
	must(m.tb, errors.Join(m.holderInput.Close(), m.holder.Wait()))
}

func (m *machine) home() string { return filepath.Join(m.dir, "home") }
func (m *machine) bin() string  { return filepath.Join(m.dir, "bin") }

func (m *machine) write(name, content string) {
	m.tb.Helper()
	must(m.tb, os.MkdirAll(filepath.Dir(filepath.Join(m.dir, name)), 0o755))
	must(m.tb, os.WriteFile(filepath.Join(m.dir, name), []byte(content), 0o644))
}

// linkPrograms makes the only folder on PATH. It has a few everyday programs, and no part of a container engine.
func (m *machine) linkPrograms() {
	m.tb.Helper()
	must(m.tb, os.Mkdir(m.bin(), 0o755))
	must(m.tb, os.Symlink(supplies.Workspace.Binary("croft-echo"), filepath.Join(m.bin(), "croft-echo")))
	m.link("cat", "chown", "env", "getent", "id", "locale", "rm", "sh")
}

func (m *machine) link(programs ...string) {
	m.tb.Helper()
	for _, program := range programs {
		found, err := exec.LookPath(program)
		must(m.tb, err)
		must(m.tb, os.Symlink(found, filepath.Join(m.bin(), program)))
	}
}

// ownPodmanSettings are those of the user's own Podman. They are not TOML, so an engine that reads one fails.
var ownPodmanSettings = []string{
	".config/containers/containers.conf",
	".config/containers/registries.conf",
	".config/containers/storage.conf",
}

func (m *machine) makeHome() {
	m.tb.Helper()
	for _, name := range ownPodmanSettings {
		m.write(filepath.Join("home", name), "these are the user's own settings\n")
	}
	m.give(m.home())
}

// give makes the machine's user the owner of a folder and all that is in it.
func (m *machine) give(folder string) {
	m.tb.Helper()
	run(m.tb, "chown", "-R", fmt.Sprintf("%d:%[1]d", m.uid), folder)
}

func (m *machine) installUIDMap() {
	m.tb.Helper()
	m.link("newuidmap", "newgidmap")
}

func (m *machine) setRange(line string) {
	m.tb.Helper()
	m.write("subuid", line)
	m.write("subgid", line)
}

// tun returns a path at which the tests see the machine's /dev/net/tun.
func (m *machine) tun() string {
	return fmt.Sprintf("/proc/%d/root/dev/net/tun", m.holder.Process.Pid)
}

func (m *machine) mounts() string { return procfs.Read(m.holder.Process.Pid, "mountinfo") }

// enter returns the command that runs another on the machine, as its user, in the given folder.
func (m *machine) enter(folder string) []string {
	id := strconv.Itoa(m.uid)
	return []string{
		"nsenter", "--mount", "--target", strconv.Itoa(m.holder.Process.Pid), "--setuid", id, "--setgid", id,
		"env", "--chdir", folder,
	}
}

// run runs a program of the real machine that must succeed.
func run(tb testing.TB, program string, args ...string) {
	tb.Helper()
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		tb.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
}

// filesIn lists all that is under a folder, apart from folders.
func filesIn(tb testing.TB, folder string) []string {
	tb.Helper()
	var names []string
	must(tb, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
