package e2e

import (
	"crypto/tls"
	"maps"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/croft/croft/e2e/testbed"
)

const crowdSize = 200

// upForACrowd lifts the rate limit, which would answer most of a crowd from one address before the login saw it.
func upForACrowd(tb testing.TB) *platform {
	tb.Helper()
	p := newPlatform(tb, "small")
	p.Edit("status:", "ingress:\n  rateLimit: {average: 100000, burst: 100000}\nstatus:")
	p.Up()
	return p
}

// crowd has signed-in visitors ask for an app, each over a connection of its own, for as long as more says.
// It returns the number of requests, and fails unless the app answered them all.
func (p *platform) crowd(more func(sent int) bool) (requests int) {
	p.TB.Helper()
	v, target, before := p.SignedIn("admin"), p.URL("notes"), p.PIDs()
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

func TestTwoHundredConnectionsPassTheLogin(t *testing.T) {
	t.Parallel()
	upForACrowd(t).crowd(func(sent int) bool { return sent < 25 })
}

// BenchmarkCrowd keeps that up for a minute.
func BenchmarkCrowd(b *testing.B) {
	p, requests := upForACrowd(b), 0
	for b.Loop() {
		end := time.Now().Add(time.Minute)
		requests += p.crowd(func(int) bool { return time.Now().Before(end) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(requests)/b.Elapsed().Seconds(), "requests/s")
}
