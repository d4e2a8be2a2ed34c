package e2e

import (
	"crypto/tls"
	"maps"
	"net/http"
	"sync"
	"testing"
	"time"
)

const crowdSize = 200

// upForACrowd lifts the rate limit, which would answer most of a crowd from one address before the login saw it.
func upForACrowd(tb testing.TB) *platform {
	tb.Helper()
	p := newPlatform(tb, "small")
	p.edit("status:", "ingress:\n  rateLimit: {average: 100000, burst: 100000}\nstatus:")
	p.up()
	return p
}

// crowd has signed-in visitors ask for an app, each over a connection of its own, for as long as more says. It returns the
// number of requests, and fails unless the app answered them all.
func (p *platform) crowd(more func(sent int) bool) (requests int) {
	p.tb.Helper()
	v, target, before := p.signedIn("admin"), p.url("notes"), p.pids()
	var mu sync.Mutex
	troubles := map[string]int{}
	var visitors sync.WaitGroup
	for range crowdSize {
		client, transport := v.client(), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: v.transport.TLSClientConfig.RootCAs}, DialContext: dialHere}
		client.Transport = transport
		request := v.request(http.MethodGet, target, nil)
		visitors.Go(func() {
			defer transport.CloseIdleConnections()
			for sent := 0; more(sent); sent++ {
				r, err := send(client, request.Clone(request.Context()))
				mu.Lock()
				requests++
				if err != nil {
					troubles[err.Error()]++
				} else if r.status != http.StatusOK {
					troubles[http.StatusText(r.status)]++
				}
				mu.Unlock()
			}
		})
	}
	visitors.Wait()
	if len(troubles) > 0 {
		p.tb.Errorf("of %d requests: %v", requests, troubles)
	}
	if after := p.pids(); !maps.Equal(before, after) {
		p.tb.Errorf("a program restarted: %v", differs(before, after))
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
