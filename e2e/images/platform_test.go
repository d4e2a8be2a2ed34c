//go:build linux && (full || release)

package images

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

// A platform is the testbed's, on a machine and with a registry of its own. The registry starts with echo:1.0.
type platform struct {
	testbed.Platform
	machine  *machine
	registry *registry
}

// makePlatform makes a platform from a file in testdata/platforms.
func makePlatform(tb testing.TB, m *machine, name string) *platform {
	tb.Helper()
	p := &platform{Platform: supplies.Workspace.NewPlatform(tb, name), machine: m, registry: newRegistry("")}
	p.Wrapper = append(m.enter(p.Dir), "PATH="+m.bin())
	p.Env = []string{"HOME=" + m.home()}
	m.give(filepath.Dir(p.Dir))
	p.registry.push(tb, "echo:1.0", echoImage(tb, "1.0"))
	return p
}

// newPlatform makes a platform that is purged when the test ends, and then closes its machine.
func newPlatform(tb testing.TB, m *machine, name string) *platform {
	tb.Helper()
	tb.Cleanup(m.close)
	p := makePlatform(tb, m, name)
	tb.Cleanup(p.registry.stop)
	p.PurgeAfterTest()
	return p
}

// in returns the same platform for another test.
func (p *platform) in(tb testing.TB) *platform {
	tb.Helper()
	same := *p
	same.TB = tb
	return &same
}

// addApps appends to croft.yaml. In the text, REGISTRY stands for the address of the platform's registry.
func (p *platform) addApps(text string) {
	p.TB.Helper()
	p.Edit("", strings.ReplaceAll(text, "REGISTRY", p.registry.address()))
}

// addAppsFrom adds the apps of a file in testdata/apps.
func (p *platform) addAppsFrom(name string) {
	p.TB.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "apps", name+".yaml"))
	must(p.TB, err)
	p.addApps(string(text))
}

// addHousehold adds the apps of testdata/apps/household.yaml, and pushes their images.
func (p *platform) addHousehold() {
	p.TB.Helper()
	p.registry.push(p.TB, "miniflux:2.3.5", minifluxImage(p.TB))
	p.registry.push(p.TB, "valkey:9.1.0", valkeyImage(p.TB))
	p.registry.push(p.TB, "nginx:1.30.0", nginxImage(p.TB))
	p.addAppsFrom("household")
}

// upAll runs croft up and demands that no app is unavailable, which the exit code allows.
func (p *platform) upAll(args ...string) string {
	p.TB.Helper()
	output := p.upOutput(args...)
	for _, c := range p.Status().Components {
		if c.State == "unavailable" {
			p.TB.Fatalf("%s is unavailable: %s", c.Name, c.Reason)
		}
	}
	return output
}

// upOutput runs croft up, which must succeed, and returns both its streams.
func (p *platform) upOutput(args ...string) string {
	p.TB.Helper()
	r := p.Try("", append([]string{"up", "--detach"}, args...)...)
	if r.Code != 0 {
		p.TB.Fatalf("croft up: exit %d\n%s%s", r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout + r.Stderr
}

// expectState demands an app's state, and that its reason says all that is wanted.
func (p *platform) expectState(app, state string, wanted ...string) {
	p.TB.Helper()
	c := p.Component(app)
	if c.State != state {
		p.TB.Errorf("%s is %s (%s), want %s", app, c.State, c.Reason, state)
	}
	contains(p.TB, c.Reason, wanted...)
}

// signIn returns a visitor who has signed in as alice on the way to an app.
func (p *platform) signIn(app string) *testbed.Visitor {
	p.TB.Helper()
	v := p.Visitor()
	if r := p.SignIn(v, "alice", p.URL(app)); r.Status != http.StatusOK {
		p.TB.Fatalf("signing in to %s ended in %d at %s: %.300s", app, r.Status, r.URL, r.Body)
	}
	return v
}

// shell runs a script in an app's container.
func (p *platform) shell(app, script string) string {
	p.TB.Helper()
	return p.Croft("exec", app, "sh", "-ec", script)
}

func (p *platform) volume(app, name string) string {
	return filepath.Join(p.State, "data", app, name)
}

// An echoApp runs errands, which show what the app's own process can reach.
type echoApp struct {
	tb  testing.TB
	url string
}

func (p *platform) echo(app string) echoApp {
	p.TB.Helper()
	return echoApp{p.TB, p.Direct(app, "http")}
}

var errandClient = &http.Client{Timeout: testbed.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// try runs one of the errands in e2e/echo. It is safe for any goroutine.
func (a echoApp) try(errand, object, body string) (string, error) {
	target := a.url + "/errand/" + errand + "?at=" + url.QueryEscape(object)
	request, err := http.NewRequest(http.MethodPost, target, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	r, err := testbed.Send(errandClient, request)
	if err == nil && r.Status != http.StatusOK {
		err = fmt.Errorf("%s %s: %s", errand, object, r.Body)
	}
	return r.Body, err
}

// do runs an errand that must succeed.
func (a echoApp) do(errand, object, body string) string {
	a.tb.Helper()
	answer, err := a.try(errand, object, body)
	must(a.tb, err)
	return answer
}

func (a echoApp) sql(statement string) string {
	a.tb.Helper()
	return strings.TrimSpace(a.do("sql", "$DATABASE_URL", statement))
}

// listeningPorts returns the TCP ports that a process listens on, in the tests' network.
func listeningPorts(listeners procfs.Listeners, pid int) []int {
	var ports []int
	for _, address := range listeners.Of(pid) {
		_, hexadecimal, _ := strings.Cut(address, ":")
		port, _ := strconv.ParseInt(hexadecimal, 16, 0)
		ports = append(ports, int(port))
	}
	return ports
}

// pasta returns the process that carries an app's traffic.
func (p *platform) pasta(app string) int {
	p.TB.Helper()
	port, listeners := p.Component(app).Ports["http"], procfs.AllListeners()
	for _, pid := range procfs.Family(p.Status().PID) {
		isPasta := strings.HasPrefix(procfs.Status(pid, "Name"), "pas") // pasta or passt, perhaps with a suffix
		if isPasta && slices.Contains(listeningPorts(listeners, pid), port) {
			return pid
		}
	}
	p.TB.Fatalf("no pasta listens on %d, the port of %s", port, app)
	return 0
}

// killAndAwait kills a process that an app needs, and waits until croft has restarted the app, once.
func (p *platform) killAndAwait(app string, pid int) {
	p.TB.Helper()
	before := p.Component(app)
	must(p.TB, syscall.Kill(pid, syscall.SIGKILL))
	eventually(p.TB, app+" runs again", func() error {
		if c := p.Component(app); c.PID == before.PID || c.State != "ready" {
			return fmt.Errorf("%+v", c)
		}
		return nil
	})
	must(p.TB, procfs.AllGone([]int{pid, before.PID}))
	if restarts := p.Component(app).Restarts; restarts != before.Restarts+1 {
		p.TB.Errorf("%s had restarted %d times before the kill, and %d after", app, before.Restarts, restarts)
	}
}

// processes returns croft's process and all its descendants, among which must be every component.
func (p *platform) processes() []int {
	p.TB.Helper()
	family := procfs.Family(p.Status().PID)
	for name, pid := range p.PIDs() {
		if !slices.Contains(family, pid) {
			p.TB.Errorf("%s, process %d, does not descend from croft", name, pid)
		}
	}
	return family
}

// killCroft sends croft SIGKILL, and waits until all that it started is gone.
func (p *platform) killCroft() {
	p.TB.Helper()
	processes := p.processes()
	must(p.TB, syscall.Kill(processes[0], syscall.SIGKILL))
	eventually(p.TB, "nothing is left", func() error { return procfs.AllGone(processes) })
}
