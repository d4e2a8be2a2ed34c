//go:build full

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// firstScreen is JavaScript for the text that can be seen without scrolling.
const firstScreen = `(() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = document.createRange();
  let text = "";
  while (walker.nextNode()) {
    range.selectNode(walker.currentNode);
    const box = range.getBoundingClientRect();
    const isVisible = walker.currentNode.parentElement.checkVisibility({ visibilityProperty: true });
    if (isVisible && box.bottom <= innerHeight && box.right <= innerWidth) text += walker.currentNode.data;
  }
  return text.replace(/\s+/g, " ");
})()`

// awaitScreen waits until a tab's first screen has some text, and returns all of it.
func awaitScreen(tab context.Context, t *testing.T, name, wanted string) (screen string) {
	t.Helper()
	eventually(t, name+" shows "+wanted, func() (err error) {
		screen, err = chromedp.Run(tab, chromedp.Evaluate[string](firstScreen))
		if err == nil && !strings.Contains(screen, wanted) {
			err = fmt.Errorf("it shows %q", screen)
		}
		return err
	})
	if *screenshots != "" {
		image, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
		must(t, err)
		must(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644))
	}
	return screen
}

func TestFullOpenPagesOnAPhoneTellTheTruthWithoutAReload(t *testing.T) {
	p := newPlatform(t, "small")
	broken := addBreakableApps(p)
	p.Up()
	// A tab in the background does not refresh, so each page has a browser of its own.
	phone := func(url string) context.Context {
		browser := newBrowser(t, p)
		must(t, chromedp.Do(browser, chromedp.EmulateViewport(390, 664), chromedp.Navigate(url),
			chromedp.SendKeys(chromedp.CSS("#login"), "admin@example.com"),
			chromedp.SendKeys(chromedp.CSS("#password"), p.Secret("users/admin")),
			chromedp.Click(chromedp.CSS("#submit-login"))))
		return browser
	}
	home, status := phone(p.URL("glance")), phone(p.URL("gatus"))
	awaitScreen(home, t, "home-well", "Everything is up")
	awaitScreen(status, t, "status-well", "Healthy")
	both := func(name, wanted, unwanted string) {
		t.Helper()
		for page, tab := range map[string]context.Context{"home-": home, "status-": status} {
			screen := awaitScreen(tab, t, page+name, wanted)
			if strings.Contains(screen, "Everything is up") || strings.Contains(screen, unwanted) {
				t.Errorf("%s%s shows %q", page, name, screen)
			}
		}
	}

	must(t, os.WriteFile(broken, nil, 0o644))
	both("broken", "guarded: answers 502", "notes: ")
	awaitScreen(status, t, "status-cards", "Unhealthy")

	// With its data folder out of the way, PostgreSQL stays down.
	server, cluster := p.Component("postgres").PID, filepath.Join(p.State, "data/postgres/data/cluster")
	must(t, os.Rename(cluster, cluster+".away"))
	must(t, syscall.Kill(server, syscall.SIGQUIT))
	both("no-database", "PostgreSQL is down", "configured")

	const line = `{"_msg": "x", "level": "error", "kubernetes": {"pod_name": "noisy"}}` + "\n"
	insert := p.Direct("victoria-logs", "http") + "/insert/jsonline?_stream_fields=kubernetes.pod_name"
	p.Visitor().Send(http.MethodPost, insert, strings.Repeat(line, 999))
	awaitPage(p, "apps", ">noisy<")
	must(t, chromedp.Do(status, chromedp.EmulateViewport(1280, 640), chromedp.Navigate(p.URL("glance")+"/apps"),
		chromedp.Click(chromedp.CSS(`a[href*="noisy"]`))))
	awaitScreen(status, t, "errors-link", "Last 15 minutes")

	_, err := chromedp.Call(home, network.ClearBrowserCookies, cdp.Empty{})
	must(t, err)
	awaitScreen(home, t, "home-signed-out", "Your login has ended")
	p.Croft("down")
	awaitScreen(home, t, "home-down", "This page cannot refresh")
}
