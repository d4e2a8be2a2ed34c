//go:build linux && full

package images

import (
	"encoding/json"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/croft/croft/e2e/echo/report"
	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

func TestFullOnlyTheIngressComesFromTheIngressSources(t *testing.T) {
	p := shared(t)
	v := p.signIn("callee")
	for _, call := range []struct{ caller, callee string }{
		{"caller", "callee"},
		{"caller", "program"},
		{"program", "callee"},
	} {
		throughIngress := testbed.Decode[report.Report](t, v.Get(p.URL(call.callee)))
		if !isFromIngress(t, throughIngress) {
			t.Errorf("%s sees the ingress at %s, outside %s",
				call.callee, throughIngress.Remote, throughIngress.Env["INGRESS"])
		}
		called := p.call(call.caller, call.callee)
		if isFromIngress(t, called) {
			t.Errorf("%s sees %s at %s, inside %s", call.callee, call.caller, called.Remote, called.Env["INGRESS"])
		}
	}
}

// call has one echo app ask another, at the URL in the variable that is named after that one.
func (p *platform) call(caller, callee string) report.Report {
	p.TB.Helper()
	var answer report.Report
	body := p.echo(caller).do("get", p.Report(caller).Env[strings.ToUpper(callee)], "")
	must(p.TB, json.Unmarshal([]byte(body), &answer))
	return answer
}

// isFromIngress reports whether a request came from one of the networks in the app's variable INGRESS.
func isFromIngress(tb testing.TB, request report.Report) bool {
	tb.Helper()
	remote, err := netip.ParseAddrPort(request.Remote)
	must(tb, err)
	for source := range strings.SplitSeq(request.Env["INGRESS"], ",") {
		network, err := netip.ParsePrefix(source)
		must(tb, err)
		if network.Contains(remote.Addr().Unmap()) {
			return true
		}
	}
	return false
}

func TestFullAnAppReachesOnlyWhatItCalls(t *testing.T) {
	p := shared(t)
	p.expectReach("caller", "callee", "program", "typed")
	p.expectReach("callee")
	// An app that is named only in calls is at its declared port.
	contains(t, p.echo("caller").do("get", "http://127.0.0.1:9000", ""), "from-command")
}

// expectReach demands that, of all the ports that the platform listens on, an app reaches one for each of its callees
// and no other. The callees are in alphabetical order.
func (p *platform) expectReach(caller string, callees ...string) {
	p.TB.Helper()
	app, owners := p.echo(caller), p.portOwners()
	if len(owners) < 8 {
		p.TB.Fatalf("the platform listens only on %v", owners)
	}
	var reached []string
	var mu sync.Mutex
	var attempts sync.WaitGroup
	// Unless it is told not to, pasta leads the gateway's address to the machine's loopback.
	for _, host := range []string{"127.0.0.1", machineAddress, gatewayAddress} {
		for port, owner := range owners {
			attempts.Go(func() {
				if _, err := app.try("talk", net.JoinHostPort(host, strconv.Itoa(port)), ""); err == nil {
					mu.Lock()
					defer mu.Unlock()
					reached = append(reached, owner)
				}
			})
		}
	}
	attempts.Wait()
	slices.Sort(reached)
	if err := differs(callees, reached); err != nil {
		p.TB.Errorf("what %s reaches %v", caller, err)
	}
}

// portOwners says whose each of the platform's ports is. A process may listen on more ports than status shows.
func (p *platform) portOwners() map[int]string {
	p.TB.Helper()
	owners := map[int]string{}
	components, listeners := p.Status().Components, procfs.AllListeners()
	for _, pid := range p.processes() {
		ports, owner := listeningPorts(listeners, pid), procfs.CommandLine(pid)
		for _, c := range components {
			for _, port := range c.Ports {
				if slices.Contains(ports, port) {
					owner = c.Name
				}
			}
		}
		for _, port := range ports {
			owners[port] = owner
		}
	}
	for _, c := range components {
		for _, port := range c.Published {
			owners[port.Port] = c.Name
		}
	}
	return owners
}

// These are set in testdata/scripts/network.sh.
const (
	machineAddress = "192.0.2.10"
	gatewayAddress = "192.0.2.1"
)

func TestFullEveryPortIsOnLoopback(t *testing.T) {
	processes := shared(t).processes()
	listeners := procfs.AllListeners()
	for _, pid := range processes {
		for _, address := range listeners.Of(pid) {
			// /proc writes an IPv4 address in hexadecimal, with its first byte last.
			if !regexp.MustCompile(`^[0-9A-F]{6}7F:`).MatchString(address) {
				t.Errorf("%s listens on %s", procfs.CommandLine(pid), address)
			}
		}
	}
}
