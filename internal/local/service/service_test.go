package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/croft/croft/internal/local"
	"github.com/croft/croft/internal/local/podman"
	"github.com/croft/croft/internal/plan"
)

// A fakeMachine has its files in a temporary folder, and only records its commands. e2e/server runs the real ones.
type fakeMachine struct {
	*Machine
	t        *testing.T
	commands []string
	// failing lists the beginnings of the commands that fail.
	failing []string
}

func newFakeMachine(t *testing.T) *fakeMachine {
	t.Helper()
	f := &fakeMachine{t: t, failing: []string{"firewall-cmd"}}
	var err error
	f.Machine, err = open(t.TempDir(), f.answer)
	check(t, err)
	for name, content := range map[string]string{
		"/etc/os-release": "ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n", "/run/systemd/system/present": "",
		"/etc/passwd": "root:x:0:0::/root:\nkim:x:1000:1000::/home/kim:\n", "/etc/group": "root:x:0:\nvideo:x:44:\n",
		"/proc/sys/net/ipv4/ip_unprivileged_port_start": "1024\n", "/proc/sys/net/ipv4/ip_nonlocal_bind": "0\n",
		tunDevice: "", "/croft": "a program", local.SystemServer + "/data": "",
	} {
		f.set(name, content)
	}
	return f
}

func (f *fakeMachine) answer(_ context.Context, c command) (string, error) {
	line := strings.Join(c.words, " ")
	f.commands = append(f.commands, line)
	switch {
	case slices.ContainsFunc(f.failing, func(start string) bool { return strings.HasPrefix(line, start) }):
		return "", errors.New("it failed")
	case c.words[0] == "useradd":
		f.set("/etc/passwd", f.read("/etc/passwd")+"croft:x:60900:60900:croft server:/:\n")
	case c.words[0] == "dpkg-query" || c.words[0] == "rpm":
		return "install ok installed", nil
	}
	return "", nil
}

func (f *fakeMachine) set(name, content string) { check(f.t, f.write(file{name, content})) }

func (f *fakeMachine) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

func (f *fakeMachine) setup() Setup {
	info, err := os.Stat(f.root)
	check(f.t, err)
	return Setup{
		Demands: local.Demands{LowestPort: 443}, Executable: f.path("/croft"), StateDir: local.SystemServer,
		Account: ownerOf(info), // so that the state needs no other owner
		Guards:  Guards{Rules: "rules\n", Jail: "jail\n", Open: []plan.Socket{{Number: 443}}},
	}
}

// install returns the changes' descriptions, on a line each.
func (f *fakeMachine) install(setup Setup) (string, error) {
	changes, err := f.Changes(f.t.Context(), setup)
	if err != nil {
		return "", err
	}
	var descriptions strings.Builder
	for _, change := range changes {
		descriptions.WriteString(change.Description + "\n")
	}
	return descriptions.String(), f.Apply(f.t.Context(), changes)
}

func (f *fakeMachine) mustInstall(setup Setup) string {
	f.t.Helper()
	descriptions, err := f.install(setup)
	check(f.t, err)
	// As usermod has left them.
	f.set("/etc/subuid", "croft:2013265920:134086656\n")
	f.set("/etc/subgid", "croft:2013265920:134086656\n")
	return descriptions
}

func (f *fakeMachine) files() map[string]string {
	files := map[string]string{}
	check(f.t, filepath.WalkDir(f.root, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, f.root); err == nil && !entry.IsDir() {
			files[name] = strings.TrimSpace(f.read(name))
		}
		return err
	}))
	return files
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			t.Errorf("%q is in:\n%s", word, text)
		}
	}
}

func TestAnInstallationIsMadeOnceAndUndoneWhole(t *testing.T) {
	f := newFakeMachine(t)
	f.set("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")
	before, setup := f.files(), f.setup()
	setup.Exports = []local.Export{{Source: "nas:/50% off", MountPoint: "/mnt/croft/off_1a2b"}}
	f.mustInstall(setup)

	contains(t, f.read(unitFile), header, "\nUser=croft\n", "\nDelegate=yes\n", "\nType=notify\n",
		"\nRestart=on-failure\n",
		"\nExecStart=/usr/local/lib/croft/bin/croft internal-service\n", "\nRequires=croft-firewall.service\n")
	contains(t, f.read(unitsFolder+"/mnt-croft-off_1a2b.mount"), "\nWhat=nas:/50%% off\n", "\nOptions=nofail,")
	contains(t, f.read(appArmorFile), "profile croft-server "+Program+" flags=(unconfined)", "userns,")
	contains(t, f.read(sysctlFile), "\nnet.ipv4.ip_nonlocal_bind=1\nnet.ipv4.ip_unprivileged_port_start=443\n")
	contains(t, f.read(tunModeFile), "\nz /dev/net/tun 0666\n")
	if again := f.mustInstall(setup); again != "" {
		t.Errorf("a second run would:\n%s", again)
	}

	check(t, f.Apply(t.Context(), f.Removals()))
	contains(t, strings.Join(f.commands, "\n"), "userdel croft", "nft delete table inet croft")
	after := f.files()
	for _, name := range []string{"/etc/passwd", "/etc/subuid", "/etc/subgid"} { // userdel's
		delete(before, name)
		delete(after, name)
	}
	if diff := cmp.Diff(before, after); diff != "" {
		t.Error(diff)
	}
	if len(f.Removals()) > 0 {
		t.Error("there is more to remove")
	}
}

func TestTheUnitHidesAllThatNoAppNeeds(t *testing.T) {
	setup := Setup{StateDir: local.SystemServer}
	unit, err := unitFor(setup)
	check(t, err)
	contains(t, unit.content, "\nProtectSystem=full\n", "\nProtectHome=yes\n", "\nPrivateTmp=yes\n")

	setup.Paths = []local.HostPath{{Path: "/homework", Written: true}, {Path: "/etc/ssl"}}
	same, err := unitFor(setup)
	check(t, err)
	if same != unit {
		t.Errorf("these paths would restart the server:\n%s", same.content)
	}

	setup.Repository = "/home/kim/backups"
	setup.Paths = []local.HostPath{
		{Path: "/tmp/in"}, {Path: "/etc/app", Written: true}, {Path: "/usr/local/\"50%\"\nUser=root", Written: true},
	}
	unit, err = unitFor(setup)
	check(t, err)
	contains(t, unit.content, "\nProtectSystem=yes\n", `ReadWritePaths="-/usr/local/\"50%%\"\nUser=root"`+"\n")
	lacks(t, unit.content, "ProtectHome", "PrivateTmp", "\nUser=root")
}

func TestAChangeThatFailedIsMadeAgain(t *testing.T) {
	for _, failing := range []string{"nft --check", "systemctl reload-or-restart", "systemctl restart fail2ban"} {
		f := newFakeMachine(t)
		f.failing = append(f.failing, failing)
		if _, err := f.install(f.setup()); err == nil {
			t.Fatalf("%s has not stopped it", failing)
		}
		if f.has(unitFile) || f.has(local.FirewallFile) != strings.Contains(failing, "fail2ban") {
			t.Errorf("after %s, the server could start without its firewall", failing)
		}
		f.failing, f.commands = f.failing[:1], nil
		check(t, f.readRecord())
		f.mustInstall(f.setup())
		contains(t, strings.Join(f.commands, "\n"), failing)
	}
}

func TestANewIDRestartsTheServerAndANewPortDoesNot(t *testing.T) {
	f := newFakeMachine(t)
	setup := f.setup()
	f.mustInstall(setup)
	setup.Guards.Rules, setup.LowestPort = "other rules\n", 53
	lacks(t, f.mustInstall(setup), Unit)

	setup.Account = serverUser(60900, 60900)
	setup.IDs = podman.Kept{Users: []int{999, 1000, 60900}, Groups: []int{44}}
	unnamed, err := f.UnnamedIDs(setup, podman.Kept{Groups: []int{44}})
	check(t, err)
	if diff := cmp.Diff([]string{"the user kim (1000)"}, unnamed); diff != "" {
		t.Error(diff)
	}
	changes, err := f.idChanges(t.Context(), setup)
	check(t, errors.Join(err, f.Apply(t.Context(), changes)))
	contains(t, strings.Join(f.commands, "\n"),
		"usermod --add-subuids 999-999 --add-subuids 1000-1000 croft", "usermod --add-subgids 44-44 croft")
	// Even if the run that gave them has ended there.
	check(t, f.readRecord())
	contains(t, f.mustInstall(f.setup()), "restart "+Unit)
}

func TestALowerPortThatTheMachineAllowsStaysAllowed(t *testing.T) {
	f := newFakeMachine(t)
	f.set("/proc/sys/net/ipv4/ip_unprivileged_port_start", "80\n")
	setup := f.setup()
	for _, step := range []struct {
		lowest int
		want   string
	}{{443, "=80\n"}, {53, "=53\n"}, {443, "=80\n"}} {
		setup.LowestPort = step.lowest
		f.mustInstall(setup)
		contains(t, f.read(sysctlFile), step.want)
	}
}

func TestMissingPackagesComeAfterTheJail(t *testing.T) {
	for release, want := range map[string]string{
		"ID=debian":   "DPkg::Lock::Timeout=300 fail2ban nftables python3-systemd uidmap",
		"ID='fedora'": "dnf install --assumeyes fail2ban-server nftables python3-systemd shadow-utils",
	} {
		f := newFakeMachine(t)
		f.set("/etc/os-release", release)
		f.failing = append(f.failing, "dpkg-query", "rpm", "DEBIAN_FRONTEND", "dnf")
		if _, err := f.install(f.setup()); err == nil {
			t.Fatal("it went on without them")
		}
		contains(t, f.commands[len(f.commands)-1], want)
		contains(t, f.read(jailFile), "jail")
	}
}

func TestFirewalldIsToldOnlyWhatItLacks(t *testing.T) {
	f := newFakeMachine(t)
	f.failing = []string{"firewall-cmd --quiet --permanent --query-port=53/udp"}
	setup := f.setup()
	setup.Guards.Open = append(setup.Guards.Open, plan.Socket{Number: 53, Protocol: plan.UDP})
	contains(t, f.mustInstall(setup), "open 53/udp in firewalld")
	setup.Guards.Open = nil
	contains(t, f.mustInstall(setup), "close 53/udp in firewalld")
	lacks(t, strings.Join(f.commands, "\n"), "add-port=443", "remove-port=443")
}

func TestWhatIsNotCroftsIsRefused(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{"/etc/passwd", "croft:x:1001:1001:Lara:/home/croft:\n", "a user named croft that croft did not make"},
		{"/etc/group", "croft:x:1001:\n", "a group named croft"},
		{"/etc/subgid", "kim:2013265000:65536\n", "/etc/subgid gives kim some of the ids"},
		{unitFile, "[Service]\n", "is not croft's"},
		{unitsFolder + "/k3s-agent.service", "# Generated by croft from croft.yaml.\n", "install.sh uninstall"},
		{"/etc/os-release", "ID=arch\n", "install fail2ban-server, newuidmap and nft yourself"},
	} {
		f := newFakeMachine(t)
		f.set(test.file, test.content)
		_, accountErr := f.Account()
		_, changesErr := f.Changes(t.Context(), f.setup())
		if err := errors.Join(f.Check(), accountErr, changesErr); err == nil {
			t.Errorf("%s is accepted", test.file)
		} else {
			contains(t, err.Error(), test.want)
		}
	}
}

func TestTheAccountGetsAFreeIDAndNoneOfTheOperatorsKeys(t *testing.T) {
	f := newFakeMachine(t)
	f.set("/etc/group", "other:x:60900:\n")
	account, err := f.Account()
	check(t, err)
	if account.UID != 60901 || account.GID != 60901 {
		t.Errorf("the account is %d:%d", account.UID, account.GID)
	}
	variables := account.environment([]string{"SOPS_AGE_KEY=key", "HOME=/root", "https_proxy=proxy", "TERM=xterm"})
	want := []string{
		"https_proxy=proxy", "TERM=xterm", "PATH=" + systemPath, "CROFT_CACHE=" + Cache, "HOME=" + local.SystemServer,
	}
	if diff := cmp.Diff(want, variables); diff != "" {
		t.Error(diff)
	}
}
