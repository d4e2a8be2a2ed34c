//go:build linux && full

package server

import (
	"net/http"
	"strings"
	"testing"
)

const publishedApps = `  forum:
    image: registry.example.com/echo:1.0
    env: {LISTEN: ":7000"}
    ports: {web: {port: 7000, expose: edge}}
  printer:
    image: registry.example.com/echo:1.0
    env: {LISTEN: ":631"}
    user: 0
    ports: {ipp: {port: 631, expose: internal}}
`

// traces prints all that an installation changes outside the state and the cache.
const traces = `cd /etc
	cat passwd group subuid subgid
	find . /usr/local -xdev -path '*croft*' ! -path /usr/local/bin/croft
	nft list tables
	stat -c %a /dev/net/tun
	cat /proc/sys/net/ipv4/ip_{unprivileged_port_start,nonlocal_bind}
	systemctl is-enabled fail2ban || true`

func TestFullAServerFromItsInstallationToItsRemoval(t *testing.T) {
	b := newBox(t)
	b.initServer(notesApp)
	b.listenOn(8099)
	before := b.console(traces)

	t.Log("It lists its changes, and makes none until it may.")
	b.shellFails("croft serve --install", "needs root", "sudo croft serve --install")
	b.shellFails("sudo croft serve --install", "add the user and the group croft", "SSH on 2222", "add --yes")
	must(t, differs(before, b.console(traces)))
	must(t, differs([]int{sshPort, 8099}, b.openPorts(b.dialAsOutsider)))

	t.Log("A new user's steps end with a sign-in from another host.")
	contains(t, b.shell(install), "The platform is up.", b.Secret("users/admin"))
	admin := b.signIn("notes")
	admin.Expect(http.StatusOK, urlOf("home"))
	writeMarkers(admin)
	must(t, differs("", b.shell("find . ~/.config ! -user kim")))
	b.checkNothingIsRoots()
	b.checkGuards()

	t.Log("A second serve changes nothing, and an edit opens and closes ports.")
	programs := b.PIDs()
	if output := b.shell(serve); strings.Contains(output, "Changes to this machine") {
		t.Errorf("it changes the machine again:\n%s", output)
	}
	must(t, differs(programs, b.PIDs()))
	b.Edit("", publishedApps)
	contains(t, b.shell(serve), "7000/tcp for everyone", "631/tcp for ingress.private")
	must(t, differs([]int{443, sshPort, 7000}, b.openPorts(b.dialAsOutsider)))
	must(t, differs([]int{443, 631, sshPort, 7000}, b.openPorts(b.dialAsMember)))
	must(t, differs(programs["postgres"], b.Component("postgres").PID))
	b.Edit(publishedApps, "")
	b.shell(serve)
	b.listenOn(7000)
	must(t, differs([]int{443, sshPort}, b.openPorts(b.dialAsMember)))

	t.Log("It comes back after a SIGKILL, and after a power cut with no project and no key.")
	b.console("systemctl kill --signal=KILL --kill-whom=main croft")
	b.await(`[ "$(systemctl show --value --property=NRestarts croft)" = 1 ] && systemctl is-active croft`)
	awaitMarkers(admin)
	returnProject, returnKey := b.takeAway(projectDir), b.takeAway(keyDir)
	b.reboot()
	awaitMarkers(admin)
	b.checkGuards()
	returnProject()
	returnKey()

	t.Log("An uninstallation leaves only the data, which the next installation finds.")
	contains(t, b.shell(uninstall), stateDir)
	must(t, differs(before, b.console(traces)))
	b.shellFails(serve, "was uninstalled", "sudo croft serve --install")
	b.shell(install)
	awaitMarkers(admin)
}

func (b *box) checkNothingIsRoots() {
	t := b.TB
	processes := b.console(`cd /sys/fs/cgroup/system.slice/croft.service
		for pid in $(find . -name cgroup.procs -exec cat {} +)
		do ps -o ruid=,euid=,suid=,comm= -p "$pid" || true; done`)
	contains(t, processes, "croft-echo", "postgres", "traefik")
	for line := range strings.Lines(processes) {
		if ids := strings.Fields(line); ids[0] == "0" || ids[1] == "0" || ids[2] == "0" {
			t.Errorf("this runs as root: %s", line)
		}
	}
	const writable = "setpriv --reuid=croft --regid=croft --clear-groups " +
		"find /usr/local/lib/croft /var/cache/croft /etc/croft /etc/systemd/system -maxdepth 3 ! -type l " +
		"-writable -print -o -type d ! -readable -prune" // root's cache of charts is closed to others
	must(t, differs("", b.console(writable)))
	must(t, differs("", b.console("systemd-analyze verify /etc/systemd/system/croft*.service")))
}

func (b *box) checkGuards() {
	t := b.TB
	must(t, differs([]int{443, sshPort}, b.openPorts(b.dialAsOutsider)))
	backend := b.Component("notes").Ports["http"]
	for user, may := range map[string]bool{"root": true, "croft": true, "guest": false, "kim": false} {
		if b.connects(user, "127.0.0.1", backend) != may {
			t.Errorf("may %s go round the login: want %v", user, may)
		}
	}
	if !b.connects("guest", "127.0.0.1", 8099) {
		t.Error("the rest of loopback is closed too")
	}
	b.await("fail2ban-client status sshd")
}
