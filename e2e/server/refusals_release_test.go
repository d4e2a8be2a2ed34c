//go:build linux && full && release

package server

import (
	"strings"
	"testing"
)

const libraryApp = `  library:
    image: registry.example.com/echo:1.0
    env: {LISTEN: ":7000"}
    ports: {web: {port: 7000, expose: edge}}
    volumes: {books: {path: /books, host: /home/books, backup: true}}
`

// setupFiles prints what follows croft.yaml on the machine.
const setupFiles = `cd /etc; cat croft/firewall.nft croft/server-firewall.json systemd/system/croft.service`

func TestReleaseAnInstalledServerKeepsTheMachineThatItNeeds(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.initServer(withoutMonitoring + localDisk + notesApp + libraryApp)
	b.console("install -d -m 777 /home/books; echo a book >/home/books/book")

	t.Log("The operator's croft is where the account cannot reach it.")
	b.console("install -d -o kim -m 700 /home/kim/bin; install /usr/local/bin/croft /home/kim/bin")
	const own = "sudo /home/kim/bin/croft "
	b.shell(own + "serve --install --yes")
	admin := b.signIn("notes")
	writeMarkers(admin)
	b.shell(own + "backup now")
	contains(t, b.shell(own+"backup list"), "library")

	t.Log("A refusal that needs no change to the machine makes none.")
	served, files, started := b.Read("croft.yaml"), b.console(setupFiles), b.console(invocation)
	b.Edit(libraryApp, "")
	b.Edit("data: {path: /data", "other: {path: /data")
	output, err := b.tryShell(serve)
	if err == nil || !strings.Contains(output, "nothing was changed") || strings.Contains(output, "this machine") {
		t.Errorf("parted data is not refused first (%v):\n%s", err, output)
	}

	t.Log("A later one takes nothing away, and undoes what it has added.")
	b.Write("croft.yaml", served)
	b.Edit(libraryApp, "")
	b.Edit("echo:1.0", "echo:missing")
	b.Edit("", strings.ReplaceAll(publishedApps, "7000", "7001"))
	b.shellFails(serve+" --leave-data library", "nothing was changed", "Putting this machine back")
	must(t, differs(files, b.console(setupFiles)))
	must(t, differs(started, b.console(invocation)))
	must(t, differs([]int{443, sshPort, 7000}, b.openPorts(b.dialAsOutsider)))
	b.Write("croft.yaml", served)

	t.Log("The server and its rules outlast nftables.service.")
	for _, verb := range []string{"start", "restart", "stop"} {
		b.console("systemctl " + verb + " nftables; nft list table inet croft")
	}
	must(t, differs(started, b.console(invocation)))

	t.Log("A lost secret is made again, and an upgrade is backed up, though the command starts again on its way.")
	b.publish("echo:2.0", echoImage(t, "2.0"))
	older := b.Read("secrets.sops.yaml")
	b.Edit("  library:\n", "  library:\n    database: true\n")
	b.shell(serve)
	b.Write("secrets.sops.yaml", older)
	b.Write("croft.yaml", strings.ReplaceAll(b.Read("croft.yaml"), "echo:1.0", "echo:2.0"))
	b.shell(own + "serve --new-secret database/library")

	t.Log("Another croft does not serve, and leaves every other command to the installed one.")
	b.console("echo newer >>/home/kim/bin/croft")
	b.shellFails(own+"serve", "not the one that is installed")
	b.shell(own + "rollback notes --yes")
	awaitMarkers(admin)
	must(t, differs(1, strings.Count(b.shell(own+"secrets rotate users/admin --server --yes"), "has a new value")))

	t.Log("Root's files in the repository are handed over, and a recovery into a new folder is kim's.")
	b.console("chown -R root: /srv/backups/snapshots /srv/backups/index")
	withoutPorts, _, _ := strings.Cut(libraryApp, "    ports")
	b.Edit(strings.TrimPrefix(libraryApp, withoutPorts), "")
	contains(t, b.shell(serve+" --leave-data library"), "hand the backups' folder", "no longer needs")
	must(t, differs("", b.console("find /srv/backups -user root")))
	contains(t, b.console(setupFiles), "ProtectHome=yes")
	must(t, differs([]int{443, sshPort}, b.openPorts(b.dialAsOutsider)))
	b.AwaitHealthy()
	contains(t, b.shell("sudo croft -C ../new backup recover /srv/backups"),
		"sudo croft -C ../new serve --install", "sudo croft -C ../new backup restore --all --server")
	must(t, differs("", b.shell("find ../new ! -user kim")))
}
