//go:build linux && full && release

package server

import (
	"net/http"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

const (
	invocation = "systemctl show --value --property=InvocationID croft"
	localDisk  = "backup: {repository: /srv/backups}\n"
)

func TestReleaseAnInstallationTakesOverAndIsOperated(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.initServer(withoutMonitoring + localDisk + notesApp)

	t.Log("Root runs the server without installing it, with kim's key.")
	b.console("chmod 666 /dev/net/tun") // the lab lets root make no device of its own
	b.shell(serve + " --detach && sudo croft backup now")
	admin := b.signIn("notes")
	writeMarkers(admin)
	must(t, differs("", b.shell("find . ! -user kim")))

	t.Log("A node is refused, and an installation that fails leaves SSH and the server as they were.")
	b.console("mkdir /var/lib/croft/applied")
	b.shellFails(install, "node of a croft cluster", "install.sh uninstall")
	b.console("rmdir /var/lib/croft/applied")
	b.console("mkdir -p /etc/croft/firewall.d; echo 'no rule' >/etc/croft/firewall.d/a.nft")
	b.shell("sudo ufw allow 2222/tcp && sudo ufw allow 8099/tcp && sudo ufw --force enable")
	b.console("systemctl enable ufw.service") // as its package does
	b.shellFails(install, "nft refuses the rules", "SSH stays open", "--uninstall")
	b.console("echo 'tcp dport 8099 accept' >/etc/croft/firewall.d/a.nft")

	t.Log("The next one takes over the data and the backups, and follows no link that is there.")
	b.console("ln -s /etc/shadow " + stateDir + "/home/link")
	contains(t, b.shell(install), "stop the server that root runs", "/srv/backups", "open 443/tcp in ufw")
	must(t, differs("root", b.console("stat -c %U /etc/shadow")))
	awaitMarkers(admin)
	b.checkNothingIsRoots()
	b.listenOn(8099)
	must(t, differs([]int{443, sshPort, 8099}, b.openPorts(b.dialAsOutsider)))

	b.checkCommands(admin)
	b.checkUpgrade(admin)
	b.checkBadStarts(admin)

	t.Log("A node's script waits for the uninstallation.")
	served := b.Read("croft.yaml")
	b.Edit(localDisk, "git: {url: 'ssh://git@git.example.com/ops/box.git'}\n")
	b.shell("croft render --no-check")
	b.shellFails("sudo bash hosts/core/install.sh", "sudo croft serve --uninstall")
	b.Write("croft.yaml", served)

	t.Log("After a purge the service has nothing to run, and an uninstallation leaves nothing.")
	b.Croft("down", "--server", "--purge", "--yes", b.Server.Name)
	b.console("systemctl start croft")
	b.Croft("down", "--server", "--purge", "--yes", "server")
	b.shell(uninstall)
	b.console("test ! -e " + stateDir + "; test -e /etc/croft/firewall.d/a.nft")
	if rules := b.console("ufw show added"); strings.Contains(rules, "443") || !strings.Contains(rules, "8099") {
		t.Errorf("ufw is not as it was:\n%s", rules)
	}
	contains(t, b.shell(uninstall), "No server is installed")
}

func (b *box) checkCommands(admin *testbed.Visitor) {
	t := b.TB
	t.Log("Commands reach the server as its account, and the project as kim.")
	b.shellFails("croft status", "run croft with sudo")
	b.shellFails("croft users sign-out --server", "run croft with sudo")
	must(t, differs("croft", b.shell("sudo croft exec postgres id -un")))
	must(t, differs("CapPrm:\t0000000000000000", b.shell("sudo croft exec postgres grep CapPrm /proc/self/status")))
	must(t, differs("a file", b.shell("sudo croft exec notes cat /data/marker")))
	contains(t, b.shell("sudo croft logs notes"), "started")
	b.shell("sudo croft run croft upkeep && sudo croft run croft backup && sudo croft data list")

	b.shell("sudo croft backup get notes data/marker --to fetched")
	b.shell("sudo croft backup get notes data --to /root/fetched")
	must(t, differs("kim a file", b.shell(`echo $(stat -c %U fetched/marker) $(cat fetched/marker)`)))
	must(t, differs("a file", b.console("cat /root/fetched/data/marker")))
	errand(admin, "notes", "write", "/data/marker", "a mistake")
	// The account can read neither of these.
	b.shell(`umask 077 && mkdir brought && printf loaded >brought/marker && echo 'CREATE TABLE t ();' >dump.sql`)
	contains(t, b.shell("sudo croft backup load notes dump.sql brought --volume data --yes"), "1 table", "1 file")
	must(t, differs("loaded", b.shell("sudo croft exec notes cat /data/marker")))
	b.shell("sudo croft backup restore notes --yes")
	awaitMarkers(admin)
	b.shell("mkdir ../again && sudo croft -C ../again backup recover /srv/backups")
	b.shell("cmp croft.yaml ../again/croft.yaml")

	password := b.shell("croft secrets get users/admin --server")
	b.shell("sudo croft secrets rotate users/admin --server --yes")
	if b.Secret("users/admin") == password {
		t.Error("the password is the same")
	}
	*admin = *b.signIn("notes")
	must(t, differs("", b.shell("find . ../again ! -user kim")))

	t.Log("Root reads nothing through a link of the account's.")
	b.console(`cd ` + stateDir + `; mv croft-ids.json saved
		echo '{}' >/root/closed; ln -s /root/closed croft-ids.json`)
	b.shellFails(serve, "permission denied")
	b.console(`cd ` + stateDir + `; mv saved croft-ids.json`)

	t.Log("down stops the unit, and a serve starts it.")
	contains(t, b.shell("sudo croft down --server"), "is down", "next serve or boot")
	b.shellFails("systemctl is-active croft", "inactive")
	contains(t, b.shell(serve+" --dry-run"), "start croft.service")
	b.shellFails("systemctl is-active croft", "inactive")
	contains(t, b.shell(serve), "start croft.service")
	must(t, differs(b.console("systemctl show --value --property=MainPID croft"), b.console(
		`croft status --server --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["pid"])'`)))
}

func (b *box) checkUpgrade(admin *testbed.Visitor) {
	t := b.TB
	t.Log("Another croft has to be installed before it serves, and a rollback edits kim's file.")
	before := b.console(invocation)
	b.console("echo newer >>/usr/local/bin/croft")
	b.shellFails(serve, "not the one that is installed", "sudo croft serve --install")
	contains(t, b.shell(install), "copy this croft", "restart croft.service")
	b.console("cmp /usr/local/bin/croft /usr/local/lib/croft/bin/croft")
	if b.console(invocation) == before {
		t.Error("the former croft still runs")
	}
	b.publish("echo:2.0", echoImage(t, "2.0"))
	b.Edit("echo:1.0", "echo:2.0")
	b.shell(serve + " && sudo croft rollback notes --yes")
	contains(t, b.Read("croft.yaml"), "echo:1.0")
	awaitMarkers(admin)
}

func (b *box) checkBadStarts(admin *testbed.Visitor) {
	t := b.TB
	t.Log("It starts with no network, and is reached as soon as there is one.")
	b.powerOff()
	must(t, b.lab.Unplug(t.Context()))
	b.powerOn()
	contains(t, b.console("croft exec --server notes cat /data/marker"), "a file")
	must(t, b.lab.Plug(t.Context()))
	awaitMarkers(admin)

	t.Log("A service that cannot resume the server stays, says why, and tries again.")
	const stored = stateDir + "/croft-configs/current/files/croft.yaml"
	b.console("chmod 0 " + stored + "; systemctl restart croft")
	b.shellFails("sudo croft status --server", "could not start", "permission denied")
	b.console("chmod 600 " + stored)
	awaitMarkers(admin)

	t.Log("So does one whose data is gone.")
	b.console("systemctl stop croft; mv " + stateDir + "/data/notes/data /srv/lost; systemctl start croft")
	b.shellFails("sudo croft status --server", "sudo croft backup restore notes")
	b.shell("sudo croft backup restore notes --server --yes")
	awaitMarkers(admin)
}

const householdApps = `folders:
  media: {nfs: "100.64.0.3:/volume1/media"}
apps:
  notes:
    image: registry.example.com/echo:1.0
    port: 8080
  photos:
    image: registry.example.com/photos:1.0
    port: 8080
    volumes: {photos: {path: /photos, host: /srv/photos}}
  films:
    image: registry.example.com/echo:1.0
    port: 8080
    volumes: {media: {path: /media, folder: media, readOnly: true}}
  house:
    image: registry.example.com/echo:1.0
    network: host
    port: 8123
    env: {LISTEN: ":8123", NOTES: "((apps.notes.host)):((apps.notes.port))"}
`

// nfsClient stands in for mount.nfs, since the lab's kernel has no NFS. It too waits until the server is there.
const nfsClient = `#!/bin/sh
until [ -d /srv/nas ]; do sleep 0.2; done
exec mount --bind /srv/nas "$2"
`

func TestReleaseAnInstalledServerGivesAppsWhatTheyAskOfTheMachine(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.initServer(withoutMonitoring + "apps: {}\n")
	b.shell(install)
	b.publish("photos:1.0", echoImageAs(t, "1.0", b.console("echo $(id -u guest):$(id -g guest)")))
	b.console("install -d -o guest -g guest /srv/photos; mkdir /srv/nas; echo a film >/srv/nas/film")
	b.Edit("apps: {}\n", householdApps)

	t.Log("A missing package is listed, and on an unknown distribution asked for.")
	b.console("rm -f /usr/sbin/mount.nfs; dpkg --remove --force-depends nfs-common")
	contains(t, b.shell(serve+" --dry-run"), "install nfs-common", "mount 100.64.0.3:/volume1/media")
	b.console("rm /etc/os-release; echo ID=other >/etc/os-release")
	b.shellFails(serve, "install mount.nfs yourself")
	b.console("printf %s " + quote(nfsClient) + " | install /dev/stdin /usr/sbin/mount.nfs")

	t.Log("An image gets the id of one of the machine's users only once that is confirmed.")
	b.shellFails(serve, "the user guest", "as their images ask", "--yes")
	b.shell(serve + " --yes")
	admin := b.signIn("photos")
	errand(admin, "photos", "write", "/photos/cat", "a cat")
	must(t, differs("guest:guest", b.console("stat -c %U:%G /srv/photos/cat")))
	must(t, differs("a film", errand(admin, "films", "read", "/media/film", "")))
	must(t, differs("", b.console("systemd-analyze verify /etc/systemd/system/mnt-croft-*.mount")))

	b.checkHostNetwork(admin)

	t.Log("The boot does not wait for an NFS server, and the app starts once that is back.")
	putBack := b.takeAway("/srv/nas")
	b.reboot()
	admin.Expect(http.StatusOK, urlOf("notes"))
	b.shellFails("sudo croft status", "no NFS export is mounted")
	putBack()
	eventually(t, "films has its folder", func() error {
		_, err := tryErrand(admin, "films", "read", "/media/film", "")
		return err
	})

	t.Log("With a mesh apart from the public address, only the mesh reaches an internal port.")
	b.console("ip address add 100.64.0.21/24 dev mesh")
	b.Edit(householdApps, "apps:\n"+publishedApps)
	b.Edit("{mesh: 100.64.0.11}", "{mesh: 100.64.0.21, public: 203.0.113.10, bind: 100.64.0.11}")
	b.Edit("ingress:\n", "")
	b.Edit("  private: [", "# [")
	contains(t, b.shell(serve+" --leave-data photos --leave-data folders.media"),
		"unmount /mnt/croft/media", "443/tcp 631/tcp 7000/tcp for the mesh")
	b.console("test ! -e /mnt/croft; test -e /srv/nas/film")
	must(t, differs([]int{443, sshPort, 7000}, b.openPorts(b.dialAsOutsider)))
	conn, err := b.lab.Workstation.DialContext(t.Context(), "tcp", "100.64.0.21:631")
	must(t, err)
	must(t, conn.Close())
}

func (b *box) checkHostNetwork(admin *testbed.Visitor) {
	t := b.TB
	t.Log("An app with the host's network reaches what it calls, and nothing else of the platform.")
	called := b.shell(`sudo croft exec house sh -c 'echo $NOTES'`)
	errand(admin, "house", "get", "http://"+called, "")
	for _, name := range []string{"notes", "photos"} {
		_, err := tryErrand(admin, "house", "get", b.Direct(name, "http"), "")
		if err == nil || !strings.Contains(err.Error(), "connection refused") {
			t.Errorf("house goes round the login of %s: %v", name, err)
		}
	}
	host, _, _ := strings.Cut(called, ":")
	if b.connects("guest", "127.0.0.1", 8123) || b.connects("guest", b.lab.Core.Mesh, 8123) {
		t.Error("another user goes round the login of house")
	}
	if strings.HasPrefix(host, "127.77.") && b.connects("guest", host, 8080) {
		t.Error("another user takes the way of house to notes")
	}
	must(t, differs([]int{443, sshPort}, b.openPorts(b.dialAsMember)))
}
