//go:build linux && full

package images

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

const registryToken = "the registry's token"

// published returns the address at which status says that a port is published.
func (p *platform) published(app, name string) string {
	p.TB.Helper()
	for _, port := range p.Component(app).Published {
		if port.Name == name {
			return net.JoinHostPort(port.Host, strconv.Itoa(port.Port))
		}
	}
	p.TB.Fatalf("%s has no published port named %s", app, name)
	return ""
}

func TestFullAppsWithServicesPortsAndFolders(t *testing.T) {
	t.Parallel()
	checkParts(t, usersMachine(t))
}

// checkParts runs the apps of testdata/apps/parts.yaml. Its steps share one platform, and the later ones edit it.
func checkParts(t *testing.T, m *machine) {
	t.Helper()
	p, private := newPlatform(t, m, "bare"), newRegistry(registryToken)
	defer private.stop()
	private.push(t, "echo:1.0", echoImage(t, "private"))
	p.registry.push(t, "valkey:9.1.0", valkeyImage(t))
	p.registry.push(t, "dnsmasq:2", dnsmasqImage(t))
	p.registry.push(t, "mosquitto:2", mosquittoImage(t))
	p.machine.write("media/real.mkv", "a real film")
	text, err := os.ReadFile("testdata/apps/parts.yaml")
	must(t, err)
	names := strings.NewReplacer("PRIVATE", private.address(), "MACHINE", p.machine.dir, "REGISTRY/",
		p.registry.address()+"/")
	p.Edit("", names.Replace(string(text)))

	output := p.upOutput()
	contains(t, output,
		"an empty folder for /dev/dri", "/dev/null for /dev/ttyUSB0", "an ordinary network for the host's",
		"a socket that refuses connections for", "for the folder media", "cannot really grant SYS_TIME;",
		"127.0.0.1:1883/tcp")
	if m.uid == 0 {
		contains(t, output, "127.0.0.1:53/udp")
	} else {
		contains(t, output, "(53 is taken, or needs root)")
	}
	for _, step := range []struct {
		name string
		run  func(*platform)
	}{
		{"a private image pulls", checkPrivatePull},
		{"services answer to their names", checkServicesAnswer},
		{"dnsmasq answers", checkDnsmasq},
		{"Mosquitto passes a message on", checkMosquitto},
		{"published ports lead to their programs", checkPublishedWebPorts},
		{"no app reaches more than it calls", checkReachOfParts},
		{"the container keys hold", checkContainerKeys},
		{"logs and exec know the services", checkLogsOfParts},
		{"a service restarts and changes alone", checkServiceEdits},
		{"two apps share a folder", checkSharedFolder},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(p.in(t)) })
	}
}

func checkPrivatePull(p *platform) {
	p.expectState("series", "unavailable", "refused", "secrets set REGISTRY_TOKEN --local")
	p.SetSecret("REGISTRY_TOKEN", registryToken)
	var output string
	lines := watchCommandLines(func() { output = p.upAll() })
	must(p.TB, differs("private", p.Report("series").Env["VERSION"]))
	if strings.Contains(output+p.Croft("logs", "-n", "-1")+strings.Join(lines, "\n"), registryToken) {
		p.TB.Error("the registry's password is in the output, a log or an argument list")
	}
}

// service returns the echo app that is one of an app's services.
func (p *platform) service(name string) echoApp {
	p.TB.Helper()
	return echoApp{p.TB, p.Direct(name, "main")}
}

func (a echoApp) valkey(host, command string) string {
	a.tb.Helper()
	return a.do("talk", host+":6379", command+"\r\nQUIT\r\n")
}

func checkServicesAnswer(p *platform) {
	t, app, api := p.TB, p.echo("wiki"), p.service("wiki.api")
	contains(t, app.do("get", "http://api:8080", ""), "the-api", `"169.254.4.`)
	contains(t, app.do("get", "http://"+p.Report("wiki").Env["API"], ""), "the-api")
	contains(t, app.do("get", "http://tool:8080", ""), "the-tool", `"127.0.0.2:`)
	contains(t, api.do("get", "http://wiki:8080", ""), "the-app")
	contains(t, api.do("get", "http://api:8080", ""), "the-api")
	tool := p.service("wiki.tool")
	own := testbed.Decode[report.Report](t, p.Visitor().Get(tool.url))
	contains(t, tool.do("get", own.Env["API"], ""), "the-api")

	contains(t, api.valkey("cache", "GET started"), "by-init")
	contains(t, app.valkey("queue", "GET started"), "$-1")
	must(t, differs(0, p.Component("wiki").Restarts))
	contains(t, p.Croft("run", "wiki", "ask"), "the-app", "the-api")
}

func checkDnsmasq(p *platform) {
	for protocol, name := range map[string]string{"udp": "dns", "tcp": "dns-tcp"} {
		address := p.published("dns", name)
		resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, protocol, address)
		}}
		found, err := resolver.LookupIP(p.TB.Context(), "ip4", "nas.lan.")
		must(p.TB, err)
		must(p.TB, differs("[192.168.1.20]", fmt.Sprint(found)))
	}
	contains(p.TB, p.shell("house", "nslookup -type=a nas.lan dns.dns"), "192.168.1.20")
}

func checkMosquitto(p *platform) {
	must(p.TB, differs("127.0.0.1:1883", p.published("mqtt", "mqtt")))
	publish := filepath.Join(supplies.RealApps.MosquittoBin, "mosquitto_pub")
	run(p.TB, publish, "-h", "127.0.0.1", "-p", "1883", "--retain", "-t", "garden", "-m", "it rains")
	eventually(p.TB, "the other app has the message", func() error {
		if logs := p.Croft("logs", "sensors"); !strings.Contains(logs, "it rains") {
			return errors.New(logs)
		}
		return nil
	})
}

func checkPublishedWebPorts(p *platform) {
	// Neither program may take such a client for the ingress.
	contains(p.TB, p.Visitor().Expect(http.StatusOK, "http://127.0.0.1:18080").Body, "the-app", `"169.254.3.1:`)
	contains(p.TB, p.Visitor().Expect(http.StatusOK, "http://127.0.0.1:18081").Body, "the-tool", `"127.0.0.2:`)
	contains(p.TB, p.Croft("status"), "127.0.0.1:18080/tcp", p.published("dns", "dns")+"/udp")
	listeners := procfs.AllListeners()
	for _, pid := range p.processes() {
		for _, address := range listeners.Of(pid) {
			if !strings.HasPrefix(address, "0100007F:") {
				p.TB.Errorf("%s listens on %s", procfs.CommandLine(pid), address)
			}
		}
	}
}

func checkReachOfParts(p *platform) {
	callees := []string{"dns"}
	if p.published("dns", "dns-tcp") == "127.0.0.1:53" {
		callees = append(callees, "dns") // the container has the same port under its declared number
	}
	p.expectReach("house", callees...)
	p.expectReach("series")
	// With no route of its own to the service's address, the call leaves by the cable that leads nowhere.
	address := strings.TrimSpace(p.shell("wiki", `awk '$2 == "api" {print $1}' /etc/hosts`))
	contains(p.TB, p.echo("wiki").do("get", "http://"+address+":8080", ""), "the-api")
	if _, err := p.echo("house").try("talk", address+":8080", ""); err == nil {
		p.TB.Errorf("another app reaches the service at %s", address)
	}
	_, port, _ := net.SplitHostPort(p.published("dns", "dns"))
	for _, server := range []string{"127.0.0.1", "127.0.0.1:" + port} {
		if r := p.Try("", "exec", "series", "nslookup", "-type=a", "-timeout=1", "nas.lan", server); r.Code == 0 {
			p.TB.Errorf("an app that does not call dns got an answer from %s: %s", server, r.Stdout)
		}
	}
}

func checkContainerKeys(p *platform) {
	t, house := p.TB, p.echo("house")
	const rawAndTime = "0000000002002000"
	contains(t, house.do("read", "/proc/self/status", ""), "Uid:\t1000\t", "Gid:\t100\t", "44 100 5000",
		"CapEff:\t"+rawAndTime, "CapBnd:\t"+rawAndTime, "NoNewPrivs:\t1")
	contains(t, house.do("read", "/proc/self/mounts", ""), "size=131072k")
	contains(t, house.do("read", "/etc/localtime", ""), "TZif")
	house.do("write", "here", "in the workdir")
	must(t, differs("/in/no/layer\nin the workdir", p.shell("house", "pwd; cat here")))
	contains(t, p.echo("series").do("read", "passwd", ""), "nobody")
	kinds := p.shell("house", "stat -c %F /dev/dri /dev/ttyUSB0 /run/engine.sock; echo >/dev/ttyUSB0")
	must(t, differs("directory\ncharacter special file\nsocket\n", kinds))
	// A raw socket needs the capability.
	p.shell("house", "ping -c 1 127.0.0.1")
	// This one has its user from its image.
	contains(t, procfs.Status(p.Component("wiki.cache").PID, "CapEff"), "0000000000002000")
	if procfs.Namespace(p.Component("house").PID, "net") == procfs.Namespace(os.Getpid(), "net") {
		t.Error("network: host gave it the machine's network")
	}
}

func checkLogsOfParts(p *platform) {
	t := p.TB
	contains(t, p.Croft("logs", "-n", "-1", "wiki"), "wiki.cache ", "wiki.queue ", "wiki.api ", "Ready to accept")
	if logs := p.Croft("logs", "wiki.cache"); strings.Contains(logs, "wiki.") || !strings.Contains(logs, "Ready to") {
		t.Errorf("the service's own log is %s", logs)
	}
	must(t, differs("1001\n", p.shell("wiki.api", "id -u")))
	p.expectState("sensors", "ready")
	p.Refused("exec sensors", "no program of its own", "sensors.listener")
}

// expectRestarts runs croft up, and demands that exactly the named programs have another process, or none.
func (p *platform) expectRestarts(names ...string) {
	p.TB.Helper()
	before := p.PIDs()
	p.upAll()
	after := p.PIDs()
	maps.DeleteFunc(before, func(name string, pid int) bool { return after[name] == pid })
	must(p.TB, differs(names, slices.Sorted(maps.Keys(before))))
}

func checkServiceEdits(p *platform) {
	t, app := p.TB, p.echo("wiki")
	owners := func() string { return p.shell("wiki", "stat -c %u /data/by-app /data/by-api | xargs") }
	app.do("write", "/data/by-app", "")
	p.service("wiki.api").do("write", "/data/by-api", "")
	p.killAndAwait("wiki.api", p.Component("wiki.api").PID)
	contains(t, app.do("get", "http://api:8080", ""), "the-api")
	must(t, differs("1000 1001\n", owners()))

	p.Edit("user: 1001", "user: 1002")
	p.expectRestarts("wiki.api")
	must(t, differs("1000 1002\n", owners()))

	queue := p.Component("wiki.queue").PID
	p.Edit("      queue:", "      later:")
	p.expectRestarts("wiki.queue")
	must(t, procfs.AllGone([]int{queue}))
	// Go reads /etc/hosts again only every few seconds.
	eventually(t, "the app finds the new service", func() error {
		answer, err := app.try("talk", "later:6379", "PING\r\nQUIT\r\n")
		return errors.Join(err, differs("+PONG\r\n+OK\r\n", answer))
	})
	if hosts := app.do("read", "/etc/hosts", ""); strings.Contains(hosts, "queue") {
		t.Errorf("the removed service is still in %s", hosts)
	}

	p.Edit("later: {", "later: {command: [sh, -c, exit 3], ")
	must(t, differs(1, p.Try("", "up", "--detach").Code))
	p.expectState("wiki", "failed", "its service wiki.later has failed")
	p.Edit("command: [sh, -c, exit 3], ", "")
	p.upAll()
	p.expectState("wiki", "ready")
}

func checkSharedFolder(p *platform) {
	t := p.TB
	const mount = "media: {path: /data, folder: media}"
	uidOnMachine := func(app string) string { return procfs.Status(p.Component(app).PID, "Uid") }
	p.echo("series").do("write", "/config/settings", "its own")
	ownUID := uidOnMachine("series")

	p.Edit("# media", mount)
	p.expectRestarts("series")
	must(t, differs("its own", p.echo("series").do("read", "/config/settings", "")))
	// Only its owner may read what the errand writes.
	p.echo("series").do("write", "/data/pilot.mkv", "a pilot")
	must(t, differs("a pilot", p.echo("house").do("read", "/media/pilot.mkv", "")))
	if _, err := p.echo("house").try("write", "/media/pilot.mkv", ""); !strings.Contains(fmt.Sprint(err), "read-only") {
		t.Errorf("writing to a read-only folder: %v", err)
	}

	p.Edit(mount, "# media")
	p.Croft("down")
	p.upAll("house", "series")
	must(t, differs(ownUID, uidOnMachine("series")))
	must(t, differs("its own", p.echo("series").do("read", "/config/settings", "")))
	must(t, differs("1000 pilot.mkv\n", p.shell("house", "cd /media; stat -c '%u %n' *")))
	must(t, differs([]string{"real.mkv"}, filesIn(t, filepath.Join(p.machine.dir, "media"))))
	p.expectState("wiki", "stopped")
}
