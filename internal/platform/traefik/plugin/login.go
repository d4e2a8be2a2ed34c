package plugin

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// These headers tell a backend who is asking.
const (
	subjectHeader = "X-Auth-Request-User"
	emailHeader   = "X-Auth-Request-Email"
	nameHeader    = "X-Auth-Request-Preferred-Username"
	groupsHeader  = "X-Auth-Request-Groups"
)

const groupsKey contextKey = "croft.groups"

// toLogin is shared by every route, and outlives a reload of the routes.
var toLogin = newTransport()

func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.Proxy = nil
	transport.DisableCompression = true
	transport.MaxIdleConns = 256
	transport.MaxIdleConnsPerHost = 256
	transport.ResponseHeaderTimeout = 30 * time.Second
	return transport
}

// limitToGroups replaces the groups that the login step admits. Behind that step, it can only narrow them.
func (m *middleware) limitToGroups(w http.ResponseWriter, r *http.Request) {
	if groups := r.Header.Get(groupsHeader); groups != "" && !shareGroup(groups, m.config.Groups) {
		refuse(w, r, r.Header.Get(nameHeader), true)
		return
	}
	m.pass(w, remember(r, groupsKey, m.config.Groups))
}

func (m *middleware) logIn(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodOptions && m.isOwnPreflight(r) {
		m.passPreflight(w, r)
		return
	}
	cookies := recall(r, withheldKey)
	if cookies == "" {
		m.startSignIn(w, r)
		return
	}
	status, answer := m.ask(r, "/oauth2/auth", http.Header{"Cookie": {cookies}})
	if status == http.StatusUnauthorized {
		m.startSignIn(w, r)
		return
	}
	if status != http.StatusAccepted {
		answerLoginDown(w, r)
		return
	}

	// The provider says who this is, and croft.yaml what they may do. A session's own groups may be out of date.
	name, email := answer.Get(nameHeader), answer.Get(emailHeader)
	person := name + " " + strings.ToLower(email)
	groups := m.groupsOf(person)
	admitted := recall(r, groupsKey)
	if admitted == "" {
		admitted = m.config.Groups
	}
	if !shareGroup(groups, admitted) {
		refuse(w, r, name, m.config.HomeGroups == "" || shareGroup(groups, m.config.HomeGroups))
		return
	}
	header := r.Header
	header.Set(subjectHeader, answer.Get(subjectHeader))
	header.Set(nameHeader, name)
	header.Set(emailHeader, email)
	header.Set(groupsHeader, groups)
	dropPredecessorsCookies(w, r, cookies, person+" "+groups)
	m.pass(w, r)
}

// groupsOf takes a name and an email address. It returns "" unless one person has both.
func (m *middleware) groupsOf(person string) string {
	rest, isFirst := strings.CutPrefix(m.config.People, person+" ")
	if !isFirst {
		_, rest, _ = strings.Cut(m.config.People, "\n"+person+" ")
	}
	groups, _, _ := strings.Cut(rest, "\n")
	return groups
}

func shareGroup(some, others string) bool {
	for _, group := range strings.Split(some, ",") {
		if group != "" && strings.Contains(","+others+",", ","+group+",") {
			return true
		}
	}
	return false
}

// ask returns the status and the headers of oauth2-proxy's answer.
func (m *middleware) ask(r *http.Request, path string, header http.Header) (int, http.Header) {
	// It picks the cookie's domain by the host, and logs the client's address.
	header.Set("X-Forwarded-Host", r.Host)
	header.Set("X-Real-Ip", r.Header.Get("X-Real-Ip"))
	question := &http.Request{URL: &url.URL{Scheme: "http", Host: m.config.Address, Path: path}, Header: header}
	answer, err := toLogin.RoundTrip(question.WithContext(r.Context()))
	if err != nil {
		return http.StatusBadGateway, http.Header{}
	}
	_, _ = io.Copy(io.Discard, answer.Body) // or the connection is not used again
	_ = answer.Body.Close()
	return answer.StatusCode, answer.Header
}

// startSignIn answers a request that has no session.
func (m *middleware) startSignIn(w http.ResponseWriter, r *http.Request) {
	address := "https://" + r.Host + r.URL.RequestURI()
	if cannotSignIn(r) {
		signIn := link{Text: "Sign in", URL: loginURL + "/oauth2/start?rd=" + url.QueryEscape(address)}
		show(w, r, http.StatusUnauthorized, &page{
			Title: "You are signed out", Reason: "This page needs you to sign in.", Links: []link{signIn},
		})
		return
	}
	status, answer := m.ask(r, "/oauth2/start", http.Header{
		"Cookie": {recall(r, withheldKey)}, "X-Auth-Request-Redirect": {address},
	})
	if status != http.StatusFound {
		answerLoginDown(w, r)
		return
	}
	for _, name := range []string{"Location", "Set-Cookie", "Cache-Control"} {
		w.Header()[name] = answer[name]
	}
	w.WriteHeader(http.StatusFound)
}

// cannotSignIn reports whether a request comes from a page's script or the like, where nobody would see the provider's
// form. Each sign-in that starts leaves a cookie, and pushes out that of an earlier one.
func cannotSignIn(r *http.Request) bool {
	if mode := r.Header.Get("Sec-Fetch-Mode"); mode != "" {
		return mode != "navigate" || strings.HasPrefix(r.Header.Get("Sec-Purpose"), "prefetch")
	}
	// Chromium states no mode for a WebSocket.
	isBrowsersSocket := r.Header.Get("Upgrade") != "" && r.Header.Get("Origin") != ""
	return isBrowsersSocket || strings.Contains(r.Header.Get("Accept"), "application/json")
}

func refuse(w http.ResponseWriter, r *http.Request, name string, mayOpenHome bool) {
	links := []link{signOutLink()}
	if mayOpenHome {
		links = []link{homeLink(), signOutLink()}
	}
	show(w, r, http.StatusForbidden, &page{
		Title: "You may not open this",
		Reason: "You are signed in as " + name + ", who is in none of the groups that this is for. " +
			"If your account has just been changed, sign out and in again.",
		Links: links,
	})
}

func answerLoginDown(w http.ResponseWriter, r *http.Request) {
	show(w, r, http.StatusBadGateway, &page{
		Title: "The login is not answering", Reason: "It may be starting. Try again in a minute.",
		Links: []link{homeLink()},
	})
}
