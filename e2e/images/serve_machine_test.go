//go:build linux && full

package images

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/vishvananda/netns"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/testbed"
)

// asRoot runs a script as root of the machine, and returns what it printed.
func (m *machine) asRoot(script string, args ...string) string {
	m.tb.Helper()
	enter := []string{"--mount", "--target", strconv.Itoa(m.holder.Process.Pid), "sh", "-ec", script, "sh"}
	out, err := exec.Command("nsenter", append(enter, args...)...).CombinedOutput()
	if err != nil {
		m.tb.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// withDisks lets a test mount disks below /mnt, and change /etc.
func (m *machine) withDisks() *machine {
	m.tb.Helper()
	script, err := os.ReadFile("testdata/scripts/disks.sh")
	must(m.tb, err)
	m.asRoot(string(script), m.dir)
	return m
}

func (m *machine) ownerOf(path string) string {
	m.tb.Helper()
	return strings.TrimSpace(m.asRoot(`stat -c %u:%g "$1"`, path))
}

// serveSome runs a croft serve after which not every app need be ready, and returns both its streams.
func (s *server) serveSome(args ...string) string {
	s.TB.Helper()
	r := s.Try("", append([]string{"serve", "--detach"}, args...)...)
	if r.Code > 1 {
		s.TB.Fatalf("croft serve: exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout + r.Stderr
}

func (s *server) awaitState(app, state string, wanted ...string) {
	s.TB.Helper()
	eventually(s.TB, app+" is "+state, func() error {
		c := s.Component(app)
		return errors.Join(differs(state, c.State), saysAll(c.Reason, wanted...))
	})
}

func (s *server) inside(app, script string) string {
	s.TB.Helper()
	return s.Croft("exec", "--server", app, "sh", "-ec", script)
}

// expectSeenAt demands that the echo app at a published port sees a client at its own address.
func expectSeenAt(v *testbed.Visitor, client, url string) {
	v.TB.Helper()
	remote := testbed.Decode[report.Report](v.TB, v.Get(url)).Remote
	must(v.TB, differs(client, netip.MustParseAddrPort(remote).Addr().Unmap().String()))
}

// lookUp asks the server's published port 53 for nas.lan, from an address.
func (s *server) lookUp(source, protocol string) error {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
	if protocol == "udp" {
		dialer.LocalAddr = &net.UDPAddr{IP: net.ParseIP(source)}
	}
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, protocol, s.address()+":53")
	}}
	ctx, cancel := context.WithTimeout(s.TB.Context(), 3*time.Second)
	defer cancel()
	_, err := resolver.LookupIP(ctx, "ip4", "nas.lan.")
	return err
}

func TestFullRootServesAHouseholdFromTheMachinesOwnFoldersAndPorts(t *testing.T) {
	t.Parallel()
	m := rootsMachine(t).withDisks()
	s := newServer(t, m)
	for name, user := range map[string]string{"rooted": "", "www": "33:33"} {
		config := v1.Config{User: user, Entrypoint: []string{"croft-echo"}, Env: []string{"ERRANDS=1", "LISTEN=:8080"}}
		s.registry.push(t, name+":1.0", newImage(t, echoLayer, config))
	}
	s.registry.push(t, "dnsmasq:2", dnsmasqImage(t))
	nas := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "the real NAS")
	}))
	var err error
	must(t, nas.Listener.Close())
	nas.Listener, err = net.Listen("tcp", s.addAddress(20)+":0")
	must(t, err)
	nas.StartTLS()
	t.Cleanup(nas.Close)
	s.addAppsFrom("served-household")
	s.Edit("UPSTREAM", nas.URL)
	m.asRoot(`cd /mnt; mkdir .disk big scans; chown 33:33 big
		mount -t tmpfs -o uid=33,gid=33,mode=750 disk .disk; mount --bind .disk big
		printf paid >licence; printf theirs >scans/old; chown 1234:1234 scans/old`)
	taken, err := net.Listen("tcp", s.address()+":2222")
	must(t, err)

	t.Log("Whatever is lacking holds up only its own app, which says why.")
	output := s.serveSome()
	contains(t, output, `sudo chown 33:33 "/mnt/scans"`, "53/udp does not see its clients' addresses")
	contains(t, output, "zigbee: it is not in the group of /dev/full", "extraGroups: [44]")
	if strings.Contains(output, "stand-in") {
		t.Errorf("a server speaks of stand-ins:\n%s", output)
	}
	s.expectState("cloud", "ready")
	s.expectState("films", "failed", "no NFS export is mounted at", "serve --install")
	s.expectState("git", "failed", "another program listens on "+s.address()+":2222/tcp")
	s.expectState("zigbee", "failed", "the device /dev/ttyUSB7 is missing")
	s.expectState("house", "unavailable", "could reach the platform's own ports", "serve --install")
	s.expectState("blog", "unavailable", "unpublished")
	contains(t, s.Try("", "status", "--server").Stdout, "the resources of films do not hold", s.address()+":53/udp")
	for _, c := range s.Status().Components {
		for name, port := range c.Ports {
			if port != 443 && (port < 20000 || port > 20999) {
				t.Errorf("the port %s of %s is %d, which no firewall guards", name, c.Name, port)
			}
		}
	}

	t.Log("Each starts by itself once it has what it lacked.")
	must(t, taken.Close())
	media := regexp.MustCompile(`/mnt/croft/\w+`).FindString(s.Component("films").Reason)
	m.asRoot(`mkdir -p "$1" /mnt/.nas; mount -t tmpfs -o uid=1000,gid=1000,mode=755 export /mnt/.nas
		mkdir /mnt/.nas/below; mount -t tmpfs disk /mnt/.nas/below; mount --rbind /mnt/.nas "$1"`, media)
	for _, app := range []string{"films", "series", "git"} {
		s.awaitState(app, "ready")
	}
	contains(t, s.signIn("nas").Get(s.URL("nas")).Body, "the real NAS")
	checkPublishedOutside(s)
	checkOwnersOnTheMachine(s, media)
	checkBackupsOfPlaces(s)
	checkUnpluggedDisk(s)
	checkKeptIDsComeAndGo(s)

	t.Log("Neither an edit, nor data delete, nor a purge takes a folder's files.")
	s.Edit("      scans: {path: /scans, folder: scans}\n", "")
	s.Edit("host: /mnt/big, backup", "host: /mnt/scans, backup")
	s.Edit("  scans: {host: /mnt/scans, backup: true}\n", "")
	s.Refused("serve --detach", "nothing was changed", "the node's folder /mnt/big", "--leave-data cloud")
	s.serveSome("--leave-data", "cloud")
	contains(t, s.Croft("data", "delete", "cloud", "--server", "--yes"), "/mnt/big")
	s.Croft("down", "--server", "--purge", "--yes", "box")
	must(t, differs("newtheirsfilm", m.asRoot(`cat /mnt/big/page /mnt/scans/old "$1/film"`, media)))
}

func checkPublishedOutside(s *server) {
	s.TB.Log("An edge port sees anyone's own address, and with no firewall croft keeps outsiders from an internal one.")
	expectSeenAt(s.visitorAt(s.outsiderAddress(), ""), s.outsiderAddress(), "http://git.example.com:2222")
	for _, protocol := range []string{"udp", "tcp"} {
		eventually(s.TB, "a private client is answered", func() error { return s.lookUp(s.memberAddress(), protocol) })
		if s.lookUp(s.outsiderAddress(), protocol) == nil {
			s.TB.Errorf("an outsider is answered over %s", protocol)
		}
	}
	if _, err := s.echo("cloud").try("talk", s.address()+":53", ""); err == nil {
		s.TB.Error("an app reaches an internal port of another that it does not call")
	}
}

func checkOwnersOnTheMachine(s *server, media string) {
	s.TB.Log("Files have the ids that the app is given, though never root's, and no other file's owner changes.")
	m := s.machine
	s.echo("cloud").do("write", "/html/page", "first")
	must(s.TB, differs("33:33", m.ownerOf("/mnt/big/page")))
	must(s.TB, differs("0:0 1234:1234", m.ownerOf("/mnt/scans")+" "+m.ownerOf("/mnt/scans/old")))
	must(s.TB, differs("paid", s.echo("cloud").do("read", "/licence", "")))
	s.inside("series", "cd /data; touch roots; printf film >film; chown 1000:1000 film; chmod 600 film")
	must(s.TB, differs("1000:1000", m.ownerOf(media+"/film")))
	if owner := m.ownerOf(media + "/roots"); !regexp.MustCompile(`^20\d{8}:20\d{8}$`).MatchString(owner) {
		s.TB.Errorf("the container's root is %s on the machine, and not in the server's range", owner)
	}
	films := s.echo("films")
	must(s.TB, differs("film", films.do("read", "/media/film", "")))
	for _, path := range []string{"/media/new", "/media/below/new"} {
		_, err := films.try("write", path, "")
		contains(s.TB, fmt.Sprint(err), "read-only file system")
	}
	must(s.TB, differs("4\n", s.inside("films", "head -c 4 /dev/card | wc -c")))
}

func checkBackupsOfPlaces(s *server) {
	s.TB.Log("A restore puts files back into the same folder, with their owners.")
	s.machine.asRoot("chown 33:33 /mnt/scans; mv /mnt/scans/old /mnt/old")
	cloud := s.echo("cloud")
	cloud.do("write", "/scans/letter", "first")
	contains(s.TB, s.Croft("backup", "now", "--server"), "the volume html of cloud", "the folder scans")
	cloud.do("write", "/html/page", "second")
	cloud.do("write", "/scans/letter", "second")
	const describe = "stat -c '%n %i %u:%g %a' /mnt/big /mnt/scans; stat -c '%u:%g %a' /mnt/big/page /mnt/scans/letter"
	before := s.machine.asRoot(describe)
	for _, name := range []string{"cloud", "folders.scans"} {
		s.Try("", "backup", "restore", name, "--server", "--yes") // its exit code also speaks of the other apps
		s.awaitState("cloud", "ready")
	}
	must(s.TB, differs("firstfirst", s.inside("cloud", "cat /html/page /scans/letter")))
	must(s.TB, differs(before, s.machine.asRoot(describe)))
	s.Croft("backup", "discard", "--server", "--yes")
	must(s.TB, differs("letter\n", s.machine.asRoot("ls -A /mnt/scans; mv /mnt/old /mnt/scans")))
}

func checkUnpluggedDisk(s *server) {
	s.TB.Log("An empty mount point is not taken for its disk, by the app or by a backup, until the user says so.")
	m := s.machine
	unplug := func() {
		m.asRoot("umount /mnt/big")
		run(s.TB, "kill", "-KILL", strconv.Itoa(s.Component("cloud").PID))
		s.awaitState("cloud", "failed", "the disk that had /mnt/big is not mounted", "--start-empty")
	}
	unplug()
	for _, command := range []string{"backup now cloud --server", "exec --server cloud touch /html/stray"} {
		r := s.Try("", strings.Fields(command)...)
		contains(s.TB, r.Stdout+r.Stderr, "is not mounted")
	}
	must(s.TB, differs("", m.asRoot("ls -A /mnt/big; mount --bind /mnt/.disk /mnt/big")))
	s.awaitState("cloud", "ready")
	must(s.TB, differs("first", s.echo("cloud").do("read", "/html/page", "")))

	unplug()
	if output := s.serveSome("--start-empty", "cloud"); strings.Contains(output, "has lost no data") {
		s.TB.Error(output)
	}
	s.echo("cloud").do("write", "/html/page", "new")
}

func checkKeptIDsComeAndGo(s *server) {
	s.TB.Log("An app's own volume keeps its owners when the app gets a folder of the machine, and loses it again.")
	const shared = "      media: {path: /media, folder: media}\n"
	s.echo("git").do("write", "/data/private", "mine")
	onMachine := filepath.Join(s.stateDir(), "data", "git", "data", "private")
	lent := s.machine.ownerOf(onMachine)
	for _, step := range []struct {
		old, next, owner string
		flags            []string
	}{
		{"      # more\n", shared, "1000:1000", nil},
		{shared, "", lent, []string{"--leave-data", "git"}},
	} {
		s.Edit("      data: {path: /data}\n"+step.old, "      data: {path: /data}\n"+step.next)
		s.serveSome(step.flags...)
		must(s.TB, differs("mine1000:1000\n", s.inside("git", "cat /data/private; stat -c %u:%g /data/private")))
		must(s.TB, differs(step.owner, s.machine.ownerOf(onMachine)))
	}
}

// An island is a network namespace that has nothing but loopback, as a machine has that boots with no network.
type island struct {
	tb        testing.TB
	namespace netns.NsHandle
}

func newIsland(tb testing.TB) island {
	tb.Helper()
	i := island{tb: tb}
	must(tb, onThreadOfItsOwn(func() (err error) {
		i.namespace, err = netns.New()
		return err
	}))
	tb.Cleanup(func() { i.namespace.Close() })
	i.run("ip link set lo up")
	return i
}

// onThreadOfItsOwn runs f, which may change its thread's network, and gives the thread its own back.
func onThreadOfItsOwn(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := netns.Get()
	if err != nil {
		return err
	}
	defer own.Close()
	err = f()
	return errors.Join(err, netns.Set(own))
}

func (i island) enter() []string {
	return []string{"nsenter", fmt.Sprintf("--net=/proc/%d/fd/%d", os.Getpid(), int(i.namespace))}
}

func (i island) run(script string) {
	i.tb.Helper()
	run(i.tb, "nsenter", i.enter()[1], "sh", "-ec", script)
}

func (i island) serve(address string, handler http.Handler) {
	i.tb.Helper()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: testbed.Patience}
	must(i.tb, onThreadOfItsOwn(func() error {
		if err := netns.Set(i.namespace); err != nil {
			return err
		}
		listener, err := net.Listen("tcp", address)
		if err == nil {
			go server.Serve(listener) //nolint:errcheck // it ends with the test
		}
		return err
	}))
	i.tb.Cleanup(func() { server.Close() })
}

// get asks for a page from one of the island's addresses.
func (i island) get(source, url string) report.Report {
	i.tb.Helper()
	dial := func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		err = onThreadOfItsOwn(func() (err error) {
			if err = netns.Set(i.namespace); err == nil {
				dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
				conn, err = dialer.DialContext(ctx, network, address)
			}
			return err
		})
		return conn, err
	}
	v := &testbed.Visitor{TB: i.tb, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	return testbed.Decode[report.Report](i.tb, v.Get(url))
}

// firewallFile is what an install leaves for the apps of served-offline.yaml. house has the second block of ids.
const firewallFile = `{"account": 4100, "private": ["NETWORK.48/28"],
"ports": [{"Number": 53, "Protocol": 1, "exposure": "internal"}, {"Number": 7070, "exposure": "internal"}],
"hostNetwork": [{"name": "house", "subnet": "127.77.1.0/24", "users": [{"first": 302048, "last": 304095}],
"listens": [{"Number": 8123}]}]}`

func TestFullAnAccountServesWithTheIDsAndTheFirewallThatItIsGiven(t *testing.T) {
	t.Parallel()
	network, m := newIsland(t), usersMachine(t).withDisks()
	s := newServer(t, m)
	s.Wrapper = append(network.enter(), s.Wrapper...)
	network.run(fmt.Sprintf("echo 53 >/proc/sys/net/ipv4/ip_unprivileged_port_start; "+
		"ip address add %s dev lo; ip address add %s dev lo", s.address(), s.memberAddress()))
	network.serve(s.registry.address(), s.registry)
	s.registry.push(t, "dnsmasq:2", dnsmasqImage(t))
	s.addAppsFrom("served-offline")
	firewall := strings.ReplaceAll(firewallFile, "NETWORK", s.network)
	m.asRoot(`mkdir /etc/croft; echo "$1" >/etc/croft/server-firewall.json
		mkdir -m 750 /mnt/papers; chown 1000:100 /mnt/papers`, firewall)
	s.serve()

	t.Log("Behind the firewall, an internal port sees its client's address.")
	contains(t, network.get(s.memberAddress(), "http://"+s.address()+":7070").Remote, s.memberAddress())

	t.Log("An app with the host's network listens there, and has its database, its service and its calls.")
	house := network.get(s.memberAddress(), "http://"+s.address()+":8123")
	contains(t, house.Env["DATABASE_URL"], "@127.77.1.1:")
	const query = `wget -qO- --post-data 'select 6 * 7' 'http://127.0.0.1:8123/errand/sql?at=$DATABASE_URL'`
	contains(t, s.inside("house", query+"; wget -qO- $NOTES http://api:9000"), "42\n", "the-notes", "the-api")
	contains(t, s.inside("house.api", "wget -qO- http://house:8123"), `"Remote":"127.0.0.2:`)

	t.Log("Containers that started with no network get a way out, and the machine's name server, when those come.")
	network.run("ip address add 203.0.113.20 dev lo")
	network.serve("203.0.113.20:80", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "from afar")
	}))
	must(t, differs("from afar", s.inside("notes", "wget -qO- http://203.0.113.20")))
	before := s.Component("notes").PID
	m.asRoot(`echo "nameserver $1" >/etc/resolv.conf`, s.address())
	eventually(t, "notes has started again", func() error {
		if c := s.Component("notes"); c.PID == before || c.State != "ready" {
			return fmt.Errorf("%+v", c)
		}
		return nil
	})
	s.AwaitHealthy()
	for _, app := range []string{"notes", "house"} {
		eventually(t, app+" resolves a name", func() error {
			r := s.Try("", "exec", "--server", app, "nslookup", "-type=a", "nas.lan")
			return saysAll(r.Stdout+r.Stderr, "203.0.113.20")
		})
	}

	t.Log("An id that the account lacks is asked for, and adding it shifts no other.")
	s.inside("notes", "umask 77; printf mine >/data/private")
	s.Edit("      # more\n", "      papers: {path: /papers, host: /mnt/papers, backup: true}\n")
	s.serveSome()
	s.expectState("notes", "unavailable", "user 1000 and group 100", "serve --install")
	m.write("subuid", "robin:1000:1\n"+usualRange)
	m.write("subgid", "robin:100:1\n"+usualRange)
	s.serve()
	s.inside("notes", "umask 77; cp /data/private /papers")
	must(t, differs("1000:100", m.ownerOf("/mnt/papers/private")))

	s.Croft("backup", "now", "notes", "--server")
	s.inside("notes", "rm /data/private /papers/private")
	s.Croft("backup", "restore", "notes", "--server", "--yes")
	must(t, differs("minemine", s.inside("notes", "cat /data/private /papers/private")))
	must(t, differs("1000:100", m.ownerOf("/mnt/papers/private")))

	t.Log("An edit that would lock an app out of its files waits until they have the new owners, at any depth.")
	s.inside("notes", "umask 77; mkdir /papers/deep; mv /papers/private /papers/deep")
	s.Edit(`user: "1000:100"`, `user: "1000:101"`)
	m.write("subgid", "robin:100:1\nrobin:101:1\n"+usualRange)
	m.asRoot("chgrp 101 /mnt/papers /mnt/papers/deep")
	r := s.Try("", "serve", "--detach")
	contains(t, r.Stderr, "nothing was changed", "KEEP_100_GID: 100")
	chown := regexp.MustCompile(`sudo (chown -R --from=:100 :\d+ '/mnt/papers')`).FindStringSubmatch(r.Stderr)
	if chown == nil {
		t.Fatalf("no command is given:\n%s", r.Stderr)
	}
	m.asRoot(chown[1])
	s.serve()
	must(t, differs("1000:100\n", s.inside("notes", "stat -c %u:%g /papers/deep/private")))

	t.Log("Without the firewall, the host's network is taken away.")
	m.asRoot("rm /etc/croft/server-firewall.json")
	s.serveSome()
	s.expectState("house", "unavailable", "serve --install")
	s.expectState("notes", "ready")
}
