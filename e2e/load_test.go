package e2e

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/croft/croft/e2e/procfs"
	"github.com/croft/croft/e2e/testbed"
)

const crowdSize = 200

// upForACrowd lifts the rate limit, which would answer most of a crowd from one address before the login saw it.
func upForACrowd(tb testing.TB) *platform {
	tb.Helper()
	p := newPlatform(tb, "small")
	p.Edit("status:", "ingress:\n  rateLimit: {average: 100000, burst: 100000}\nstatus:")
	p.Edit("apps:\n", `apps:
  public: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080, login: none}
  private: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080}
  narrow: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080, groups: [administrators]}
`)
	p.Up()
	return p
}

// crowd has copies of a visitor ask for a page, each over a connection of its own, for as long as more says.
// It returns the number of requests, and fails unless the app answered them all.
func (p *platform) crowd(v *testbed.Visitor, target string, more func(sent int) bool) (requests int) {
	p.TB.Helper()
	before := p.PIDs()
	var mu sync.Mutex
	troubles := map[string]int{}
	var visitors sync.WaitGroup
	for range crowdSize {
		client := v.Client()
		transport := &http.Transport{
			TLSClientConfig: &tls.Config{RootCAs: v.Transport.TLSClientConfig.RootCAs},
			DialContext:     testbed.DialLoopback,
		}
		client.Transport = transport
		request := v.Request(http.MethodGet, target, nil)
		visitors.Go(func() {
			defer transport.CloseIdleConnections()
			for sent := 0; more(sent); sent++ {
				r, err := testbed.Send(client, request.Clone(request.Context()))
				mu.Lock()
				requests++
				if err != nil {
					troubles[err.Error()]++
				} else if r.Status != http.StatusOK {
					troubles[http.StatusText(r.Status)]++
				}
				mu.Unlock()
			}
		})
	}
	visitors.Wait()
	if len(troubles) > 0 {
		p.TB.Errorf("of %d requests: %v", requests, troubles)
	}
	if after := p.PIDs(); !maps.Equal(before, after) {
		p.TB.Errorf("a program restarted: %v", differs(before, after))
	}
	return requests
}

func TestTwoHundredConnectionsPassTheLoginOverKeptConnections(t *testing.T) {
	t.Parallel()
	p := upForACrowd(t)
	requests := p.crowd(p.SignedIn("admin"), p.URL("narrow"), func(sent int) bool { return sent < 25 })

	metrics := p.Visitor().Get(p.Direct("oauth2-proxy", "metrics") + "/metrics").Body
	var questions int
	_, counted, _ := strings.Cut(metrics, `oauth2_proxy_requests_total{code="202"}`)
	_, err := fmt.Sscan(counted, &questions)
	must(t, err)
	// The sign-in itself ends with a request for the home page.
	must(t, differs(requests+1, questions))

	// The kernel lists a connection for a minute after it has closed, at one end or both.
	login := fmt.Sprintf(":%04X ", p.Component("oauth2-proxy").Ports["http"])
	if ends := strings.Count(procfs.Read(p.Status().PID, "net/tcp"), login); ends > 4*crowdSize {
		t.Errorf("%d requests left %d ends of connections to the login", requests, ends)
	}
}

// BenchmarkLogin compares the requests that the ingress and the login serve in a second of processor time, behind the
// login and with none. The routes take turns, so that a busy machine slows them alike.
func BenchmarkLogin(b *testing.B) {
	p := upForACrowd(b)
	signedIn, pids := p.SignedIn("admin"), p.PIDs()
	visitors := map[string]*testbed.Visitor{"public": p.Visitor(), "private": signedIn, "narrow": signedIn}
	used := func() float64 {
		return procfs.ProcessorSeconds(pids["traefik-internal"]) + procfs.ProcessorSeconds(pids["oauth2-proxy"])
	}
	requests, seconds := map[string]int{}, map[string]float64{}
	for b.Loop() {
		for range 3 {
			for app, v := range visitors {
				before, end := used(), time.Now().Add(5*time.Second)
				requests[app] += p.crowd(v, p.URL(app)+"/answer/200", func(int) bool { return time.Now().Before(end) })
				seconds[app] += used() - before
			}
		}
	}
	rate := func(app string) float64 { return float64(requests[app]) / seconds[app] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate("public"), "no-login-requests/cpu-s")
	b.ReportMetric(rate("private")/rate("public"), "login/no-login")
	b.ReportMetric(rate("narrow")/rate("public"), "groups/no-login")
}
