//go:build full

package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/chromedp"

	"github.com/croft/croft/internal/spec"
)

// A tab is one page of a browser, on a platform.
type tab struct {
	t   *testing.T
	p   *platform
	ctx context.Context
}

func (b tab) open(target string) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, chromedp.Navigate(target)))
}

func (b tab) evaluate(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
	must(b.t, err)
	return result
}

// await waits until the script's result holds the text. It outlasts a change of page.
func (b tab) await(script, text string) {
	b.t.Helper()
	eventually(b.t, script+" holds "+text, func() error {
		result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script))
		if err == nil && !strings.Contains(result, text) {
			err = errors.New(result)
		}
		return err
	})
}

func (b tab) signIn(user string) {
	b.t.Helper()
	b.await("document.body.innerText", "Sign in to croft")
	must(b.t, chromedp.Do(b.ctx,
		chromedp.SendKeys(chromedp.CSS("#login"), user+"@example.com"),
		chromedp.SendKeys(chromedp.CSS("#password"), b.p.Secret("users/"+user)),
		chromedp.Click(chromedp.CSS("#submit-login")),
	))
}

// cookies lists every cookie in the browser, with its host.
func (b tab) cookies() (names []string) {
	b.t.Helper()
	all, err := chromedp.Call(b.ctx, storage.GetCookies, storage.GetCookiesParams{})
	must(b.t, err)
	for _, cookie := range all.Cookies {
		names = append(names, cookie.Domain+" "+cookie.Name)
	}
	return names
}

// expectReader waits for Miniflux's first page, and checks whose it is.
func (b tab) expectReader(user string) {
	b.t.Helper()
	b.await("document.body.innerText", "There are no unread entries")
	b.open(b.p.URL("reader") + "/categories")
	must(b.t, differs(user, ownerOfCategories(b.p, b.evaluate("document.body.innerHTML"))))
}

func TestFullAHouseholdSharesOneBrowser(t *testing.T) {
	p := newPlatform(t, "")
	p.Write("croft.yaml", string(spec.Starter()))
	p.Edit("apps:\n", `apps:
  web: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080, open: [/public]}
  api: {local: {command: [croft-echo, -listen, ((listen))]}, port: 8080}
`)
	p.Up()
	first := tab{t, p, newBrowser(t, p)}

	// A page whose login has ended goes on asking, while its person signs in at another tab.
	first.open(p.URL("web") + "/public")
	otherTab, cancel := chromedp.NewContext(first.ctx)
	defer cancel()
	second := tab{t, p, otherTab}
	second.open(p.URL("reader"))
	first.evaluate(`Promise.all([...Array(60).keys()].flatMap(i => [
		new Promise(done => Object.assign(new Image(), {onerror: done, src: "/thumb/" + i})),
		new Promise(done => new WebSocket("/socket").onclose = done),
	].slice(0, i < 3 ? 2 : 1))).then(() => fetch("/poll")).then(r => window.result = "status " + r.status); ""`)
	first.await("String(window.result)", "status 401")
	if cookies := first.cookies(); len(cookies) != 1 {
		t.Errorf("want only the cookie of the second tab's sign-in, got %v", cookies)
	}
	second.signIn("admin")
	second.expectReader("admin")

	first.evaluate(fmt.Sprintf(`fetch(%q, {credentials: "include", method: "POST", body: "{}",
		headers: {"content-type": "application/json"}}).then(r => r.text()).then(t => window.result = t); ""`,
		p.URL("api")+"/x"))
	first.await("String(window.result)", "admin@example.com")

	// The file manager's own button signs out. The provider's cookie stands for Pocket ID's session.
	first.open(p.URL("dex") + "/healthz")
	first.evaluate(`document.cookie = "__Host-access_token=1; Secure; Path=/"`)
	second.open(p.URL("copyparty"))
	must(t, chromedp.Do(second.ctx, chromedp.Click(chromedp.CSS("#blogout"))))
	second.await("document.body.innerText", "Sign in to croft")
	if cookies := second.cookies(); len(cookies) != 1 || !strings.HasSuffix(cookies[0], "_csrf") {
		t.Errorf("want only the cookie of the next sign-in, got %v", cookies)
	}
	second.signIn("guest")
	second.await(`"at " + location.href + "."`, "at "+p.URL("glance")+"/.")
	second.evaluate(`history.back(); ""`)
	second.await(`"password '" + document.querySelector("#password").value + "', stuck " +
		document.querySelector("#submit-login").disabled`, "password '', stuck false")
	second.open(p.URL("reader"))
	second.expectReader("guest")

	// A refusal leads home, and so does a sign-out from it.
	second.open(p.URL("victoria-logs"))
	second.await("document.body.innerText", "You are signed in as guest")
	must(t, chromedp.Do(second.ctx, chromedp.Click(chromedp.CSS(`a[href$="sign_out"]`))))
	second.signIn("admin")
	second.await("location.href", p.URL("glance"))
	second.open(p.URL("reader"))
	second.expectReader("admin")
}
