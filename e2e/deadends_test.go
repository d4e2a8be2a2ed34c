package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/croft/croft/e2e/testbed"
)

// navigation returns the request with which a browser opens a page.
func navigation(v *testbed.Visitor, target string) *http.Request {
	request := v.Request(http.MethodGet, target, nil)
	request.Header.Set("Sec-Fetch-Mode", "navigate")
	request.Header.Set("Accept", "text/html,application/xhtml+xml,*/*;q=0.8")
	return request
}

func TestADeadEndTellsABrowserWhyAndLeadsHome(t *testing.T) {
	p := shared(t)
	v := p.SignedIn("guest")
	for _, c := range []struct {
		target       string
		status       int
		reason, text string
	}{
		{p.URL("family"), http.StatusForbidden, "signed in as guest", "Forbidden"},
		{p.URL("traefik-edge"), http.StatusForbidden, "signed in as guest", "Forbidden"},
		{strings.Replace(p.URL("glance"), "home", "hmoe", 1), http.StatusNotFound, "hmoe.in.", "404 page not found"},
		{p.URL("oauth2-proxy"), http.StatusAccepted, "You are signed in", "Authenticated"},
	} {
		page := v.Do(navigation(v, c.target))
		must(t, differs(c.status, page.Status))
		contains(t, page.Body, "homestead", c.reason, `href="`+p.URL("glance")+`/"`)
		must(t, differs(c.text, strings.TrimSpace(v.Expect(c.status, c.target).Body)))
	}
	spent := v.Do(navigation(v, p.URL("oauth2-proxy")+"/oauth2/callback?code=1&state=abcdefghijk:/"))
	contains(t, spent.Body, "The sign-in did not finish", `href="`+p.URL("glance")+`/"`)

	outside := v.Do(navigation(v, strings.Replace(p.URL("site"), "www", "wvw", 1)))
	contains(t, outside.Body, "Nothing is at this address")
	if strings.Contains(outside.Body, ".in.") {
		t.Errorf("the edge names an internal host:\n%s", outside.Body)
	}
}

func TestAnAppsOwnErrorsStayItsOwn(t *testing.T) {
	p := shared(t)
	v := p.SignedIn("guest")
	for _, app := range []string{"echo-app", "site"} {
		for _, status := range []int{202, 403, 404, 500, 502, 503} {
			r := v.Do(navigation(v, fmt.Sprintf("%s/answer/%d", p.URL(app), status)))
			must(t, differs(fmt.Sprint(status, "the app's own answer\n"), fmt.Sprint(r.Status, r.Body)))
		}
	}
}

func TestAnAnswerStreamsThroughTheLoginAndIsSeenToBeCutShort(t *testing.T) {
	p := shared(t)
	v := p.SignedIn("guest")
	eachWay := func(path string, then func(rest io.Reader)) {
		target := p.URL("echo-app") + path
		for _, request := range []*http.Request{navigation(v, target), v.Request(http.MethodGet, target, nil)} {
			response, err := v.Client().Do(request)
			must(t, err)
			body := bufio.NewReader(response.Body)
			line, err := body.ReadString('\n')
			must(t, err)
			must(t, differs("the first line\n", line))
			then(body)
			must(t, response.Body.Close())
		}
	}
	eachWay("/answer/endless", func(io.Reader) {})
	v.Expect(http.StatusOK, p.URL("echo-app"))
	if log := p.Croft("logs", "traefik-internal"); strings.Contains(log, "panic") {
		t.Errorf("a visitor who left is logged as an error:\n%s", log)
	}
	eachWay("/answer/cut-short", func(rest io.Reader) {
		if _, err := io.ReadAll(rest); err == nil {
			t.Error("half an answer arrived as a whole one")
		}
	})
}

func TestAnAppThatIsDownIsExplained(t *testing.T) {
	t.Parallel()
	p := newPlatform(t, "small")
	p.Edit("apps:\n", "apps:\n  mute: {local: {command: ['false']}, port: 8080}\n")
	p.Try("", "up", "--detach") // it reports the app that never answers
	eventually(t, "the login is ready", func() error { return differs("ready", p.Component("oauth2-proxy").State) })
	v := p.SignedIn("guest")
	page := v.Do(navigation(v, p.URL("mute")))
	must(t, differs(http.StatusBadGateway, page.Status))
	contains(t, page.Body, "This app is not answering", `href="`+p.URL("glance")+`/"`)
	must(t, differs("Bad Gateway", v.Get(p.URL("mute")).Body))
}
