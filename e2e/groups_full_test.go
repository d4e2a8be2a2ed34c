//go:build full

package e2e

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
)

// onFirstScreen lists the text of the links and names that show without scrolling or opening a menu.
const onFirstScreen = `[...document.querySelectorAll("a, .account span span")].filter(element => {
	const box = element.getBoundingClientRect()
	return document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2) === element
}).map(element => element.innerText).filter(text => text != "↑").sort().join(", ")`

func TestFullAFamilyMemberSeesTheirLinksAndReadsTheFiles(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "groups")
	p.Edit("copyparty: {enabled: false}", "copyparty: {groups: [administrators, Friends, street]}")
	p.Up()

	admin, cousin, files := p.SignedIn("admin"), p.SignedIn("cousin"), p.URL("copyparty")
	if status := admin.Send(http.MethodPut, files+"/list.txt", "milk"); status != http.StatusCreated {
		t.Fatalf("the administrator's upload got %d", status)
	}
	contains(t, cousin.Expect(http.StatusOK, files+"/list.txt").Body, "milk")
	if status := cousin.Send(http.MethodPut, files+"/mine.txt", "x"); status/100 != 4 {
		t.Errorf("the cousin's upload got %d", status)
	}
	p.SignedIn("guest").Expect(http.StatusForbidden, files+"/list.txt")

	browser, home := newBrowser(t, p), p.URL("glance")
	shows := func(name, want string) {
		t.Helper()
		eventually(t, "the first screen", func() error {
			got, err := chromedp.Run(browser, chromedp.Evaluate[string](onFirstScreen))
			return errors.Join(err, differs(want, got))
		})
		if *screenshots != "" {
			image, err := chromedp.Run(browser, chromedp.CaptureScreenshot())
			must(t, err)
			must(t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o644))
		}
	}
	signIn := func(user string) {
		t.Helper()
		must(t, chromedp.Do(browser,
			chromedp.SendKeys(chromedp.CSS("#login"), user+"@example.com"),
			chromedp.SendKeys(chromedp.CSS("#password"), p.Secret("users/"+user)),
			chromedp.Click(chromedp.CSS("#submit-login")),
		))
	}
	must(t, chromedp.Do(browser, chromedp.EmulateViewport(1280, 640), chromedp.Navigate(home)))
	signIn("parent")
	shows("parent", "Apps, Cluster, Home, Network, Sign out, films, notes, parent")
	must(t, chromedp.Do(browser, chromedp.EmulateViewport(390, 844), chromedp.Navigate(home)))
	shows("phone-parent", "Sign out, films, notes, parent")

	must(t, chromedp.Do(browser, chromedp.Click(chromedp.CSS(".account a"))))
	signIn("kid")
	shows("phone-kid", "Sign out, films, kid")
	must(t, chromedp.Do(browser, chromedp.Click(chromedp.CSS(".hamburger-icon"))))
	shows("phone-kid-menu", "Links, Sign out, films, kid")
	must(t, chromedp.Do(browser, chromedp.EmulateViewport(1280, 640), chromedp.Navigate(home)))
	shows("kid", "Links, Sign out, films, kid")
}
