//go:build full

package e2e

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/croft/croft/e2e/testbed"
)

var screenshots = flag.String("screenshots", "", "save a screenshot of each page in `DIR`")

// newBrowser starts a headless Chromium that trusts the platform's two certificates and can resolve nothing else.
func newBrowser(t *testing.T, p *platform) context.Context {
	t.Helper()
	var keys []string
	for _, ingress := range []string{"traefik-internal", "traefik-edge"} {
		address := fmt.Sprintf("127.0.0.1:%d", p.Component(ingress).Ports["websecure"])
		conn, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
		must(t, err)
		sum := sha256.Sum256(conn.ConnectionState().PeerCertificates[0].RawSubjectPublicKeyInfo)
		keys = append(keys, base64.StdEncoding.EncodeToString(sum[:]))
		must(t, conn.Close())
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*testbed.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("ignore-certificate-errors-spki-list", strings.Join(keys, ",")),
		chromedp.Flag("host-resolver-rules", "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.DisableGPU,
	)...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func TestFullABrowserSignsInOnceAndOpensEveryPage(t *testing.T) {
	p := newPlatform(t, "")
	p.Up()
	awaitProbes(p)
	browser := newBrowser(t, p)

	var mu sync.Mutex
	var troubles []string
	must(t, chromedp.Listen(browser, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			// Traefik's dashboard is upstream's own page, for administrators, and is not held to this.
			isUpstreamPage := strings.Contains(e.DocumentURL, "traefik")
			leavesPlatform := strings.HasPrefix(e.Request.URL, "http") &&
				!strings.Contains(e.Request.URL, ".croft.localhost:")
			if leavesPlatform && !isUpstreamPage {
				troubles = append(troubles, e.DocumentURL+" loads "+e.Request.URL)
			}
		case *network.EventResponseReceived:
			if e.Response.Status == 429 || e.Response.Status >= 500 {
				troubles = append(troubles, fmt.Sprintf("%s answers %d", e.Response.URL, e.Response.Status))
			}
		}
	}))
	shows := func(name, text string) {
		t.Helper()
		loaded := time.Now()
		eventually(t, name+" shows "+text, func() error {
			// The stores' pages ask once, which may be before the first sample has arrived.
			if (name == "metrics" || name == "logs") && time.Since(loaded) > 5*time.Second {
				must(t, chromedp.Do(browser, chromedp.Reload()))
				loaded = time.Now()
			}
			page, err := chromedp.Run(browser, chromedp.Evaluate[string]("document.body.innerText"))
			if err == nil && !strings.Contains(strings.ToLower(page), strings.ToLower(text)) {
				err = errors.New(page)
			}
			return err
		})
		if *screenshots != "" {
			must(t, chromedp.Do(browser, chromedp.Sleep(time.Second))) // for the page to fade in
			image, err := chromedp.Run(browser, chromedp.CaptureScreenshot())
			must(t, err)
			must(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644))
		}
	}

	home := p.URL("glance")
	must(t, chromedp.Do(browser, chromedp.EmulateViewport(1280, 640), chromedp.Navigate(home)))
	shows("sign-in", "Sign in to croft")
	must(t, chromedp.Do(browser,
		chromedp.SendKeys(chromedp.CSS("#login"), "admin@example.com"),
		chromedp.SendKeys(chromedp.CSS("#password"), p.Secret("users/admin")),
		chromedp.Click(chromedp.CSS("#submit-login")),
	))
	shows("home", "Everything is up")
	for _, page := range []struct{ name, url, text string }{
		{"home-apps", home + "/apps", " ms"},
		{"home-cluster", home + "/cluster", "postgres"},
		{"home-network", home + "/network", "oauth2-proxy"},
		{"status", p.URL("gatus"), "routes"},
		{"files", p.URL("copyparty"), "Read-Write-Move-Delete access"},
		{"metrics", p.URL("victoria-metrics") + "/vmui/#/?g0.expr=node_load1", `cluster="croft"`},
		{"logs", p.URL("victoria-logs") + "/select/vmui/#/?query=postgres", "kubernetes.container_name"},
		{"traefik-internal", p.URL("traefik-internal"), "websecure"},
		{"traefik-edge", p.URL("traefik-edge"), "websecure"},
		{"reader", p.URL("reader"), "There are no unread entries"},
	} {
		must(t, chromedp.Do(browser, chromedp.Navigate(page.url)))
		shows(page.name, page.text)
	}
	textByPage := map[string]string{"home": "reader", "apps": " ms", "cluster": "postgres", "network": "oauth2-proxy"}
	for page, text := range textByPage {
		must(t, chromedp.Do(browser, chromedp.EmulateViewport(390, 844), chromedp.Navigate(home+"/"+page)))
		shows("phone-"+page, text)
		width, err := chromedp.Run(browser, chromedp.Evaluate[int]("document.documentElement.scrollWidth"))
		if err != nil || width > 390 {
			t.Errorf("on a phone, the %s page is %d wide (%v)", page, width, err)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	if len(troubles) > 0 {
		t.Error(strings.Join(troubles, "\n"))
	}
}
