//go:build linux && full

package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/lab"
	"github.com/croft/croft/e2e/testbed"
)

// Places on a box.
const (
	projectDir = "/home/kim/box"
	keyDir     = "/home/kim/.config/sops"
	stateDir   = "/var/lib/croft/server"
	sshPort    = 2222
)

// privateClient is the workstation's address, and the only one in ingress.private.
const privateClient = "100.64.0.2"

// A box is a machine with systemd, on a LAN with a workstation, behind a router that forwards every port to it. Its
// operator is kim, who comes from the workstation by SSH and may use sudo. It has another user, guest.
//
// The methods of its Platform run sudo croft in kim's project, each over a new connection.
type box struct {
	testbed.Platform
	lab *lab.Lab
	// identity is the file with kim's key for SSH.
	identity string
	// cutPower is nil while the box is off.
	cutPower func() string
}

// newBox boots a box that has croft on its PATH, and nothing else of croft's. The lab's registry has echo:1.0.
func newBox(tb testing.TB) *box {
	tb.Helper()
	l, err := lab.StartServer(tb.Context())
	must(tb, err)
	tb.Cleanup(func() { must(tb, l.Close()) })
	b := &box{lab: l, identity: filepath.Join(tb.TempDir(), "identity")}
	b.Platform = testbed.Platform{TB: tb, Dir: l.Core.Outside(projectDir), Server: &testbed.Server{
		Name: "example", Dial: b.dialAsMember, Root: l.Core.Outside("/"),
		Command: func(args ...string) *exec.Cmd { return b.ssh("sudo croft " + quote(args...)) },
	}}
	_, err = lab.Output(exec.CommandContext(tb.Context(), "ssh-keygen", "-t", "ed25519", "-N", "", "-f", b.identity))
	must(tb, err)
	tb.Cleanup(b.shutDown)
	b.setUp()
	b.publish("echo:1.0", echoImage(tb, "1.0"))
	return b
}

// setUp boots a box that is new or wiped, and gives it croft.
func (b *box) setUp() {
	b.TB.Helper()
	b.powerOn()
	b.awaitSSH()
	b.upload(workspace.Binary("croft"), "/usr/local/bin/croft")
	b.shell("mkdir " + projectDir)
}

// shutDown shows a failed test what the box had to say.
func (b *box) shutDown() {
	if b.cutPower == nil {
		return
	}
	if b.TB.Failed() {
		report, _ := b.tryConsole("journalctl --no-pager --lines=40 --unit='croft*'; " +
			"croft status --server || true; croft logs --server -n 8")
		b.TB.Log(report)
	}
	b.powerOff()
}

// powerOn returns once systemd has started all that a boot does.
func (b *box) powerOn() {
	b.TB.Helper()
	script, scriptErr := os.ReadFile("testdata/prepare.sh")
	key, keyErr := os.ReadFile(b.identity + ".pub")
	hosts, authority, registryErr := b.lab.RegistryAccess()
	must(b.TB, errors.Join(scriptErr, keyErr, registryErr))
	prepare := fmt.Sprintf("KEY=%s REGISTRY_HOSTS=%s REGISTRY_CA=%s\n%s",
		quote(string(key)), quote(hosts), quote(authority), script)

	// The network outlasts a boot, so what the kernel would forget is cleared here.
	_, err := b.lab.Core.Run(b.TB.Context(), "sh", "-ec", `rm -f /run/booted.pid; nft flush ruleset; cd /proc/sys/net
		echo 1024 >ipv4/ip_unprivileged_port_start; echo 0 | tee ipv*/ip_nonlocal_bind`)
	must(b.TB, err)
	// The test's own context ends before its cleanup, which still needs the box.
	b.cutPower, err = b.lab.Core.Boot(context.WithoutCancel(b.TB.Context()), prepare)
	must(b.TB, err)
	b.await(`[ "$(cat /proc/1/comm)" = systemd ] && systemctl is-active multi-user.target`)
}

// powerOff kills every process at once.
func (b *box) powerOff() {
	if printed := b.cutPower(); b.TB.Failed() {
		b.TB.Log(printed)
	}
	b.cutPower = nil
}

func (b *box) reboot() {
	b.TB.Helper()
	b.powerOff()
	b.powerOn()
}

// wipe replaces the box by a new one at the same address. Its /home and /srv are lost too.
func (b *box) wipe() {
	b.TB.Helper()
	b.powerOff()
	must(b.TB, b.lab.Core.Wipe(b.TB.Context()))
	b.setUp()
}

// ssh returns a command that runs a script as kim, in the project if there is one.
func (b *box) ssh(script string) *exec.Cmd {
	return b.lab.Workstation.Command(context.Background(), "ssh", "-F", "none", "-p", fmt.Sprint(sshPort),
		"-i", b.identity, "-o", "BatchMode=yes", "-o", "ConnectTimeout=60", "-o", "LogLevel=error",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "-o", "KexAlgorithms=curve25519-sha256",
		"kim@"+b.lab.Core.Mesh, "cd "+projectDir+" 2>/dev/null; "+script)
}

func (b *box) awaitSSH() {
	b.TB.Helper()
	eventually(b.TB, "kim can sign in", func() error {
		_, err := b.tryShell("test ! -e /run/nologin")
		return err
	})
}

func combinedOutput(cmd *exec.Cmd, script string) (string, error) {
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

func (b *box) tryShell(script string) (string, error) { return combinedOutput(b.ssh(script), script) }

// shell runs a script as kim, which must succeed, and returns both its streams.
func (b *box) shell(script string) string {
	b.TB.Helper()
	output, err := b.tryShell(script)
	must(b.TB, err)
	return output
}

// shellFails runs a script as kim, which must fail and say all that is wanted.
func (b *box) shellFails(script string, wanted ...string) {
	b.TB.Helper()
	output, err := b.tryShell(script)
	if err == nil {
		b.TB.Errorf("%s succeeded:\n%s", script, output)
	}
	contains(b.TB, output, wanted...)
}

func (b *box) tryConsole(script string) (string, error) {
	return combinedOutput(b.lab.Core.Console(context.Background(), script), script)
}

// console runs a script as root, with no network. Each of its commands must succeed.
func (b *box) console(script string) string {
	b.TB.Helper()
	output, err := b.tryConsole(script)
	must(b.TB, err)
	return output
}

// await waits until a script succeeds on the console.
func (b *box) await(script string) {
	b.TB.Helper()
	eventually(b.TB, "this succeeds on the box", func() error {
		_, err := b.tryConsole(script)
		return err
	})
}

// upload copies a program to the box.
func (b *box) upload(program, path string) {
	b.TB.Helper()
	file, err := os.Open(program)
	must(b.TB, err)
	defer file.Close()
	cmd := b.lab.Core.Console(b.TB.Context(), "install -D /dev/stdin "+quote(path))
	cmd.Stdin = file
	_, err = lab.Output(cmd)
	must(b.TB, err)
}

// takeAway moves one of the box's folders to where the box cannot see it, and returns a function that puts it back.
func (b *box) takeAway(path string) (putBack func()) {
	b.TB.Helper()
	dir, err := b.lab.TempDir()
	must(b.TB, err)
	here, away := b.lab.Core.Outside(path), filepath.Join(dir, "away")
	must(b.TB, os.Rename(here, away))
	return func() {
		must(b.TB, os.MkdirAll(filepath.Dir(here), 0o755))
		must(b.TB, os.Rename(away, here))
	}
}

// dialAsMember connects from the workstation, and dialAsOutsider from the internet. Each ignores the host's name.
func (b *box) dialAsMember(ctx context.Context, network, address string) (net.Conn, error) {
	return b.lab.Workstation.DialContext(ctx, network, withHost(b.lab.Core.Mesh, address))
}

func (b *box) dialAsOutsider(ctx context.Context, network, address string) (net.Conn, error) {
	return b.lab.Outsider.DialContext(ctx, network, withHost(b.lab.Gate.Public, address))
}

func withHost(host, address string) string { return host + address[strings.LastIndex(address, ":"):] }

// quote spells words for a shell.
func quote(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
	}
	return strings.Join(quoted, " ")
}
